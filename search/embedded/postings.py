"""BM25 on sparse matrices of rows by terms, with Elasticsearch's formula and constants."""

import sqlite3
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from search.embedded.columns import Mask, Rows, grown, pages_since
from search.embedded.vocabulary import BAG, Vocabulary

K1, B = 1.2, 0.75
# New rows wait in a small matrix, which is cheap to rebuild, until there are this many.
MOST_RECENT = 1024


class Postings:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._seen = 0
        self._lengths = np.zeros(0, np.float32)
        self._settled = sparse.csc_array((0, 0), dtype=np.uint8)
        self._recent = self._settled.copy()
        self._recent_bags: dict[int, bytes] = {}

    def catch_up(self, sql: sqlite3.Connection, length: int) -> None:
        seen = self._seen
        for seen, rows, bags in pages_since(sql, "features", "terms", self._seen):  # noqa: B007
            self._recent_bags.update(zip(rows.tolist(), bags, strict=True))
        if seen == self._seen:
            return
        shape = length, sql.execute("SELECT terms FROM state").fetchone()[0]
        self._lengths = grown(self._lengths, length)
        self._settled.resize(shape)
        self._recent = self._build_recent(shape)
        if len(self._recent_bags) > MOST_RECENT:
            if self._settled.nnz:
                self._settled.data *= self._still_settled()[self._settled.indices]
                self._recent = self._recent + self._settled
            self._settled, self._recent = self._recent, sparse.csc_array(shape, dtype=np.uint8)
            self._recent_bags = {}
        self._seen = seen

    def rows_with(self, sql: sqlite3.Connection, terms: Sequence[str]) -> Rows:
        rows: Rows = self._columns(sql, set(terms), np.ones(len(self._lengths), np.bool_))[1].indices
        return rows

    def scores(
        self, sql: sqlite3.Connection, queries: Sequence[Mapping[str, float]], corpus: Mask
    ) -> list[NDArray[np.float32]]:
        """Each query's score for every row. Only the rows of the corpus score, or count in the statistics."""
        places, matrix = self._columns(sql, set().union(*queries), corpus)
        if not matrix.nnz:
            return [np.zeros(len(corpus), np.float32) for _ in queries]
        lengths = self._lengths[corpus & (self._lengths > 0)]
        frequencies = np.diff(matrix.indptr)
        idf = (K1 + 1) * np.log1p((len(lengths) - frequencies + 0.5) / (frequencies + 0.5))
        damping = K1 * (1 - B + B * self._lengths / lengths.mean())
        counts = matrix.data.astype(np.float32)
        matrix.data = counts / (counts + damping.take(matrix.indices))
        scores = []
        for query in queries:
            known = [term for term in query if term in places]
            chosen = [places[term] for term in known]
            weights = idf[chosen] * [query[term] for term in known]
            scores.append(matrix[:, chosen] @ weights.astype(np.float32))
        return scores

    def _columns(self, sql: sqlite3.Connection, terms: set[str], rows: Mask) -> tuple[dict[str, int], Any]:
        """The counts of those terms that are known, in these rows, and the column that each one got."""
        numbers = self._vocabulary.numbers(sql, terms)
        known = [term for term in terms if numbers.get(term, np.inf) < self._settled.shape[1]]
        chosen = [numbers[term] for term in known]
        settled, recent = self._settled[:, chosen], self._recent[:, chosen]
        settled.data *= (rows & self._still_settled()).take(settled.indices)
        recent.data *= rows.take(recent.indices)
        # Adding sparse matrices also drops the entries that were zeroed.
        return {term: place for place, term in enumerate(known)}, settled + recent

    def _still_settled(self) -> Mask:
        mask = np.ones(len(self._lengths), np.bool_)
        mask[list(self._recent_bags)] = False
        return mask

    def _build_recent(self, shape: tuple[int, int]) -> Any:
        rows = sorted(self._recent_bags)
        bags = [self._recent_bags[row] for row in rows]
        sizes = np.zeros(shape[0] + 1, np.int64)
        sizes[1:][rows] = [len(bag) // BAG.itemsize for bag in bags]
        entries = np.frombuffer(b"".join(bags), BAG)
        starts = sizes.cumsum().astype(sparse.get_index_dtype(maxval=len(entries)))
        matrix = sparse.csr_array((entries["count"].copy(), entries["term"].copy(), starts), shape)
        self._lengths[rows] = (matrix @ np.ones(shape[1], np.float32))[rows]
        return matrix.tocsc()
