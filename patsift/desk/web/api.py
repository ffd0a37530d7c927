"""The HTTP API. An id ends each path, as it may hold slashes."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, Field

from patsift.desk import feedback
from patsift.desk.web.context import CurrentDesk, Examiner, Filing
from patsift.desk.web.listing import Listing, listing_of
from schemas.event import MAX_ID_LENGTH, Event
from schemas.evidence import ClaimChart
from schemas.feedback import Feedback, Mark
from schemas.result import Result
from schemas.search_request import Level, SearchRequest


class Problem(BaseModel):
    detail: str


router = APIRouter(
    prefix="/api",
    responses={
        "4XX": {"model": Problem, "description": "400 for a bad request, 404 for an unknown id."},
        503: {"model": Problem, "description": "The index is unavailable."},
    },
)


@router.get("/search")
def search(desk: CurrentDesk, search_request: Annotated[SearchRequest, Query()]) -> Listing:
    """Search by words, a claim or a number. With no `q`, list the newest documents that pass the filters."""
    return listing_of(desk.search(search_request))


@router.post("/search")
def search_privately(desk: CurrentDesk, search_request: SearchRequest) -> Listing:
    """The same search with the query in the body, out of the logs of proxies. Use it for unpublished text."""
    return listing_of(desk.search(search_request))


@router.get("/filings/{id:path}")
def result(filing: Filing) -> Result:
    """A filing's result, as `patsift show` prints it."""
    if (shown := filing.shown_result) is None:
        raise HTTPException(
            404, "This document has no result: it was only loaded, or is still being processed."
        )
    return shown


@router.get("/documents/{id:path}")
def document(filing: Filing) -> Event:
    """The latest text and dates of a filing or a loaded patent."""
    return filing.event


@router.get("/charts/{id:path}")
def claim_chart(desk: CurrentDesk, filing: Filing) -> ClaimChart:
    """The features of claim 1 against the marked documents and the best hits."""
    if (chart := desk.filing_view(filing).chart) is None:
        raise HTTPException(404, "This document has no hits to chart.")
    return chart


@router.get("/feedback/{id:path}")
def read_feedback(desk: CurrentDesk, filing: Filing) -> Feedback:
    """The examiners' symbols and marks."""
    return feedback.read_feedback(desk.index, filing.event)


class Symbols(BaseModel, extra="forbid"):
    symbols: list[str] = Field(max_length=feedback.MAX_SYMBOLS, description="The main one first.")


@router.put("/symbols/{id:path}")
def set_symbols(desk: CurrentDesk, filing: Filing, examiner: Examiner, body: Symbols) -> Feedback:
    """Replace the examiners' symbols. An empty list takes the review back."""
    return feedback.set_symbols(desk.index, filing.event, body.symbols, examiner)


class Marking(BaseModel, extra="forbid"):
    id: str = Field(min_length=1, max_length=MAX_ID_LENGTH, description="The document to mark.")
    mark: Mark | None = Field(description="Null takes the mark away.")


@router.post("/marks/{id:path}")
def mark(desk: CurrentDesk, filing: Filing, examiner: Examiner, body: Marking) -> Feedback:
    """Mark a hit, or any other indexed document that is citable against the filing."""
    return feedback.mark_document(desk.index, filing.event, desk.rules(filing), body.id, body.mark, examiner)


class EffectCluster(BaseModel):
    id: str
    zh: str
    en: str
    patents: int
    x: float = Field(description="From 0 to 1 across the effect map.")
    y: float


@router.get("/effects")
def effects(desk: CurrentDesk) -> list[EffectCluster]:
    """The effect clusters that hold patents, the largest first."""
    view = desk.clusters()
    sized = ((view.clusters[id], size) for id, size in desk.effect_sizes(view).items())
    return [EffectCluster(id=c.id, **c.label._asdict(), patents=size, x=c.x, y=c.y) for c, size in sized]


class Cell(BaseModel):
    symbol: str
    cluster: str
    patents: int


@router.get("/matrix")
def matrix(desk: CurrentDesk, level: Level = "class", ipc: str = "") -> list[Cell]:
    """Technology by effect: the patents under each symbol of a level, within `ipc`, in each cluster."""
    counts = sorted(desk.matrix(level, SearchRequest(ipc=ipc).ipc).items())
    return [Cell(symbol=symbol, cluster=cluster, patents=count) for (symbol, cluster), count in counts]
