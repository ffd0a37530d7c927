"""A filing's page, the feedback given on it, and its search report."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel

from patsift.desk import feedback
from patsift.desk.filing_view import find_same_effect
from patsift.desk.web.context import CurrentDesk, Examiner, Filing
from patsift.desk.web.names import names_for
from patsift.desk.web.rendering import language_for, link, path_to, render
from patsift.desk.web.tables import csv_response, prior_art_table
from schemas.errors import InvalidInputError
from schemas.feedback import Mark
from schemas.patents.claims import claim_body, claim_number

router = APIRouter()


@router.get("/filings/{id:path}")
def filing_page(
    request: Request, desk: CurrentDesk, filing: Filing, copy: Literal["published"] | None = None
) -> Response:
    published = (
        feedback.as_prior_art(desk.index, [filing.key]).get(filing.key) if filing.excluded_from_hits else None
    )
    shown = published if copy and published else filing
    event, names = shown.event, names_for(request)
    return render(
        request,
        "filing.html",
        filing_view=desk.filing_view(shown),
        same_effect=find_same_effect(desk.index, names.clusters, shown),
        is_stale=desk.is_stale(shown),
        is_amended=published is not None and published.event != filing.event,
        search_text=claim_body(event.claims[0]) if event.claims else f"{event.title} {event.abstract}",
        names=names,
    )


class FeedbackForm(BaseModel):
    """One of the page's feedback forms."""

    accept: str | None = None
    retract: str | None = None
    symbols: str | None = None
    document: str | None = None
    mark: Mark | Literal["none"] | None = None


@router.post("/feedback/{id:path}")
def give_feedback(
    request: Request,
    desk: CurrentDesk,
    filing: Filing,
    examiner: Examiner,
    form: Annotated[FeedbackForm, Form()],
) -> Response:
    event, anchor = filing.event, "classification"
    if symbol := form.accept or form.retract:
        feedback.accept_symbol(desk.index, event, symbol, examiner, accepted=bool(form.accept))
    elif form.symbols is not None:
        feedback.set_symbols(desk.index, event, [form.symbols], examiner)
    elif form.document and form.mark:
        anchor = "prior-art"
        mark = None if form.mark == "none" else form.mark
        feedback.mark_document(desk.index, event, desk.rules(filing), form.document, mark, examiner)
    else:
        raise InvalidInputError("Give a symbol, or a document and its mark.")
    if request.query_params.get("back") == "review":
        return RedirectResponse(link("/review", request.query_params, back=None), 303)
    return RedirectResponse(f"{path_to('filings', event.id)}#{anchor}", 303)


@router.get("/reports/{id:path}")
def report(
    request: Request,
    desk: CurrentDesk,
    filing: Filing,
    examiner: Examiner,
    marked: bool = False,
    format: Literal["html", "csv"] = "html",
) -> Response:
    filing_view, language = desk.filing_view(filing), language_for(request)
    if format == "csv":
        return csv_response(filing.event.id, prior_art_table(filing_view, language))
    claims = filing.event.claims
    return render(
        request,
        "report.html",
        filing_view=filing_view,
        reported=filing_view.reported(marked_only=marked),
        marked_only=marked,
        claim=(claim_number(claims[0]) or 1) if claims else None,
        examiner=examiner,
        now=datetime.now().astimezone(),
        chart_encoder=desk.encoder.name,
        names=names_for(request),
    )
