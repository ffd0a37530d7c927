"""A patent as MVAN's fast form reads it: its most telling terms, and how each view uses them."""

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

TERMS = 96
TRAITS = 6
# An unknown term draws one of this many random directions, so it can meet itself and little else.
_UNKNOWN_ROWS = 16384


class Bag(NamedTuple):
    """Padded to `TERMS` with row 0. The four texts are the three views, and then the whole."""

    rows: NDArray[np.int64]
    uses: NDArray[np.float32]  # [4, terms]: damped count times rarity
    traits: NDArray[np.float32]  # [terms, traits]: count, rarity, strength, first place, typicality, in title
    gists: NDArray[np.float32]  # [4, width]


class BagReader:
    def __init__(self, term_vectors: TermVectors, cached: int) -> None:
        self._term_vectors = term_vectors
        unknown = torch.randn(
            _UNKNOWN_ROWS, term_vectors.vectors.shape[1], generator=torch.Generator().manual_seed(0)
        )
        strengths = term_vectors.vectors.norm(dim=1)
        self._strengths = functional.pad(strengths / strengths.mean(), (0, _UNKNOWN_ROWS)).numpy()
        self._rarities = np.array(
            term_vectors.rarities + term_vectors.rarities[:1] * _UNKNOWN_ROWS, np.float32
        )
        self.directions = functional.normalize(torch.cat([term_vectors.vectors, unknown]))
        self.read = lru_cache(cached)(self._read)

    def _read(self, views: tuple[str, ...]) -> Bag:
        counters = [Counter(view.split()) for view in views]
        terms = without_numbers(" ".join(dict.fromkeys(chain(*counters))))
        counts = np.zeros((4, len(terms)), np.float32)
        for own, counter in zip(counts, counters, strict=False):
            if counter:
                own[:] = np.fromiter(map(counter.get, terms, repeat(0)), np.float32, len(terms))
        counts[-1] = VIEW_WEIGHTS @ counts[:-1]
        rows = self._rows(terms)
        uses = np.log1p(counts) * self._rarities[rows]
        best = np.argsort(-uses[-1], kind="stable")[:TERMS]
        rows, uses, counts = rows[best], uses[:, best], counts[:, best]
        strengths, directions = self._strengths[rows], self.directions.numpy()[rows]
        gists = (uses * strengths) @ directions
        gists /= np.sqrt((gists * gists).sum(1, keepdims=True)) + 1e-9
        bag = Bag(
            np.zeros(TERMS, np.int64),
            np.zeros((4, TERMS), np.float32),
            np.zeros((TERMS, TRAITS), np.float32),
            gists,
        )
        bag.rows[: len(rows)], bag.uses[:, : len(rows)] = rows, uses
        bag.traits.T[:, : len(rows)] = (
            np.log1p(counts[-1]) / 2,
            self._rarities[rows] / 5,
            strengths,
            np.log1p(best) / 4,
            directions @ gists[-1] * 2,
            counts[0] > 0,
        )
        return bag

    def _rows(self, terms: list[str]) -> NDArray[np.int64]:
        rows = np.fromiter(map(self._term_vectors.rows.get, terms, repeat(0)), np.int64, len(terms))
        unknown = np.flatnonzero(rows == 0).tolist()
        drawn = [zlib.crc32(terms[place].encode()) % _UNKNOWN_ROWS for place in unknown]
        rows[unknown] = np.add(drawn, len(self._term_vectors.rarities))
        return rows
