"""A filing's page, and the documents that resemble those marked on it."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from patsift.desk.filing_view import find_same_effect
from patsift.desk.searches import like_marked, read_searches, record_search
from patsift.desk.web.context import CurrentDesk, Examiner, Filing, ShownFiling
from patsift.desk.web.marking import ListMarking
from patsift.desk.web.names import names_for
from patsift.desk.web.rendering import path_to, render
from schemas.evidence import View
from schemas.patents.claims import claim_body, numbered_claims

router = APIRouter()

_Place = Annotated[int, Query(ge=0)]


@router.get("/filings/{id:path}")
def filing_page(
    request: Request,
    desk: CurrentDesk,
    latest: Filing,
    filing: ShownFiling,
    claim: int | None = None,
    view: View | None = None,
    position: _Place = 0,
    start: _Place = 0,
    end: _Place = 0,
) -> Response:
    """`claim` is the one to chart. The last four name a passage to highlight."""
    event, names = filing.event, names_for(request)
    claims = numbered_claims(event.claims)
    # A link, or a page that was left open, may name a claim that has since been cancelled.
    filing_view = desk.filing_view(filing, claim if claim in claims else None)
    is_amended = latest.excluded_from_hits and latest.event.type != "published"
    searches = read_searches(desk.index, event)
    return render(
        request,
        "filing.html",
        filing_view=filing_view,
        claims=claims,
        missing_claim=None if claim in claims else claim,
        asked={(view, position): [(start, end)]} if view else {},
        searches=[each for each in searches if not is_amended or filing_view.may_show(each.signed)],
        same_effect=find_same_effect(desk.index, names.clusters, filing),
        is_stale=desk.is_stale(filing),
        is_amended=is_amended,
        copy="published" if filing is not latest else None,
        search_text=claim_body(event.claims[0]) if event.claims else f"{event.title} {event.abstract}",
        names=names,
    )


@router.get("/similar/{id:path}")
def more_like_marked(
    request: Request, desk: CurrentDesk, filing: Filing, examiner: Examiner, version: int | None = None
) -> Response:
    """The examples are those marked by that `version`, so marking from the list does not reorder it."""
    marking = ListMarking.of(desk, filing)
    if version is None:
        return RedirectResponse(
            f"{path_to('similar', filing.event.id)}?version={marking.feedback.version}", 303
        )
    known = {
        change.mark.key for change in marking.feedback.history if change.mark and change.version <= version
    }
    marked = [reference for key, reference in marking.marked.items() if key in known]
    documents = like_marked(desk.index, marking.rules, marked)
    if examples := [each for each in marked if each.is_cited]:
        record_search(desk.index, filing.event, examiner, "like_marked", "", {}, len(documents))
    return render(request, "similar.html", examples=examples, documents=documents, marking=marking)
