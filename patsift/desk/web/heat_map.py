"""Which rows and columns of a table of counts are shown, and how dark each cell is."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from patsift.desk.landscape import in_scheme_order
from schemas.patents import scheme

MAX_ROWS, MAX_COLUMNS = 30, 26
MAX_YEARS = 80

_SHADES = 5
_STEPS_TO_A_MAIN_GROUP = 3


class HeatMap:
    """The largest rows, and the given columns or else the largest."""

    def __init__(self, counts: Mapping[tuple[str, str], int], columns: Sequence[str] | None = None) -> None:
        row_sums, column_sums = Counter[str](), Counter[str]()
        # In this order, a group wins a tie against its own child.
        for (row, column), count in sorted(counts.items()):
            row_sums[row] += count
            column_sums[column] += count
        self.counts = counts
        self.rows = [row for row, _ in row_sums.most_common(MAX_ROWS)]
        self.columns = columns or [column for column, _ in column_sums.most_common(MAX_COLUMNS)]
        self.is_cut = len(row_sums) > MAX_ROWS or not column_sums.keys() <= set(self.columns)
        self._largest = max(counts.values(), default=1)

    @classmethod
    def of_symbols(cls, counts: Mapping[tuple[str, str], int], columns: Sequence[str] | None = None) -> Self:
        heat = cls(counts, columns)
        heat.rows.sort(key=in_scheme_order)
        return heat

    def shade(self, count: int) -> int:
        """1 to 5, by square root, so that one huge cell does not wash out the rest."""
        return math.ceil(_SHADES * math.sqrt(count / self._largest))

    @staticmethod
    def dots(symbol: str) -> int:
        """How far below its main group a subgroup stands, which the scheme shows by dots."""
        return max(0, len(scheme.ancestors(symbol)) - _STEPS_TO_A_MAIN_GROUP)


def year_columns(years: Iterable[str]) -> list[str]:
    """The last `MAX_YEARS`, without a gap."""
    numbers = [int(year) for year in years]
    if not numbers:
        return []
    return [str(year) for year in range(min(numbers), max(numbers) + 1)[-MAX_YEARS:]]
