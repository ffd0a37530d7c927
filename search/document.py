"""What the index stores for one filing on one side."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from schemas.event import Event
from schemas.result import Effects, Result
from schemas.text import Language
from schemas.timing import Dates

Side = Literal["published", "pending"]
SIDES: tuple[Side, ...] = ("published", "pending")

# Keyword fields hold lists of strings. An index is generic over these two tables and `Document.fields()`.
KEYWORD_FIELDS = ("key", "invention", "kin", "language", "ipc_path", "applicant", "effect", "routing", "flags")
DATE_FIELDS = ("filing_date", "priority_date", "publication_date")


class Card(NamedTuple):
    """The little that retrieval reads for each of hundreds of matches, stored as one string."""

    side: Side
    key: str
    id: str
    kin: tuple[str, ...]
    language: Language
    dates: Dates
    ipc: tuple[str, ...]
    cites: bool


class ViewTerms(NamedTuple):
    """Space-joined `terms_of` each view: title, abstract, independent claims. BM25 runs over all three."""

    title: str
    abstract: str
    claims: str


@dataclass
class Document:
    side: Side
    event: Event
    terms: ViewTerms
    vector: NDArray[np.float32] | None
    effects: Effects = field(default_factory=Effects)
    result: Result | None = None
    tombstone: bool = False
    version: str | None = None
