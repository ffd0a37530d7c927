"""The geometry of the effect map and the heat map."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from schemas.effects import Cluster
from schemas.text.normalise import Language

WIDTH, HEIGHT = 1000, 660
MAX_BUBBLES = 60
MAX_ROWS, MAX_COLUMNS = 30, 26

_MIN_RADIUS, _MAX_RADIUS = 14, 68
_LABEL_HEIGHT, _GAP = 20, 8
_SHADES = 5


@dataclass(frozen=True)
class Bubble:
    id: str
    count: int
    x: float
    y: float
    radius: float


def lay_out(clusters: Sequence[Cluster], counts: Mapping[str, int], language: Language) -> list[Bubble]:
    """A circle for each cluster, as near its place on the map as it can be with no label covered."""
    clusters = sorted(clusters, key=lambda cluster: -counts[cluster.id])[:MAX_BUBBLES]
    if not clusters:
        return []
    sizes = np.array([counts[cluster.id] for cluster in clusters], dtype=float)
    # A fifth of the map for the circles leaves room for their labels.
    scale = min(_MAX_RADIUS / math.sqrt(sizes.max()), math.sqrt(WIDTH * HEIGHT / 5 / math.pi / sizes.sum()))
    radii = np.maximum(_MIN_RADIUS, scale * np.sqrt(sizes))
    labels = np.array([_text_width(getattr(cluster.label, language)) for cluster in clusters])
    half_sizes = np.stack([np.maximum(radii, labels / 2), radii + _LABEL_HEIGHT / 2], axis=1) + _GAP / 2
    room = np.array([WIDTH, HEIGHT]) - 2 * half_sizes
    # Each bubble, the largest first, takes the free spot nearest to its cluster's place.
    grid = np.stack(np.meshgrid(np.linspace(0, 1, 81), np.linspace(0, 1, 55)), axis=-1).reshape(-1, 2)
    centres = np.zeros_like(half_sizes)
    for number, cluster in enumerate(clusters):
        spots = half_sizes[number] + grid * room[number]
        covered = np.zeros(len(spots))
        for centre, half_size in zip(centres[:number], half_sizes[:number], strict=True):
            overlap = np.maximum(0, half_size + half_sizes[number] - np.abs(spots - centre))
            covered += overlap[:, 0] * overlap[:, 1]
        distance = np.hypot(*((grid - (cluster.x, cluster.y)) * room[number]).T)
        centres[number] = spots[np.argmin(distance + WIDTH * covered)]
    return [
        Bubble(cluster.id, counts[cluster.id], float(x), float(y) - _LABEL_HEIGHT / 2, float(radius))
        for cluster, (x, y), radius in zip(clusters, centres, radii, strict=True)
    ]


def _text_width(text: str) -> float:
    return min(WIDTH / 3, sum(6.8 if character.isascii() else 13 for character in text))


class HeatMap:
    """The largest rows and columns of a matrix of counts."""

    def __init__(self, counts: Mapping[tuple[str, str], int]) -> None:
        rows, columns = Counter[str](), Counter[str]()
        for (row, column), count in counts.items():
            rows[row] += count
            columns[column] += count
        self.counts = counts
        self.rows = sorted(row for row, _ in rows.most_common(MAX_ROWS))
        self.columns = [column for column, _ in columns.most_common(MAX_COLUMNS)]
        self.is_cut = len(rows) > MAX_ROWS or len(columns) > MAX_COLUMNS
        self._largest = max(counts.values(), default=1)

    def shade(self, count: int) -> int:
        """1 to 5, by square root, so that one huge cell does not wash out the rest."""
        return math.ceil(_SHADES * math.sqrt(count / self._largest))
