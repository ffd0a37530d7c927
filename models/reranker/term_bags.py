"""A patent as MVAN's fast form reads it: its top terms by TF-IDF, weighted for each view."""

import zlib
from collections import Counter
from functools import lru_cache
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from models.reranker.term_vectors import TermVectors
from schemas.text.terms import VIEW_WEIGHTS, without_numbers

MAX_TERMS = 96
TERM_FEATURES = 6
# An unknown term is hashed to one of this many random vectors, so it matches itself and little else.
_UNKNOWN_ROWS = 16384


class TermBag(NamedTuple):
    """Padded to `MAX_TERMS` with row 0. The four texts are the three views, and then the whole."""

    rows: NDArray[np.int64]
    tf_idf: NDArray[np.float32]  # [4, terms]: damped count times IDF
    features: NDArray[np.float32]  # [terms, TERM_FEATURES]
    mean_vectors: NDArray[np.float32]  # [4, width]


class TermBagReader:
    def __init__(self, term_vectors: TermVectors, cached: int) -> None:
        self._term_vectors = term_vectors
        unknown = torch.randn(
            _UNKNOWN_ROWS, term_vectors.vectors.shape[1], generator=torch.Generator().manual_seed(0)
        )
        norms = term_vectors.vectors.norm(dim=1)
        self._norms = functional.pad(norms / norms.mean(), (0, _UNKNOWN_ROWS)).numpy()
        self._idfs = np.array(term_vectors.idfs + term_vectors.idfs[:1] * _UNKNOWN_ROWS, np.float32)
        self.unit_vectors = functional.normalize(torch.cat([term_vectors.vectors, unknown]))
        self.read = lru_cache(cached)(self._read)

    def _read(self, views: tuple[str, ...]) -> TermBag:
        counters = [Counter(view.split()) for view in views]
        terms = without_numbers(" ".join(dict.fromkeys(chain(*counters))))
        counts = np.zeros((4, len(terms)), np.float32)
        for view, counter in enumerate(counters):
            if counter:
                counts[view] = np.fromiter(map(counter.get, terms, repeat(0)), np.float32, len(terms))
        counts[-1] = VIEW_WEIGHTS @ counts[:-1]
        rows = self._rows(terms)
        tf_idf = np.log1p(counts) * self._idfs[rows]
        best = np.argsort(-tf_idf[-1], kind="stable")[:MAX_TERMS]
        rows, tf_idf, counts = rows[best], tf_idf[:, best], counts[:, best]
        norms, unit_vectors = self._norms[rows], self.unit_vectors.numpy()[rows]
        mean_vectors = (tf_idf * norms) @ unit_vectors
        mean_vectors /= np.sqrt((mean_vectors * mean_vectors).sum(1, keepdims=True)) + 1e-9
        bag = TermBag(
            np.zeros(MAX_TERMS, np.int64),
            np.zeros((4, MAX_TERMS), np.float32),
            np.zeros((MAX_TERMS, TERM_FEATURES), np.float32),
            mean_vectors,
        )
        bag.rows[: len(rows)], bag.tf_idf[:, : len(rows)] = rows, tf_idf
        bag.features.T[:, : len(rows)] = (
            np.log1p(counts[-1]) / 2,
            self._idfs[rows] / 5,
            norms,
            np.log1p(best) / 4,  # How late the term first occurs.
            unit_vectors @ mean_vectors[-1] * 2,  # How typical it is of the whole text.
            counts[0] > 0,  # Whether it is in the title.
        )
        return bag

    def _rows(self, terms: list[str]) -> NDArray[np.int64]:
        rows = np.fromiter(map(self._term_vectors.rows.get, terms, repeat(0)), np.int64, len(terms))
        unknown = np.flatnonzero(rows == 0).tolist()
        hashed = [zlib.crc32(terms[place].encode()) % _UNKNOWN_ROWS for place in unknown]
        rows[unknown] = np.add(hashed, len(self._term_vectors.idfs))
        return rows
