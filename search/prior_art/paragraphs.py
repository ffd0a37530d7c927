"""BM25 of a filing's terms over a description's paragraphs, the same for both indexes."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from schemas.result import MatchedParagraph
from search.document import ViewTerms
from search.index import K1, B
from search.paragraph_terms import ParagraphTerms, term_hash

# A disclosure runs over a few paragraphs. Scoring the best few in a row keeps length from counting.
WINDOW = 3
_USUAL_WINDOW_TERMS = 150
_MOST_NAMED = 3
_NAMED_SHARE_OF_BEST = 0.5
_TABLE_SIZE = 2**16


class DescriptionMatch(NamedTuple):
    score: float  # Of the best window.
    window: list[int]  # The positions of its paragraphs, best first.
    paragraphs: list[MatchedParagraph]  # The best of the whole description.


class ParagraphScorer:
    """Each score is a share of the most that BM25 can give for these terms."""

    def __init__(self, weights: Mapping[str, float]) -> None:
        """The weights hold the IDF."""
        self._terms = sorted(weights, key=term_hash)
        self._hashes = np.array([term_hash(term) for term in self._terms], np.uint32)
        self._weights = np.array([weights[term] for term in self._terms], np.float32)
        self._weights /= self._weights.sum() or 1
        # One look in this table rules out nearly all of a description's terms.
        self._may_be_wanted = np.zeros(_TABLE_SIZE, bool)
        self._may_be_wanted[self._hashes % _TABLE_SIZE] = True

    def match(self, description: ParagraphTerms) -> DescriptionMatch:
        counts = self._counts(description)
        lengths = np.diff(description.counts.cumsum()[description.ends], prepend=0).astype(np.float32)
        alone = self._bm25(counts, lengths, _USUAL_WINDOW_TERMS / WINDOW)
        windows = self._bm25(_window_sums(counts), _window_sums(lengths), _USUAL_WINDOW_TERMS)
        start = int(windows.argmax())
        window = start + np.argsort(-alone[start : start + WINDOW], kind="stable")
        best = np.argsort(-alone, kind="stable")[:_MOST_NAMED]
        paragraphs = [
            MatchedParagraph(number=description.labels[position], score=round(float(alone[position]), 3))
            for position in best[alone[best] > _NAMED_SHARE_OF_BEST * alone.max()]
        ]
        return DescriptionMatch(float(windows[start]), window.tolist(), paragraphs)

    def score_views(self, terms: ViewTerms) -> float:
        """A document's title, abstract and claims, as if they were one window."""
        found = Counter(" ".join(terms).split())
        counts = np.array([[found.get(term, 0) for term in self._terms]], np.float32)
        return float(self._bm25(counts, np.array([found.total()], np.float32), _USUAL_WINDOW_TERMS)[0])

    def _counts(self, description: ParagraphTerms) -> NDArray[np.float32]:
        """A row for each paragraph, and a column for each of the filing's terms."""
        places = np.flatnonzero(self._may_be_wanted[description.hashes % _TABLE_SIZE])
        columns = self._hashes.searchsorted(description.hashes[places])
        is_wanted = self._hashes.take(columns, mode="clip") == description.hashes[places]
        places, columns = places[is_wanted], columns[is_wanted]
        counts = np.zeros((len(description.ends), len(self._terms)), np.float32)
        counts[description.ends.searchsorted(places), columns] = description.counts[places]
        return counts

    def _bm25(
        self, counts: NDArray[np.float32], lengths: NDArray[np.float32], usual_length: float
    ) -> NDArray[np.float32]:
        damping = K1 * (1 - B + B * lengths / usual_length)
        return np.asarray((counts / (counts + damping[:, None])) @ self._weights)


def _window_sums(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each row with those that follow it in its window."""
    sums = rows.copy()
    for shift in range(1, WINDOW):
        sums[:-shift] += rows[shift:]
    return sums
