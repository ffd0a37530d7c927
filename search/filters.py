"""Conditions on a document's fields. Rules are written once in these, and each index compiles them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

# Beside a document's own fields, a filter may name these two.
TERMS = "terms"  # A keyword field that holds the terms of every view.
CITABLE_FROM = "citable_from"  # A date field: see `search.prior_art.rules.citable_from`.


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
class AllOf:
    parts: Sequence["Filter"] = ()


@dataclass(frozen=True)
class AnyOf:
    parts: Sequence["Filter"]


@dataclass(frozen=True)
class Not:
    part: "Filter"


Filter = OneOf | Between | AllOf | AnyOf | Not
EVERYTHING = AllOf()
