"""Answers queries from the search files, with rows for the store to look up."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import tantivy
from numpy.typing import NDArray

from schemas.batches import batched
from schemas.errors import InvalidInputError
from search.document import SIDES, Side
from search.embedded.queries import bm25, compile_filter, one_of, within
from search.embedded.schema import IS_LIVE, ROW, SCHEMA, WHOLE, Corpus, order_field, row_in
from search.embedded.search_files import SearchFiles
from search.embedded.vectors import LANGUAGES
from search.entries import pack_vector
from search.filters import AllOf, Filter, OneOf, possible_values, reads_positions
from search.index import DEEPEST_MATCH, FACET_SIZE, Query

Scored = list[tuple[int, float]]  # Rows with their scores, best first.

# Bounds the queries times rows that are scored at once, and so the memory that a batch takes.
_MAX_CELLS = 16_000_000
_LIVE = tantivy.Query.term_query(SCHEMA, IS_LIVE, True, "basic")


class Searcher:
    def __init__(self, files: SearchFiles, dimensions: int) -> None:
        self._searchers, self._vectors, self._dimensions = files.searchers, files.vectors, dimensions

    def search(self, queries: Sequence[Query]) -> list[Scored]:
        answers: dict[int, Scored] = {}
        # A filing asks several times with one vector, under different filters.
        by_vector: dict[bytes, list[int]] = {}
        for place, query in enumerate(queries):
            if query.vector is None:
                answers[place] = self._best(query, query.size)
                continue
            packed, where = pack_vector(query.vector, self._dimensions), self._compile(query)
            count = self._count(where)
            # Fetching the rows that pass costs less than checking enough of the nearest.
            if count * count <= query.size * len(self._vectors):
                rows = np.array(self._rows(where, count), np.intp)
                answers[place] = _highest(rows, self._vectors.cosines([packed], rows)[0], query.size)
            else:
                by_vector.setdefault(packed, []).append(place)
        for vectors in batched(by_vector, max(_MAX_CELLS // max(len(self._vectors), 1), 1)):
            for packed, cosines in zip(vectors, self._vectors.cosines(vectors), strict=True):
                answers |= {place: self._nearest(queries[place], cosines) for place in by_vector[packed]}
        return [answers[place] for place in range(len(queries))]

    def browse(
        self, query: Query, offset: int, facets: Sequence[str]
    ) -> tuple[list[int], int, dict[str, dict[str, int]]]:
        """The rows of one page, the total, and the facets."""
        rows = [row for row, _ in self._best(query, offset + query.size)[offset:]] if query.size else []
        matching = self._compile(query)
        if not facets:
            return rows, self._count(matching), {}
        # Segments are counted apart, so more values are asked for than are wanted.
        counts = self._facets(matching, ["side", *facets], 5 * FACET_SIZE)
        largest = {name: dict(list(counts[name].items())[:FACET_SIZE]) for name in facets}
        return rows, sum(counts["side"].values()), largest

    def cross_count(self, rows: str, columns: str, query: Query) -> dict[tuple[str, str], int]:
        matching = self._compile(query)
        return {
            (row, column): count
            for column in self._facets(matching, [columns], DEEPEST_MATCH)[columns]
            for row, count in self._facets(
                within(matching, one_of(columns, [column])), [rows], 6 * DEEPEST_MATCH
            )[rows].items()
        }

    def select(self, where: Filter, sides: Sequence[Side]) -> list[int]:
        """The rows that pass the filter, tombstones too."""
        matching = compile_filter(AllOf([where, OneOf("side", sides)]))
        return sorted(self._rows(matching, self._count(matching)))

    def _compile(self, query: Query) -> tantivy.Query:
        sides = [] if set(query.sides) == set(SIDES) else [OneOf("side", query.sides)]
        where = within(compile_filter(AllOf([*sides, query.where])), _LIVE)
        return where if query.terms is None else within(bm25(query.terms), where)

    def _best(self, query: Query, size: int) -> Scored:
        corpus = _corpus_of(query)
        order = order_field(query.sort) if query.terms is None else None
        hits = self._search(self._compile(query), size, order, corpus).hits
        if order:
            return [(row_in(value), 0.0) for value, _ in hits]
        rows: list[Any] = self._searchers[corpus].fast_field_values(ROW, [address for _, address in hits])
        return [(row, score) for row, (score, _) in zip(rows, hits, strict=True)]

    def _nearest(self, query: Query, cosines: NDArray[np.float32]) -> Scored:
        """Check the nearest rows against the filter, more each time, until enough have passed."""
        where = self._compile(query)
        rows = self._vectors.rows_in(possible_values(query.where, "language", LANGUAGES))
        checked = 2 * query.size
        while True:
            nearest = (
                rows[np.argpartition(-cosines[rows], checked)[:checked]] if checked < len(rows) else rows
            )
            passed = np.array(self._rows(within(one_of(ROW, nearest.tolist()), where), len(nearest)), np.intp)
            if len(passed) >= query.size or len(nearest) == len(rows):
                return _highest(passed, cosines[passed], query.size)
            checked = int(checked * min(1.5 * query.size / max(len(passed), 1), 8))

    def _rows(self, matching: tantivy.Query, most: int) -> list[int]:
        return [row for row, _ in self._search(matching, most, order_by_field=ROW).hits]

    def _count(self, matching: tantivy.Query) -> int:
        with _refusing_costly_queries():
            return int(self._searchers[WHOLE].search(matching, 1, count=True, order_by_field=ROW).count)  # type: ignore[attr-defined]

    def _search(
        self, matching: tantivy.Query, size: int, order_by_field: str | None, corpus: Corpus = WHOLE
    ) -> tantivy.SearchResult:
        with _refusing_costly_queries():
            return self._searchers[corpus].search(
                matching, max(size, 1), count=False, order_by_field=order_by_field
            )

    def _facets(self, matching: tantivy.Query, names: Sequence[str], size: int) -> dict[str, dict[str, int]]:
        """For each field, its commonest values with their counts, the largest first."""
        with _refusing_costly_queries():
            found = self._searchers[WHOLE].aggregate(
                matching, {name: {"terms": {"field": name, "size": size}} for name in names}
            )
        buckets = {
            name: sorted(found[name]["buckets"], key=lambda one: (-one["doc_count"], one["key"]))
            for name in names
        }
        return {name: {one["key"]: one["doc_count"] for one in buckets[name]} for name in names}


def _corpus_of(query: Query) -> Corpus:
    if query.terms is None or reads_positions(query.where):
        if query.terms is not None and query.terms_field != WHOLE.terms_field:
            raise ValueError("A search of descriptions by BM25 takes no phrase in its filter.")
        return WHOLE
    return Corpus(query.terms_field, published_only="pending" not in query.sides)


def _highest(rows: NDArray[np.intp], cosines: NDArray[np.float32], size: int) -> Scored:
    """Ties go to the earlier row."""
    order = np.lexsort((rows, -cosines))
    best = order[~np.isnan(cosines[order])][:size]
    return list(zip(rows[best].tolist(), cosines[best].tolist(), strict=True))


@contextmanager
def _refusing_costly_queries() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        if "expansions" not in str(error):
            raise
        raise InvalidInputError(
            "A truncated word matches too many words. Give more of its letters."
        ) from None
