"""What an examiner asks of search, the same from the page, the API and the terminal."""

import math
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, ValidationInfo, field_validator, model_validator

from schemas.errors import InvalidInputError
from schemas.event import MAX_ID_LENGTH, MAX_NAME_LENGTH
from schemas.patents.dates import parse_date
from schemas.patents.typed_symbols import read_symbols
from schemas.text.normalise import Language

MAX_QUERY_LENGTH = 50_000
MAX_DEPTH = 1_000

Level = Literal["section", "class", "subclass", "main_group"]


class SearchRequest(BaseModel, frozen=True, extra="forbid", hide_input_in_errors=True):
    q: str = Field(
        default="",
        max_length=MAX_QUERY_LENGTH,
        repr=False,
        description="Words, a pasted claim or a patent number. No character is an operator.",
    )
    exact: bool = Field(default=False, description="Leave out what matches only by meaning.")
    ipc: str = Field(
        default="", max_length=500, description="Symbols at any level; any one of them may match."
    )
    applicant: str = Field(default="", max_length=MAX_NAME_LENGTH, description="The name as it was sent.")
    effect: str = Field(default="", max_length=MAX_ID_LENGTH, description="A cluster's id.")
    status: Literal["published", "pending"] | None = None
    language: Language | None = None
    routing: Literal["automatic", "review", "reviewed"] | None = Field(
        default=None, description="`review` gives the work list."
    )
    year: int | None = Field(default=None, ge=1, le=9999, description="Of filing, or else of publication.")
    dated: Literal["publication", "filing", "priority"] = Field(
        default="publication", description="The date that `since` and `until` apply to."
    )
    since: date | None = Field(default=None, description="The first day included.")
    until: date | None = Field(default=None, description="The last day included.")
    against: str = Field(
        default="", max_length=MAX_ID_LENGTH, description="A filing's id: only what is citable against it."
    )
    page: int = Field(default=1, ge=1)
    size: int = Field(default=20, ge=1, le=MAX_DEPTH, description="Documents on a page.")

    @property
    def offset(self) -> int:
        return (self.page - 1) * self.size

    def last_page(self, total: int) -> int:
        return min(math.ceil(total / self.size), MAX_DEPTH // self.size)

    @model_validator(mode="before")
    @classmethod
    def _empty_means_absent(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        trimmed = {name: value.strip() if isinstance(value, str) else value for name, value in fields.items()}
        return {name: value for name, value in trimmed.items() if value not in ("", None)}

    @field_validator("ipc")
    @classmethod
    def _read_symbols(cls, text: str) -> str:
        return "; ".join(read_symbols([text]))

    @field_validator("since", "until", mode="before")
    @classmethod
    def _read_day(cls, value: object, info: ValidationInfo) -> date | None:
        if isinstance(value, str) and len(value) == 4:
            value += "0000"  # A whole year.
        try:
            return parse_date(value, latest=info.field_name == "until")
        except InvalidInputError:
            raise InvalidInputError(
                "Write a date like 2026-03-01, a month like 2026-03, or a year."
            ) from None

    @model_validator(mode="after")
    def _check_ranges(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise InvalidInputError("The first date is after the last one.")
        if self.offset + self.size > MAX_DEPTH:
            raise InvalidInputError("Only the first 1,000 documents can be listed: narrow the search.")
        return self


def error_messages(errors: Iterable[Mapping[str, Any]]) -> list[str]:
    """Pydantic's errors as one sentence each. None quotes the input."""
    sentences = []
    for error in errors:
        names = [str(part) for part in error["loc"] if part not in ("query", "body")]
        cause = error["msg"].removeprefix("Value error, ")
        # The project's own messages are whole sentences already.
        sentences.append(cause if cause.endswith(".") or not names else f"{names[0][:40]}: {cause}")
    return list(dict.fromkeys(sentences))[:3]
