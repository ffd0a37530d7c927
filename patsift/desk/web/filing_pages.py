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
from patsift.desk.web.rendering import language_for, path_to, render
from patsift.desk.web.tables import csv_response, prior_art_table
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


class MarkForm(BaseModel):
    document: str
    mark: Mark | Literal["none"]


@router.post("/marks/{id:path}")
def mark(
    desk: CurrentDesk, filing: Filing, examiner: Examiner, form: Annotated[MarkForm, Form()]
) -> Response:
    mark = None if form.mark == "none" else form.mark
    feedback.mark_document(desk.index, filing.event, desk.rules(filing), form.document, mark, examiner)
    return RedirectResponse(f"{path_to('filings', filing.event.id)}#prior-art", 303)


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
        chart_model=desk.charter.judge.name,
        names=names_for(request),
    )
