"""What a filing's neighbours say of each symbol, at every level."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from models.classifiers.ensemble.symbols import UNKNOWN
from models.classifiers.examples import Labels, Sample, SymbolPath

# A sharp and a soft temperature for the votes: in cosine, and in shares of the best BM25 score.
_TEMPERATURES = np.array([[0.025, 0.08], [0.08, 0.25]])
_MOST_CODES = 12


@lru_cache(maxsize=50_000)
def _shares_as_right(labels: Labels) -> dict[SymbolPath, float]:
    """Each of a patent's symbols at each level, with its share of being the patent's right answer."""
    shares: dict[SymbolPath, float] = {}
    paths = labels.paths[:_MOST_CODES]
    for rank, path in enumerate(paths):
        share = float(rank == 0) if labels.main_known else 1 / len(paths)
        for length in range(1, len(path) + 1):
            shares[path[:length]] = min(shares.get(path[:length], 0) + share, 1)
    return shares


class NeighbourVotes:
    """`votes` and `nearest` have a row for each symbol that a neighbour has, and a last one of zeros."""

    def __init__(self, sample: Sample) -> None:
        neighbours = [*sample.by_vector, *sample.by_words]
        self._rows: dict[SymbolPath, int] = {}
        rows: list[int] = []
        columns: list[int] = []
        shares: list[float] = []
        for column, neighbour in enumerate(neighbours):
            own = _shares_as_right(neighbour.labels)
            rows += [self._rows.setdefault(path, len(self._rows)) for path in own]
            columns += [column] * len(own)
            shares += own.values()
        right, listed = np.zeros((2, len(self._rows) + 1, len(neighbours)))
        right[rows, columns], listed[rows, columns] = shares, 1

        gaps = np.full((len(neighbours), 2), np.inf)
        scores = np.array([neighbour.score for neighbour in neighbours])
        split = len(sample.by_vector)
        gaps[:split, 0] = scores[:split].max(initial=-1) - scores[:split]
        gaps[split:, 1] = 1 - scores[split:] / scores[split:].max(initial=1e-9)
        closeness = np.exp(-gaps[:, :, None] / _TEMPERATURES).reshape(-1, _TEMPERATURES.size)
        weights = closeness / closeness.sum(0).clip(min=1e-9)
        # Four votes for it as the right symbol, and two for it as one of those listed.
        self.votes = np.hstack([right @ weights, listed @ weights[:, 1::2]])
        # How close the nearest neighbour that lists it is, by vector and by words.
        self.nearest = np.column_stack([(listed * soft).max(1, initial=0) for soft in closeness.T[1::2]])
        paths = list(self._rows)
        self._most_voted_first = [paths[row] for row in np.argsort(-self.votes[:-1].sum(1), kind="stable")]

    def rows(self, paths: Sequence[SymbolPath], depth: int) -> list[int]:
        """The row of each path's symbol at that level."""
        return [self._rows.get(path[: depth + 1], UNKNOWN) for path in paths]

    def most_voted(self, depth: int, under: SymbolPath = ()) -> list[SymbolPath]:
        at_level = (path for path in self._most_voted_first if len(path) == depth + 1)
        return [path for path in at_level if path[: len(under)] == under]
