"""The form in which both indexes hold a document for searching."""

from dataclasses import replace
from datetime import date
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from schemas.errors import InvalidInputError
from search.document import DATE_FIELDS, Document, DocumentSummary, ViewTerms
from search.filters import CITABLE_FROM, RECENCY
from search.paragraph_terms import pack_paragraph_terms
from search.prior_art.rules import citable_from

INDEXED_DATES = (*DATE_FIELDS, CITABLE_FROM, RECENCY)
# Lucene refuses a whole document for one huge keyword. Such a value is kept, but no filter finds it.
LONGEST_KEYWORD = 2_000

# The same few thousand summaries turn up in match after match.
CACHED_SUMMARIES = 50_000
unpack_summary = lru_cache(maxsize=CACHED_SUMMARIES)(DocumentSummary.unpack)


class Entry(NamedTuple):
    source: dict[str, Any]
    keywords: dict[str, list[str]]
    days: dict[str, int]  # Ordinals.
    vector: bytes | None
    description_terms: str  # Space-joined, for BM25. Like the next, it is empty without a description.
    paragraph_terms: bytes  # For `Documents.paragraph_terms`.


def make_entry(document: Document, dimensions: int) -> Entry:
    if document.tombstone:
        # With no terms and no vector it can never be scored, nor weigh on BM25's statistics.
        event = document.event.model_copy(update={"description": []})
        document = replace(document, event=event, terms=ViewTerms("", "", ""), vector=None)
    dates = document.event.dates
    fields = document.fields() | {
        CITABLE_FROM: citable_from(dates, published=document.side == "published"),
        RECENCY: dates.filing or dates.publication,
    }
    keywords, days = {}, {}
    for name, value in fields.items():
        if isinstance(value, date):
            days[name] = value.toordinal()
        elif value:
            keywords[name] = [keyword for keyword in value if len(keyword) <= LONGEST_KEYWORD]
    vector = None
    if document.vector is not None:
        vector = pack_vector(document.vector, dimensions, f"The vector of {document.event.id}")
    joined = " ".join(filter(None, document.paragraph_terms))
    return Entry(document.to_source(), keywords, days, vector, joined, pack_paragraph_terms(document))


def pack_vector(vector: NDArray[np.float32], dimensions: int, what: str = "The query's vector") -> bytes:
    """One signed byte a dimension, which moves a cosine by about 0.002. Packing again changes nothing."""
    if vector.shape != (dimensions,):
        raise InvalidInputError(f"{what} has {vector.size} dimensions, but the index has {dimensions}.")
    largest = float(np.abs(vector).max())
    if not 0 < largest < np.inf:
        raise InvalidInputError(f"{what} is zero or not a number. Check the encoder.")
    rounded: NDArray[np.int8] = np.rint(vector * (127 / largest)).astype(np.int8)
    return rounded.tobytes()


def unpack_vector(packed: bytes) -> NDArray[np.float32]:
    vector = np.frombuffer(packed, np.int8).astype(np.float32)
    vector /= np.sqrt(vector @ vector)
    return vector
