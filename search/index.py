"""The one protocol behind which Elasticsearch and the embedded index stand."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from search.document import SIDES, Card, Document, Side
from search.filters import EVERYTHING, Filter

Address = tuple[Side, str]


@dataclass(frozen=True)
class Query:
    """BM25 over weighted terms, cosine to a vector, or (with neither) the filter alone."""

    size: int
    where: Filter = EVERYTHING
    sides: Sequence[Side] = SIDES
    terms: Mapping[str, float] | None = None
    vector: NDArray[np.float32] | None = None


@dataclass(frozen=True)
class Match:
    card: Card
    score: float


@dataclass(frozen=True)
class Page:
    documents: list[Document]
    total: int
    facets: dict[str, dict[str, int]] = field(default_factory=dict)


@dataclass(frozen=True)
class Note:
    """A small JSON record that lives apart from the documents, such as the cluster map or feedback."""

    body: str
    version: str | None = None


class Index(Protocol):
    """Every method raises UnavailableError in an outage. Only `get` and `scan` see tombstones."""

    def get(self, addresses: Sequence[Address]) -> dict[Address, Document]:
        """Read the latest writes, searchable yet or not."""

    def write(self, documents: Sequence[Document], *, refresh: bool = True) -> list[bool]:
        """Store each document if its `version` is still current, and set its new one. False is a conflict."""

    def search(self, queries: Sequence[Query]) -> list[list[Match]]:
        """Answer all the queries in one round trip, each best first."""

    def browse(self, query: Query, *, offset: int = 0, facets: Sequence[str] = ()) -> Page:
        """One page of whole documents, with the total and the counts of keyword fields."""

    def cross_count(self, rows: str, columns: str, query: Query) -> dict[tuple[str, str], int]:
        """Count the matching documents for each pair of values of two keyword fields."""

    def scan(self, where: Filter = EVERYTHING, sides: Sequence[Side] = SIDES) -> Iterator[Document]:
        """Stream every matching document."""

    def read_notes(self, shelf: str, keys: Sequence[str] | None = None) -> dict[str, Note]:
        """The named notes of a shelf, or all of them."""

    def write_note(self, shelf: str, key: str, note: Note) -> bool:
        """Store the note if its `version` is still current (None: it is new). False is a conflict."""

    def close(self) -> None: ...
