"""The one protocol behind which Elasticsearch and the embedded index stand."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from search.document import SIDES, Address, Document, DocumentSummary, Side
from search.filters import EVERYTHING, RECENCY, Filter

# Elasticsearch's own limits, applied to both indexes so that they answer alike.
DEEPEST_MATCH = 10_000
MOST_QUERY_TERMS = 512
FACET_SIZE = 200
# BM25's constants, in Lucene and in tantivy.
K1, B = 1.2, 0.75


class Sort(NamedTuple):
    """By a date field. Documents without that date come last in either direction."""

    field: str = RECENCY
    newest_first: bool = True


@dataclass(frozen=True)
class Query:
    """BM25 over weighted terms, cosine to a vector, or (with neither) the filter alone, in `sort`'s order.

    BM25 takes its statistics from all of `sides` together, and from no other side. Only the heaviest
    `MOST_QUERY_TERMS` count, and empty `terms` match nothing. The filter alone scores 0.
    """

    size: int
    where: Filter = EVERYTHING
    sides: Sequence[Side] = SIDES
    terms: Mapping[str, float] | None = None
    vector: NDArray[np.float32] | None = None
    sort: Sort = field(default_factory=Sort)
    # What `terms` search: the three views, or the description. Each has its own BM25 statistics.
    terms_field: Literal["terms", "description_terms"] = "terms"
    # To save work, `search` may pick its candidates by only the first so many of `terms`. All of them score.
    leading_terms: int | None = None


class Match(NamedTuple):
    summary: DocumentSummary
    score: float


@dataclass(frozen=True)
class Page:
    documents: list[Document]
    total: int
    facets: dict[str, dict[str, int]] = field(default_factory=dict)


@dataclass(frozen=True)
class Record:
    """A small JSON record that lives apart from the documents, such as the cluster map or feedback."""

    body: str
    version: str | None = None


@dataclass(frozen=True)
class IndexStatus:
    kind: str
    format: int
    encoder: str | None  # None until something has been stored.
    dimensions: int | None
    documents: dict[Side, int]  # Without tombstones.
    bytes: int
    reindexing_to: str | None  # The encoder of a reindex that is running or was interrupted.


class Documents(Protocol):
    """Every method raises UnavailableError in an outage. Only `get` and `scan` see tombstones.

    Callers hold a `search.live.LiveIndex`, which passes each call on to the live generation's `Store`.
    """

    def get(self, addresses: Sequence[Address]) -> dict[Address, Document]:
        """Read the latest writes, searchable yet or not. Vectors come back rounded to eight bits."""

    def write(self, documents: Sequence[Document], *, refresh: bool = True) -> list[bool]:
        """Store each document if its `version` is still current, and set its new one. False is a conflict.

        A document that can never be stored raises InvalidInputError. After any error, some of the
        others may have been stored.
        """

    def delete(self, addresses: Sequence[Address]) -> None:
        """Remove the documents, whatever their version, and leave no tombstone."""

    def refresh(self) -> None:
        """Make everything that has been written searchable."""

    def merge(self) -> None:
        """Make searches cheaper after a large load. It takes long, and reads and writes go on meanwhile."""

    def search(self, queries: Sequence[Query]) -> list[list[Match]]:
        """Answer all the queries in one round trip, each best first."""

    def paragraph_terms(self, addresses: Sequence[Address]) -> dict[Address, bytes]:
        """`Entry.paragraph_terms` of those that are searchable and have a description. No text is read."""

    def citations(self, addresses: Sequence[Address]) -> dict[Address, list[str]]:
        """`Event.cited`, in any order, of those that are searchable and cite anything."""

    def browse(self, query: Query, *, offset: int = 0, facets: Sequence[str] = ()) -> Page:
        """One page of whole documents, with the total and each facet's `FACET_SIZE` largest counts.

        A vector matches its `offset + size` nearest documents.
        """

    def cross_count(self, rows: str, columns: str, query: Query) -> dict[tuple[str, str], int]:
        """Count the matching documents for each pair of values of two keyword fields."""

    def scan(
        self, where: Filter = EVERYTHING, sides: Sequence[Side] = SIDES
    ) -> Generator[Document, None, None]:
        """Stream every matching document written so far, in no particular order."""


class Records(Protocol):
    """A namespace's name is lower-case letters and underscores. Records are readable as soon as written."""

    def read_records(self, namespace: str, keys: Sequence[str] | None = None) -> dict[str, Record]:
        """The named records of a namespace, or all of them."""

    def sample_records(self, namespace: str, size: int) -> dict[str, Record]:
        """At most this many, chosen at random."""

    def count_records(self, namespace: str) -> int: ...

    def write_record(self, namespace: str, key: str, record: Record) -> bool:
        """Store the record if its `version` is still current (None: it is new). False is a conflict."""

    def put_records(self, namespace: str, bodies: Mapping[str, str]) -> None:
        """Store each body whatever is there, under a version that its key has never had."""

    def delete_records(self, namespace: str, versions: Mapping[str, str | None]) -> None:
        """Delete each key if it still has that version (None: whichever it has)."""


class Index(Documents, Records, Protocol):
    """One object may be shared between threads."""

    def check_writable(self) -> None:
        """Raise the error that names the remedy if writes are blocked, other than by a running reindex."""

    def status(self) -> IndexStatus: ...

    def close(self) -> None: ...
