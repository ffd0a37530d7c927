"""What examiners say about a filing's suggestions."""

from datetime import datetime
from typing import Literal, get_args

from pydantic import BaseModel, Field

Mark = Literal["X", "Y", "A", "irrelevant"]
MARKS: tuple[Mark, ...] = get_args(Mark)


class Signature(BaseModel):
    examiner: str | None = Field(
        description="The name given at sign-in; null where the desk has no password."
    )
    time: datetime
    revision: int = Field(description="The filing's revision at that time.")


class Judgement(BaseModel):
    id: str = Field(description="The document that was marked.")
    mark: Mark
    signed: Signature


class Feedback(BaseModel):
    id: str
    symbols: list[str] = Field(
        default=[], description="The accepted or corrected symbols, the main one first."
    )
    symbols_signed: Signature | None = None
    marks: list[Judgement] = []
