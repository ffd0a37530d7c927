"""Cards, dates and keywords as arrays by row, on which filters and facets run."""

import sqlite3
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np
import orjson
from numpy.typing import NDArray
from scipy import sparse

from search.document import KEYWORD_FIELDS, SIDES, Side
from search.entries import INDEXED_DATES

Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]
Scalar = TypeVar("Scalar", bound=np.generic)

_PAGE = 8192


def pages_since(sql: sqlite3.Connection, table: str, columns: str, seen: int) -> Iterator[tuple[Any, ...]]:
    """Rows changed after a sequence number, a page at a time: the last number, the rows, each column."""
    select = f"SELECT sequence, row, {columns} FROM {table} WHERE sequence > ? ORDER BY sequence"
    records = sql.execute(select, [seen])
    while page := records.fetchmany(_PAGE):
        sequences, rows, *values = zip(*page, strict=True)
        yield sequences[-1], np.array(rows), *values


def grown(array: NDArray[Scalar], length: int) -> NDArray[Scalar]:
    """The array, padded with zeros to at least this length."""
    if length <= len(array):
        return array
    longer = np.zeros((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


class Keywords:
    """One keyword field, as parallel arrays of rows and the numbers of their values."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._rows: Rows = np.empty(0, np.intp)
        self._values = np.empty(0, np.int32)

    def drop(self, rows: Mask) -> None:
        kept = ~rows[self._rows]
        self._rows, self._values = self._rows[kept], self._values[kept]

    def add(self, rows: Rows, lists: Sequence[Sequence[str]]) -> None:
        numbers = self._numbers
        if values := [numbers.setdefault(value, len(numbers)) for value in chain.from_iterable(lists)]:
            self._rows = np.concatenate([self._rows, np.repeat(rows, list(map(len, lists)))])
            self._values = np.concatenate([self._values, np.array(values, np.int32)])

    def rows_with(self, values: Sequence[str]) -> Rows:
        wanted = [self._numbers[value] for value in values if value in self._numbers]
        if len(wanted) > 8:
            return self._rows[np.isin(self._values, wanted, kind="table")]
        return np.concatenate([self._rows[:0], *(self._rows[self._values == number] for number in wanted)])

    def largest_counts(self, rows: Mask, size: int) -> dict[str, int]:
        counts = np.bincount(self._values[rows[self._rows]])
        least = np.partition(counts, -size)[-size] if len(counts) > size else 0
        names = list(self._numbers)
        found = [(-int(counts[number]), names[number]) for number in np.flatnonzero(counts >= max(least, 1))]
        return {name: -count for count, name in islice(sorted(found), size)}

    def cross_count(self, other: "Keywords", rows: Mask) -> dict[tuple[str, str], int]:
        pairs = (self._incidence(rows).T @ other._incidence(rows)).tocoo()
        names, other_names = list(self._numbers), list(other._numbers)
        cells = zip(pairs.row.tolist(), pairs.col.tolist(), pairs.data.tolist(), strict=True)
        return {(names[first], other_names[second]): count for first, second, count in cells}

    def _incidence(self, rows: Mask) -> Any:
        kept = rows[self._rows]
        places = self._rows[kept], self._values[kept]
        return sparse.csr_array((np.ones(kept.sum(), np.int64), places), (len(rows), len(self._numbers)))


class Columns:
    def __init__(self) -> None:
        self._seen = 0
        # SQLite counts rows from 1, so row 0 stays empty, on no side.
        self.summaries: list[str] = [""]
        self.keywords = {name: Keywords() for name in KEYWORD_FIELDS}
        self.dates = {name: np.zeros(1, np.int32) for name in INDEXED_DATES}  # Ordinals; 0 is unknown.
        self.live: Mask = np.zeros(1, np.bool_)
        self._sides = {side: np.zeros(1, np.bool_) for side in SIDES}

    def __len__(self) -> int:
        return len(self.summaries)

    def catch_up(self, sql: sqlite3.Connection) -> None:
        for seen, *page in pages_since(sql, "entries", "side, tombstone, card, fields", self._seen):
            self._update(*page)
            self._seen = seen

    def on(self, sides: Sequence[Side]) -> Mask:
        mask: Mask = np.logical_or.reduce([self._sides[side] for side in sides])
        return mask

    def between(self, field: str, first: date | None, last: date | None) -> Mask:
        days = self.dates[field]
        return (days >= (first or date.min).toordinal()) & (days <= (last or date.max).toordinal())

    def _update(
        self,
        rows: Rows,
        sides: Sequence[Side],
        tombstones: Sequence[int],
        summaries: Sequence[str],
        packed_fields: Sequence[bytes],
    ) -> None:
        length = max(len(self), int(rows.max()) + 1)
        if any(row < len(self) and self.summaries[row] for row in rows.tolist()):
            changed = np.zeros(length, np.bool_)
            changed[rows] = True
            for keywords in self.keywords.values():
                keywords.drop(changed)
        self.summaries += [""] * (length - len(self))
        for row, summary in zip(rows.tolist(), summaries, strict=True):
            self.summaries[row] = summary
        self.live = grown(self.live, length)
        self.live[rows] = np.logical_not(tombstones)
        for side in SIDES:
            self._sides[side] = grown(self._sides[side], length)
            self._sides[side][rows] = [found == side for found in sides]
        fields = list(map(orjson.loads, packed_fields))
        for name in INDEXED_DATES:
            self.dates[name] = grown(self.dates[name], length)
            self.dates[name][rows] = [values.get(name, 0) for values in fields]
        for name, keywords in self.keywords.items():
            keywords.add(rows, [values.get(name, ()) for values in fields])
