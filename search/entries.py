"""The form in which both indexes hold a document for searching."""

from datetime import date
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from schemas.errors import InvalidInputError
from search.document import DATE_FIELDS, Card, Document
from search.filters import CITABLE_FROM
from search.rules import citable_from

INDEXED_DATES = (*DATE_FIELDS, CITABLE_FROM)
# Lucene refuses a whole document for one huge keyword. Such a value is kept, but no filter finds it.
LONGEST_KEYWORD = 2_000

# The same few thousand cards turn up in match after match.
unpack_card = lru_cache(maxsize=50_000)(Card.unpack)


class Entry(NamedTuple):
    keywords: dict[str, list[str]]
    dates: dict[str, date]
    # A tombstone has neither of these, so it can never be scored, nor weigh on BM25's statistics.
    terms: str
    vector: bytes | None


def make_entry(document: Document, dimensions: int) -> Entry:
    keywords = {}
    dates = {CITABLE_FROM: citable_from(document.event.dates, published=document.side == "published")}
    for name, value in document.fields().items():
        if isinstance(value, date):
            dates[name] = value
        elif value:
            keywords[name] = [keyword for keyword in value if len(keyword) <= LONGEST_KEYWORD]
    if document.tombstone:
        return Entry(keywords, dates, "", None)
    vector = None
    if document.vector is not None:
        vector = pack_vector(document.vector, dimensions, f"The vector of {document.event.id}")
    return Entry(keywords, dates, " ".join(filter(None, document.terms)), vector)


def pack_vector(vector: NDArray[np.float32], dimensions: int, what: str = "The query's vector") -> bytes:
    """One signed byte a dimension, which moves a cosine by about 0.001. Packing again changes nothing."""
    if vector.shape != (dimensions,):
        raise InvalidInputError(f"{what} has {vector.size} dimensions, but the index has {dimensions}.")
    largest = float(np.abs(vector).max())
    if not 0 < largest < np.inf:
        raise InvalidInputError(f"{what} is zero or not a number. Check the encoder.")
    return np.rint(vector * (127 / largest)).astype(np.int8).tobytes()


def unpack_vector(packed: bytes) -> NDArray[np.float32]:
    vector = np.frombuffer(packed, np.int8).astype(np.float32)
    vector /= np.sqrt(vector @ vector)
    return vector
