"""What a search answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from search.document import Document
from search.filters import AnyOf

Mode = Literal["all", "number", "symbol", "words", "syntax", "passage"]


class Notice(NamedTuple):
    """A sentence about the search. Its values stand apart, so that the page can translate it."""

    text: str
    values: Mapping[str, object] = {}

    def __str__(self) -> str:
        return self.text % self.values


@dataclass
class Sought:
    """What the examiner asked for and did not exclude, so that each row can show why it is there."""

    texts: list[AnyOf] = field(default_factory=list)  # Each is a `text_filter`.
    terms: set[str] = field(default_factory=set)  # Index terms to highlight as well.
    symbols: set[str] = field(default_factory=set)
    applicants: set[str] = field(default_factory=set)  # Whole names.
    effects: set[str] = field(default_factory=set)  # Cluster ids, former ones too.
    cites: set[str] = field(default_factory=set)  # The `invention_key`s of cited documents.

    def __add__(self, other: "Sought") -> "Sought":
        return Sought(
            self.texts + other.texts,
            self.terms | other.terms,
            self.symbols | other.symbols,
            self.applicants | other.applicants,
            self.effects | other.effects,
            self.cites | other.cites,
        )


@dataclass(frozen=True)
class SearchHit:
    document: Document
    by_meaning: bool = False


@dataclass(frozen=True)
class SearchResults:
    mode: Mode
    reading: str  # The query as it was understood. Empty for a passage, which is not repeated.
    hits: list[SearchHit]
    total: int
    # Largest first. "ipc" counts the level below the symbol searched for, or else the sections.
    facets: dict[str, dict[str, int]]
    sought: Sought
    notices: list[Notice]
    # The closest documents were chosen inside the filters, so a facet may open more than it counts.
    deep: bool
    narrowed: bool  # They were chosen outside the filters, and a deep search may find more.
