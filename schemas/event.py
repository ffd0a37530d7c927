"""The event: one whole snapshot of a filing, as a publisher sends it."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from datetime import date
from itertools import islice
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, Field, ValidationError, ValidationInfo, field_validator, model_validator

from schemas.errors import InvalidInputError
from schemas.patents.claims import split_claims
from schemas.patents.dates import parse_date
from schemas.patents.description import (
    MAX_HEADING_LENGTH,
    MAX_NUMBER_LENGTH,
    MAX_PARAGRAPHS,
    Paragraph,
    read_paragraphs,
    split_description,
)
from schemas.patents.ipc import symbols_in
from schemas.patents.numbers import (
    MAJOR_OFFICES,
    application_key,
    application_office,
    document_key,
    family_key,
    invention_key,
    is_publication_number,
    office_of,
)
from schemas.patents.timing import Dates
from schemas.text.normalise import Language, language_of

EventType = Literal["filed", "amended", "published", "withdrawn"]
# At equal revisions, the later type wins.
EVENT_TYPES: tuple[EventType, ...] = get_args(EventType)

# With the rest of a queued batch, and in base64, it must stay under RabbitMQ's 16 MiB.
MAX_EVENT_BYTES = 7 * 2**20
MAX_NESTING = 32
MAX_ID_LENGTH = 100
MAX_TITLE_LENGTH = 5_000
MAX_ABSTRACT_LENGTH = 50_000
MAX_CLAIMS = 2_000
MAX_CLAIM_LENGTH = 1_000_000  # One string may hold all the claims.
MAX_SYMBOLS = 1_000
MAX_APPLICANTS = 500
MAX_NAME_LENGTH = 1_000
MAX_CITED = 10_000
MAX_PRIORITIES = 2_000
MAX_REVISION = 2**53 - 1  # The largest whole number that every JSON reader keeps exactly.

_LIST_LIMITS = {
    "claims": MAX_CLAIMS,
    "ipc": MAX_SYMBOLS,
    "cpc": MAX_SYMBOLS,
    "applicants": MAX_APPLICANTS,
    "cited": MAX_CITED,
    "priority_numbers": MAX_PRIORITIES,
}
_OPENING_PARAGRAPHS = 5
_PUBLICATION_DATES = ("publication_date", "first_publication_date")
_SURROGATE = re.compile("[\ud800-\udfff]")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_LIST_SEPARATOR = re.compile(r"[;；|\r\n]")
_WORD_CHARACTER = re.compile(r"[^\W_]")
# Exports write these for "none". Taken as real, they would join thousands of unrelated patents in one family.
_PLACEHOLDERS = frozenset(
    ["", "-", "--", "—", "0", "-1", "n/a", "na", "nan", "none", "null", "unknown", "无"]
)

_Number = Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH)]
_Name = Annotated[str, Field(max_length=MAX_NAME_LENGTH)]


class Event(BaseModel, frozen=True, hide_input_in_errors=True):
    """A whole snapshot of one filing. It needs an id and, unless it is a withdrawal, some text."""

    type: EventType = "filed"
    id: _Number = Field(description="The filing keeps it for life. Shown as it was sent.")
    revision: int = Field(default=0, ge=0, le=MAX_REVISION, description="The highest wins, in any order.")
    # Text stays out of repr(), and so out of logs and tracebacks.
    title: str = Field(default="", max_length=MAX_TITLE_LENGTH, repr=False)
    abstract: str = Field(default="", max_length=MAX_ABSTRACT_LENGTH, repr=False)
    claims: list[str] = Field(default=[], max_length=MAX_CLAIMS, repr=False)
    description: list[Paragraph] = Field(default=[], max_length=MAX_PARAGRAPHS, repr=False)
    application_number: _Number | None = None
    filing_date: date | None = None
    priority_date: date | None = Field(default=None, description="The earliest priority claimed.")
    publication_date: date | None = Field(default=None, description="A date alone publishes nothing.")
    first_publication_date: date | None = Field(
        default=None, description="When this application first became public, by its A or WO publication."
    )
    first_publication_number: _Number | None = Field(default=None, description="That earlier publication.")
    priority_numbers: list[_Number] = Field(
        default=[],
        max_length=MAX_PRIORITIES,
        description="The applications whose date it claims: priorities, parents and its PCT application.",
    )
    family_id: _Number | None = Field(default=None, description="A family is never its own prior art.")
    ipc: list[str] = Field(default=[], max_length=MAX_SYMBOLS, description="The main symbol first.")
    cpc: list[str] = Field(default=[], max_length=MAX_SYMBOLS)
    applicants: list[_Name] = Field(default=[], max_length=MAX_APPLICANTS, repr=False)
    cited: list[_Number] = Field(default=[], max_length=MAX_CITED, description="Patents cited against it.")

    @property
    def key(self) -> str:
        return document_key(self.id)

    @property
    def office(self) -> str | None:
        """The office that its numbers name."""
        return office_of(self.id) or application_office(self.application_number or self.id)

    @property
    def family_keys(self) -> tuple[str, ...]:
        """Two events are one invention, or one family, if they share any of these keys."""
        return self.family_keys_at(None)

    def family_keys_at(self, office: str | None) -> tuple[str, ...]:
        """`family_keys`, for a filing that is known to have been made at this office."""
        keys = [f"invention:{invention_key(self.id)}", family_key(self.id)]
        if self.first_publication_number:
            keys.append(family_key(self.first_publication_number))
        if number := self.application_number:
            keys.append(f"application:{application_key(number, id=self.id)}")
            if self.office is None:
                # A docket id with a bare number must match its publication, whichever office published it.
                offices = [office] if office else MAJOR_OFFICES
                keys += [f"application:{application_key(code + number)}" for code in offices]
        if self.family_id:
            keys.append(f"family:{self.family_id}")
            if self.family_id.isdigit():
                # A spreadsheet drops the zeros that Espacenet pads with.
                keys.append(f"family:{self.family_id.lstrip('0')}")
        return tuple(dict.fromkeys(keys))

    @property
    def priority_keys(self) -> tuple[str, ...]:
        """For each application whose date it claims, one of the `family_keys` of that application."""
        keys = []
        for number in self.priority_numbers:
            keys.append(f"application:{application_key(number, id=self.id)}")
            if is_publication_number(number):
                keys.append(family_key(number))
        return tuple(dict.fromkeys(keys))

    @property
    def dates(self) -> Dates:
        publications = filter(None, (self.first_publication_date, self.publication_date))
        return Dates(self.filing_date, self.priority_date, min(publications, default=None))

    @property
    def takes_stored_revision(self) -> bool:
        """A withdrawal that gives no revision withdraws whichever is stored."""
        return self.type == "withdrawn" and "revision" not in self.model_fields_set

    @property
    def language(self) -> Language:
        return language_of(f"{self.title} {self.opening_text[:400]}")

    @property
    def opening_text(self) -> str:
        """The abstract, or else the first claim, or else the start of the description."""
        start = (paragraph.text for paragraph in self.description[:_OPENING_PARAGRAPHS])
        return self.abstract or "".join(self.claims[:1]) or " ".join(start)

    @property
    def texts(self) -> list[str]:
        """The title, the abstract, each claim and each paragraph."""
        return [self.title, self.abstract, *self.claims, *(paragraph.text for paragraph in self.description)]

    def to_json(self) -> str:
        """One line that `parse_event` reads back to an equal event."""
        if self.type == "withdrawn":
            # For a withdrawal, revision 0 and no revision mean different things.
            return self.model_dump_json(exclude_unset=True)
        return self.model_dump_json(exclude_defaults=True)

    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if not _is_null(value)}

    @field_validator("type", mode="before")
    @classmethod
    def _read_type(cls, value: object) -> object:
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("revision", mode="before")
    @classmethod
    def _read_revision(cls, value: object) -> object:
        if isinstance(value, bool):
            raise InvalidInputError("must be a whole number")
        return value

    @field_validator("id", mode="before")
    @classmethod
    def _read_id(cls, value: object) -> str:
        number = _number(value)
        if not _WORD_CHARACTER.search(number):
            raise InvalidInputError("must hold a letter or a digit")
        return number

    @field_validator("application_number", "first_publication_number", "family_id", mode="before")
    @classmethod
    def _read_optional_number(cls, value: object) -> str | None:
        number = _number(value)
        return None if number.lower() in _PLACEHOLDERS else number

    @field_validator("title", "abstract", mode="before")
    @classmethod
    def _read_text(cls, value: object) -> str:
        return _text(value)

    @field_validator("filing_date", "priority_date", *_PUBLICATION_DATES, mode="before")
    @classmethod
    def _read_date(cls, value: object, info: ValidationInfo) -> date | None:
        # With only the month known, these choices never make a document look earlier than the filing.
        return parse_date(value, latest=info.field_name in _PUBLICATION_DATES)

    @field_validator(*_LIST_LIMITS, mode="before")
    @classmethod
    def _read_list(cls, value: object, info: ValidationInfo) -> list[str]:
        items = value if isinstance(value, list | tuple) else [value]
        if len(items) > (limit := _LIST_LIMITS[str(info.field_name)]):
            raise InvalidInputError(f"has more than {limit:,} items")
        items = [item for item in items if not _is_null(item)]
        if info.field_name == "claims":
            claims = [_text(item) for item in items]
            if max(map(len, claims), default=0) > MAX_CLAIM_LENGTH:
                raise InvalidInputError(f"has a text of more than {MAX_CLAIM_LENGTH:,} characters")
            return split_claims(claims)
        if info.field_name in ("ipc", "cpc"):
            return symbols_in(map(_text, items))
        if isinstance(value, str):
            items = _LIST_SEPARATOR.split(value)
        if info.field_name == "applicants":
            entries = [name for item in items if (name := _text(item).strip()) not in ("", "-")]
        else:
            entries = [number for number in map(_number, items) if number.lower() not in _PLACEHOLDERS]
        return list(dict.fromkeys(entries))

    @field_validator("description", mode="before")
    @classmethod
    def _read_description(cls, value: object) -> list[Paragraph]:
        items = value if isinstance(value, list | tuple) else [value]
        items = [item for item in items if not _is_null(item)]
        paragraphs: Iterable[Paragraph]
        if not all(isinstance(item, str) for item in items):
            paragraphs = (paragraph for paragraph in map(_paragraph, items) if paragraph.text.strip())
        elif len(items) == 1:
            paragraphs = split_description(_text(items[0]))
        else:
            paragraphs = read_paragraphs(map(_text, items))
        found = list(islice(paragraphs, MAX_PARAGRAPHS + 1))
        if len(found) > MAX_PARAGRAPHS:
            raise InvalidInputError(f"has more than {MAX_PARAGRAPHS:,} paragraphs")
        return found

    @model_validator(mode="after")
    def _needs_text(self) -> Self:
        if self.type != "withdrawn" and not any(map(_WORD_CHARACTER.search, self.texts)):
            raise InvalidInputError("it has no text: give a title, an abstract, claims or a description")
        return self


def parse_event(raw: bytes | str) -> Event:
    """Read one event from JSON. An error names the field and the cause, and never quotes the input."""
    return _validate(parse_json_object(raw))


def make_event(fields: Mapping[str, object]) -> Event:
    """An event from fields that were read from a file, under the same limits as one from the queue."""
    event = _validate(dict(fields))
    _check_size(event.to_json())
    return event


def event_schema() -> dict[str, Any]:
    """The JSON Schema of the plain form, for publishers. `parse_event` also reads looser spellings."""
    rules = [
        {"required": ["type"], "properties": {"type": {"const": "withdrawn"}}},
        {"required": ["title"], "properties": {"title": {"minLength": 1}}},
        {"required": ["abstract"], "properties": {"abstract": {"minLength": 1}}},
        {"required": ["claims"], "properties": {"claims": {"minItems": 1}}},
        {"required": ["description"], "properties": {"description": {"minItems": 1}}},
    ]
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, **Event.model_json_schema(), "anyOf": rules}


def parse_json_object(raw: bytes | str) -> dict[str, Any]:
    """One JSON object, within the limits on size and nesting."""
    _check_size(raw)
    too_deep = InvalidInputError(f"the JSON is nested more than {MAX_NESTING} levels deep")
    try:
        text = raw if isinstance(raw, str) else raw.decode()
        fields = json.loads(text.removeprefix("\ufeff"), strict=False)
    except UnicodeDecodeError as error:
        raise InvalidInputError(f"not UTF-8 at byte {error.start}: send events as UTF-8 JSON") from None
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at")
        raise InvalidInputError(f"not valid JSON: {cause} at character {error.pos + 1}") from None
    except RecursionError:
        raise too_deep from None
    except ValueError:
        raise InvalidInputError("not valid JSON: a number is too long") from None
    if not isinstance(fields, dict):
        raise InvalidInputError('an event must be one JSON object, like {"id": "…", "title": "…"}')
    if text.count("[") + text.count("{") > MAX_NESTING and _is_too_deep(fields):
        raise too_deep
    return fields


def _check_size(raw: bytes | str) -> None:
    # A character takes one to four bytes, so only a text between those bounds needs encoding.
    if isinstance(raw, str) and MAX_EVENT_BYTES // 4 < len(raw) <= MAX_EVENT_BYTES:
        raw = raw.encode(errors="replace")
    if len(raw) > MAX_EVENT_BYTES:
        raise InvalidInputError(f"the event is larger than {MAX_EVENT_BYTES // 2**20} MiB")


def _is_too_deep(fields: dict[str, Any]) -> bool:
    level: list[Any] = [fields]
    for _ in range(MAX_NESTING):
        children = (parent.values() if isinstance(parent, dict) else parent for parent in level)
        level = [child for group in children for child in group if isinstance(child, dict | list)]
    return bool(level)


def _validate(fields: dict[str, Any]) -> Event:
    try:
        return Event.model_validate(fields)
    except ValidationError as error:
        problems = error.errors(include_url=False, include_input=False)[:3]
        causes = [_error_message(problem["type"], problem["loc"], problem["msg"]) for problem in problems]
    # Raised outside `except`, so that pydantic's error, which holds the text, is not attached to it.
    raise InvalidInputError("; ".join(causes))


def _error_message(kind: str, location: tuple[int | str, ...], message: str) -> str:
    cause = "is missing" if kind == "missing" else message.removeprefix("Value error, ")
    cause = re.sub(r"^(?:Input|String|List|Value) | after validation", "", cause)
    return f"{location[0]} {cause}" if location else cause


def _is_null(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _text(value: object) -> str:
    """Text that every store can hold. Each character keeps its place, since effect spans count them."""
    if not isinstance(value, str):
        raise InvalidInputError(f"must be text, not {type(value).__name__}")
    text = value.replace("\0", " ")
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _paragraph(value: object) -> Paragraph:
    if isinstance(value, str):
        value = {"text": value}
    elif isinstance(value, Paragraph):
        value = {"number": value.number, "heading": value.heading, "text": value.text}
    if not isinstance(value, dict) or "text" not in value:
        raise InvalidInputError('must hold strings, or objects like {"number": "0012", "text": "…"}')
    given = {name: part for name, part in value.items() if not _is_null(part)}
    number = _number(given.get("number", "")).strip("[]【】 ")
    heading = _text(given.get("heading", "")).strip()
    if len(number) > MAX_NUMBER_LENGTH:
        raise InvalidInputError(f"has a paragraph number of more than {MAX_NUMBER_LENGTH} characters")
    if len(heading) > MAX_HEADING_LENGTH:
        raise InvalidInputError(f"has a heading of more than {MAX_HEADING_LENGTH:,} characters")
    return Paragraph(number, heading, _text(given.get("text", "")))


def _number(value: object) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) <= MAX_REVISION:
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise InvalidInputError(f"must be text or a whole number, not {type(value).__name__}")
    number = str(value).strip()
    if _UNPRINTABLE.search(number):
        raise InvalidInputError("holds a control character or a lone surrogate")
    return number
