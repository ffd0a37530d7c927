"""The terms of each paragraph of a description, packed so that dozens of descriptions are cheap to fetch.

The paragraphs' labels come first, a line each, and a zero byte. Then each distinct term of a paragraph is one
32-bit number: its hash, with its count in the lowest three bits. A zero ends the paragraph.
"""

import zlib
from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from schemas.patents.description import paragraph_labels
from search.document import Document

_PACKED_TYPE = np.dtype("<u4")
_COUNT_BITS = 3
_MAX_COUNT = 2**_COUNT_BITS - 1


class ParagraphTerms(NamedTuple):
    labels: list[str]
    hashes: NDArray[np.integer]
    counts: NDArray[np.integer]  # One for each hash.
    ends: NDArray[np.intp]  # Where each paragraph ends among them.


def term_hash(term: str) -> int:
    return zlib.crc32(term.encode()) >> _COUNT_BITS


def pack_paragraph_terms(document: Document) -> bytes:
    """No bytes without a description."""
    if not document.event.description:
        return b""
    values = []
    for terms in document.paragraph_terms:
        counts = Counter(terms.split())
        values += [term_hash(term) << _COUNT_BITS | min(count, _MAX_COUNT) for term, count in counts.items()]
        values.append(0)
    labels = "\n".join(paragraph_labels(document.event.description))
    return labels.encode() + b"\0" + np.array(values, _PACKED_TYPE).tobytes()


def unpack_paragraph_terms(packed: bytes) -> ParagraphTerms:
    labels, _, numbers = packed.partition(b"\0")
    values = np.frombuffer(numbers, _PACKED_TYPE)
    ends = np.flatnonzero(values == 0)
    return ParagraphTerms(labels.decode().split("\n"), values >> _COUNT_BITS, values & _MAX_COUNT, ends)
