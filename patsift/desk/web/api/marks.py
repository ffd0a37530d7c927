"""The examiners' marks, their corrections of the claim chart, and their searches."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from patsift.desk.feedback import read_feedback
from patsift.desk.marks import correct_cell, mark_document
from patsift.desk.references import Lapse, gather_references
from patsift.desk.searches import read_searches
from patsift.desk.web.context import CurrentDesk, Examiner, ShownFiling
from schemas.feedback import Feedback, SearchHistory, claims_digest
from schemas.marks import Correcting, Marking

router = APIRouter()


@router.get("/feedback/{id:path}")
def feedback(desk: CurrentDesk, filing: ShownFiling) -> Feedback:
    """The examiners' symbols, marks and corrections, with their history."""
    stored = read_feedback(desk.index, filing.event)
    gather_references(desk.index, filing.event, desk.rules(filing), [], stored)  # It follows new numbers.
    return stored


class MarkStatus(BaseModel):
    id: str
    category: str = Field(description='As a report writes it, such as "Y,P". Empty if irrelevant or lapsed.')
    lapsed: Lapse | None = Field(description="Why the mark does not hold, if it does not.")


class Marks(BaseModel):
    claims_digest: str = Field(description="Of the filing's present claims. Send it back with a mark.")
    version: int = Field(description="The feedback's. Send it back as `seen`.")
    marks: list[MarkStatus]


@router.get("/marks/{id:path}")
def marks(desk: CurrentDesk, filing: ShownFiling) -> Marks:
    """What each mark amounts to under the present claims and dates."""
    view = desk.filing_view(filing, charted=False)
    holding = [
        MarkStatus(id=each.id, category=each.category, lapsed=None) for each in view.references if each.mark
    ]
    lapsed = [MarkStatus(id=each.judgement.id, category="", lapsed=each.reason) for each in view.lapsed]
    return Marks(
        claims_digest=claims_digest(filing.event), version=view.feedback.version, marks=holding + lapsed
    )


@router.post("/marks/{id:path}")
def mark(desk: CurrentDesk, filing: ShownFiling, examiner: Examiner, body: Marking) -> Feedback:
    """Mark a hit, another indexed document, or one that `document` describes."""
    return mark_document(desk.index, filing.event, desk.rules(filing), body, examiner)


@router.post("/cells/{id:path}")
def correct(desk: CurrentDesk, filing: ShownFiling, examiner: Examiner, body: Correcting) -> Feedback:
    """Say whether a document discloses a feature, whatever the claim chart makes of it."""
    return correct_cell(desk.index, filing.event, body, desk.features(filing.event, body.claim), examiner)


@router.get("/search-history/{id:path}")
def searches(desk: CurrentDesk, filing: ShownFiling) -> SearchHistory:
    """The searches that were run `against` the filing."""
    return SearchHistory(id=filing.event.id, searches=read_searches(desk.index, filing.event))
