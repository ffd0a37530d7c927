"""The examiners' marks."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from patsift.desk import feedback
from patsift.desk.web.context import CurrentDesk, Examiner, Filing
from schemas.event import MAX_ID_LENGTH
from schemas.feedback import Feedback, Mark

router = APIRouter()


@router.get("/feedback/{id:path}")
def read_feedback(desk: CurrentDesk, filing: Filing) -> Feedback:
    """The examiners' symbols and marks."""
    return feedback.read_feedback(desk.index, filing.event)


class Marking(BaseModel, extra="forbid"):
    id: str = Field(min_length=1, max_length=MAX_ID_LENGTH, description="The document to mark.")
    mark: Mark | None = Field(description="Null takes the mark away.")


@router.post("/marks/{id:path}")
def mark(desk: CurrentDesk, filing: Filing, examiner: Examiner, body: Marking) -> Feedback:
    """Mark a hit, or any other indexed document that is citable against the filing."""
    return feedback.mark_document(desk.index, filing.event, desk.rules(filing), body.id, body.mark, examiner)
