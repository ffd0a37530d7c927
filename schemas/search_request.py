"""What an examiner asks of search, the same from the page, the API and the terminal."""

import math
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, ValidationInfo, field_validator, model_validator

from schemas.errors import InvalidInputError
from schemas.event import MAX_ID_LENGTH, MAX_NAME_LENGTH
from schemas.patents import scheme
from schemas.patents.dates import parse_date
from schemas.patents.typed_symbols import read_symbols
from schemas.text.normalise import Language

MAX_QUERY_LENGTH = 50_000
MAX_DEPTH = 1_000
MAX_VALUES = 50

Level = Literal["section", "class", "subclass", "main_group", "subgroup"]

_Name = Annotated[str, Field(max_length=MAX_NAME_LENGTH)]
_Id = Annotated[str, Field(max_length=MAX_ID_LENGTH)]
_Year = Annotated[int, Field(ge=1, le=9999)]
_REPEATABLE = ("applicant", "effect", "status", "language", "routing", "year")


def _any_of(description: str) -> Any:
    return Field(
        default=(), max_length=MAX_VALUES, description=f"{description} Of several, any one may match."
    )


class SearchRequest(BaseModel, frozen=True, extra="forbid", hide_input_in_errors=True):
    q: str = Field(
        default="",
        max_length=MAX_QUERY_LENGTH,
        repr=False,
        description="Words, a query with operators, a pasted claim, numbers or symbols.",
    )
    exact: bool = Field(default=False, description="Leave out what matches only by meaning.")
    ipc: str = Field(
        default="", max_length=500, description="Symbols at any level; any one of them may match."
    )
    applicant: tuple[_Name, ...] = _any_of("A whole name, or words of one.")
    effect: tuple[_Id, ...] = _any_of("A cluster's id.")
    status: tuple[Literal["published", "pending"], ...] = _any_of("`published` or `pending`.")
    language: tuple[Language, ...] = _any_of("`zh`, or `en` for all others.")
    routing: tuple[Literal["automatic", "review", "reviewed"], ...] = _any_of("`review` gives the work list.")
    year: tuple[_Year, ...] = _any_of("Of filing, or else of publication, or else of priority.")
    dated: Literal["publication", "filing", "priority"] = Field(
        default="publication", description="The date that `since` and `until` apply to."
    )
    since: date | None = Field(default=None, description="The first day included.")
    until: date | None = Field(default=None, description="The last day included.")
    against: str = Field(
        default="", max_length=MAX_ID_LENGTH, description="A filing's id: only what is citable against it."
    )
    deep: bool = Field(
        default=False,
        description="Choose the closest documents inside the filters. A facet's count is then a lower bound.",
    )
    sort: Literal["relevance", "newest", "oldest", "published"] = Field(
        default="relevance",
        description="`newest` and `oldest` go by the filing date, or else the publication date.",
    )
    page: int = Field(default=1, ge=1)
    size: int = Field(default=20, ge=1, le=MAX_DEPTH, description="Documents on a page.")

    @property
    def offset(self) -> int:
        return (self.page - 1) * self.size

    def last_page(self, total: int) -> int:
        return min(math.ceil(total / self.size), MAX_DEPTH // self.size)

    @property
    def broader_ipc(self) -> str | None:
        """The symbol one step above the IPC filter, if that is a single symbol."""
        above = scheme.ancestors(self.ipc) if self.ipc and ";" not in self.ipc else ()
        return above[-1] if above else None

    @property
    def options(self) -> str:
        """All that is set but the query, in a line."""
        given = self.model_dump(mode="json", exclude_defaults=True, exclude={"q", "page", "size"})
        return " ".join(
            f"{name}={each}"
            for name, value in given.items()
            for each in (value if name in _REPEATABLE else [value])
        )

    @model_validator(mode="before")
    @classmethod
    def _read_values(cls, fields: Any) -> Any:
        """An empty value is an absent one. A filter takes one value or a list."""
        if not isinstance(fields, dict):
            return fields
        read: dict[str, object] = {}
        for name, value in fields.items():
            listed = value if isinstance(value, list | tuple) else [value]
            trimmed = [each.strip() if isinstance(each, str) else each for each in listed]
            values = [each for each in trimmed if each not in ("", None)]
            if len(values) > 1 and name == "ipc":
                values = ["; ".join(map(str, values))]
            if len(values) > 1 and name in cls.model_fields and name not in _REPEATABLE:
                raise InvalidInputError("Only a filter with a facet can be given more than once.")
            if values:
                read[name] = values if name in _REPEATABLE else values[0]
        return read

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
