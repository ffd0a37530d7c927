"""Queries on the embedded index. Each in-memory copy is loaded when a query first needs it."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from search.document import Side
from search.embedded.columns import Columns, Mask, Rows
from search.embedded.postings import Postings
from search.embedded.vectors import Vectors
from search.embedded.vocabulary import Vocabulary
from search.entries import pack_vector, unpack_summary
from search.filters import RECENCY, TERMS, AllOf, AnyOf, Between, Filter, Not, OneOf
from search.index import FACET_SIZE, Match, Query

Scores = NDArray[Any]

# Bounds the queries times rows that are scored at once, and so the memory that a batch takes.
_MOST_CELLS = 16_000_000


class Searcher:
    def __init__(self, vocabulary: Vocabulary, dimensions: int) -> None:
        self._dimensions = dimensions
        self._columns = Columns()
        self._postings = Postings(vocabulary)
        self._vectors = Vectors(dimensions)

    def search(self, sql: sqlite3.Connection, queries: Sequence[Query]) -> list[list[Match]]:
        answers = []
        for query, (mask, scores) in zip(queries, self._evaluate(sql, queries), strict=True):
            rows = _best(mask, scores, query.size)
            summaries = map(unpack_summary, map(self._columns.summaries.__getitem__, rows.tolist()))
            is_scored = query.terms is not None or query.vector is not None
            answers.append(
                list(map(Match, summaries, scores[rows].tolist() if is_scored else [0.0] * len(rows)))
            )
        return answers

    def browse(
        self, sql: sqlite3.Connection, query: Query, offset: int, facets: Sequence[str]
    ) -> tuple[list[int], int, dict[str, dict[str, int]]]:
        """The rows of one page, the total, and the facets."""
        [(mask, scores)] = self._evaluate(sql, [query])
        rows = _best(mask, scores, offset + query.size)
        counts = {name: self._columns.keywords[name].largest_counts(mask, FACET_SIZE) for name in facets}
        return rows[offset:].tolist(), int(mask.sum()), counts

    def cross_count(
        self, sql: sqlite3.Connection, rows: str, columns: str, query: Query
    ) -> dict[tuple[str, str], int]:
        [(mask, _)] = self._evaluate(sql, [query])
        return self._columns.keywords[rows].cross_count(self._columns.keywords[columns], mask)

    def select(self, sql: sqlite3.Connection, where: Filter, sides: Sequence[Side]) -> Rows:
        """The rows that pass the filter, tombstones too."""
        self._columns.catch_up(sql)
        return np.flatnonzero(self._compiler(sql)(where) & self._columns.on(sides))

    def _evaluate(self, sql: sqlite3.Connection, queries: Sequence[Query]) -> Iterator[tuple[Mask, Scores]]:
        """For each query, the rows that match, and what to order them by."""
        columns = self._columns
        columns.catch_up(sql)
        step = max(_MOST_CELLS // len(columns), 1)
        for start in range(0, len(queries), step):
            batch, compile_filter = queries[start : start + step], self._compiler(sql)
            masks = [compile_filter(query.where) & columns.on(query.sides) & columns.live for query in batch]
            scores = self._term_scores(sql, batch, masks) | self._vector_scores(sql, batch, masks)
            for place, mask in enumerate(masks):
                yield mask, scores[place] if place in scores else columns.dates[RECENCY]

    def _term_scores(
        self, sql: sqlite3.Connection, queries: Sequence[Query], masks: list[Mask]
    ) -> dict[int, Scores]:
        groups: dict[frozenset[Side], dict[int, Any]] = defaultdict(dict)
        for place, query in enumerate(queries):
            if query.terms is not None:
                groups[frozenset(query.sides)][place] = query.terms
        scores: dict[int, Scores] = {}
        for sides, group in groups.items():
            self._postings.catch_up(sql, len(self._columns))
            found = self._postings.scores(sql, list(group.values()), self._columns.on(list(sides)))
            scores.update(zip(group, found, strict=True))
        for place, score in scores.items():
            masks[place] &= score > 0
        return scores

    def _vector_scores(
        self, sql: sqlite3.Connection, queries: Sequence[Query], masks: list[Mask]
    ) -> dict[int, Scores]:
        packed = {
            place: pack_vector(query.vector, self._dimensions)
            for place, query in enumerate(queries)
            if query.vector is not None
        }
        if not packed:
            return {}
        self._vectors.catch_up(sql, len(self._columns))
        present = self._vectors.present
        for place in packed:
            masks[place] &= present
        # A filing asks several times with one vector, under different filters.
        distinct = list(set(packed.values()))
        wanted = reduce(np.logical_or, (masks[place] for place in packed))
        cosines = dict(zip(distinct, self._vectors.cosines(distinct, wanted), strict=True))
        return {place: cosines[vector] for place, vector in packed.items()}

    def _mask_of(self, rows: Rows) -> Mask:
        mask = np.zeros(len(self._columns), np.bool_)
        mask[rows] = True
        return mask

    def _compiler(self, sql: sqlite3.Connection) -> Callable[[Filter], Mask]:
        """Turns filters into masks, working out once the conditions that a batch shares."""
        columns = self._columns
        nothing = np.zeros(len(columns), np.bool_)

        @cache
        def one_of(field: str, values: tuple[str, ...]) -> Mask:
            if field != TERMS:
                return self._mask_of(columns.keywords[field].rows_with(values))
            self._postings.catch_up(sql, len(columns))
            return self._mask_of(self._postings.rows_with(sql, values))

        return lambda where: _compile(where, one_of, columns, nothing)


def _compile(
    where: Filter, one_of: Callable[[str, tuple[str, ...]], Mask], columns: Columns, nothing: Mask
) -> Mask:
    match where:
        case OneOf(field, values):
            return one_of(field, tuple(values))
        case Between(field, first, last):
            return columns.between(field, first, last)
        case Not(part):
            return ~_compile(part, one_of, columns, nothing)
        case AllOf(parts):
            return reduce(np.logical_and, (_compile(p, one_of, columns, nothing) for p in parts), ~nothing)
        case AnyOf(parts):
            return reduce(np.logical_or, (_compile(p, one_of, columns, nothing) for p in parts), nothing)
        case _:
            raise NotImplementedError(type(where).__name__)


def _best(mask: Mask, scores: Scores, size: int) -> Rows:
    """The highest scoring rows in order. Ties go to the earlier row, so that pages never overlap."""
    rows = np.flatnonzero(mask)
    values = scores[rows]
    if 0 < size < len(rows):
        kept = np.flatnonzero(values >= np.partition(values, -size)[-size])
        rows, values = rows[kept], values[kept]
    return rows[np.argsort(-values, kind="stable")[:size]]
