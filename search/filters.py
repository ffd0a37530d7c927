"""Conditions on a document's fields. Rules are written once in these, and each index compiles them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import TypeVar

Value = TypeVar("Value", bound=str)

# Beside a document's own fields, a filter may name these two.
TERMS = "terms"  # A keyword field that holds the terms of every view.
CITABLE_FROM = "citable_from"  # A date field: see `search.prior_art.rules.citable_from`.
RECENCY = "recency"  # A date field: of filing, or else of publication.

# The limits of a filter on words. An index leaves more than `MAX_GAP` positions between two texts.
MAX_GAP = 30
MAX_PHRASE_WORDS = 64
MIN_PREFIX_LENGTH = 3


@dataclass(frozen=True)
class OneOf:
    """The keyword field holds at least one of the values."""

    field: str
    values: Sequence[str]


@dataclass(frozen=True)
class Between:
    """The date field lies in the closed range. With neither end, it merely exists."""

    field: str
    first: date | None = None
    last: date | None = None


@dataclass(frozen=True)
class Word:
    """What may stand at one position: one of these `tokens_of`, or a token that begins with a prefix."""

    tokens: tuple[str, ...] = ()
    prefixes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Phrase:
    """One text of a field in `TEXT_FIELDS` holds these words, one or more, side by side."""

    field: str
    words: tuple[Word, ...]


@dataclass(frozen=True)
class Followed:
    """One text of the field holds the first phrase and then the second, with 0 to `gap` tokens between."""

    field: str
    first: tuple[Word, ...]
    second: tuple[Word, ...]
    gap: int


@dataclass(frozen=True)
class AllOf:
    parts: Sequence["Filter"] = ()


@dataclass(frozen=True)
class AnyOf:
    parts: Sequence["Filter"]


@dataclass(frozen=True)
class Not:
    part: "Filter"


Filter = OneOf | Between | Phrase | Followed | AllOf | AnyOf | Not
EVERYTHING = AllOf()


def possible_values(where: Filter, field: str, values: Sequence[Value]) -> list[Value]:
    """Of the values of a field that has one for each document, those that the filter does not rule out."""
    match where:
        case OneOf(name, wanted) if name == field:
            return [value for value in values if value in wanted]
        case Not(OneOf(name, unwanted)) if name == field:
            return [value for value in values if value not in unwanted]
        case AllOf(parts):
            for part in parts:
                values = possible_values(part, field, values)
    return list(values)


def reads_positions(where: Filter) -> bool:
    match where:
        case AllOf(parts) | AnyOf(parts):
            return any(map(reads_positions, parts))
        case Not(part):
            return reads_positions(part)
        case _:
            return isinstance(where, Phrase | Followed)
