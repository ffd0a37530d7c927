"""The examiners' symbols."""

from fastapi import APIRouter
from pydantic import Field

from patsift.desk import symbols
from patsift.desk.web.context import CurrentDesk, Examiner, Filing
from schemas.feedback import Feedback
from schemas.marks import Edit

router = APIRouter()


class Symbols(Edit):
    symbols: list[str] = Field(max_length=symbols.MAX_SYMBOLS, description="The main one first.")


@router.put("/symbols/{id:path}")
def set_symbols(desk: CurrentDesk, filing: Filing, examiner: Examiner, body: Symbols) -> Feedback:
    """Replace the examiners' symbols. An empty list takes the review back."""
    return symbols.set_symbols(desk.index, filing.event, body.symbols, examiner, body)
