"""The terms of each paragraph of a description, packed so that dozens of descriptions are cheap to fetch.

Each distinct term of a paragraph is one 32-bit number: its hash, with its count in the lowest three bits.
A zero ends the paragraph.
"""

import zlib
from collections import Counter
from collections.abc import Iterable

import numpy as np

PACKED_TYPE = np.dtype("<u4")
COUNT_BITS = 3
MAX_COUNT = 2**COUNT_BITS - 1


def term_hash(term: str) -> int:
    return zlib.crc32(term.encode()) >> COUNT_BITS


def pack_paragraph_terms(paragraphs: Iterable[str]) -> bytes:
    """From `Document.paragraph_terms`."""
    values = []
    for terms in paragraphs:
        values += [
            term_hash(term) << COUNT_BITS | min(count, MAX_COUNT)
            for term, count in Counter(terms.split()).items()
        ]
        values.append(0)
    return np.array(values, PACKED_TYPE).tobytes()
