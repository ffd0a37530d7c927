"""What examiners say about a filing's suggestions."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Literal, get_args

from pydantic import BaseModel, Field

from schemas.errors import InvalidInputError
from schemas.patents.ipc import symbols_in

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


def read_symbols(texts: Iterable[str]) -> list[str]:
    """The symbols that someone typed. A part that is not a symbol is refused; in a file it is skipped."""
    parsed = [symbols_in(part) for text in texts for part in re.split("[;；,，、]", text) if part.strip()]
    if not all(parsed):
        raise InvalidInputError("That is not an IPC symbol. Write it like H01M or H01M 10/0525.")
    return list(dict.fromkeys(symbol for symbols in parsed for symbol in symbols))
