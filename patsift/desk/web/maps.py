"""The geometry of an effect map. It is laid out for several widths, so that its labels never shrink."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# The stylesheet shows the widest that fits.
WIDTHS = {"wide": 880, "medium": 580, "slim": 300}
MAX_BUBBLES = 60

_MIN_RADIUS, _MAX_RADIUS = 14, 60
_LABEL_HEIGHT, _GAP = 20, 8
_MAX_LABEL_WIDTH = 200
_MIN_HEIGHT = 220
# Bubbles with their labels take this much of a map, which leaves each a free spot near its place.
_FILLED_SHARE = 0.45
_GRID_STEP = 12


class Place(NamedTuple):
    """An effect to draw. `x` and `y` lie in 0..1."""

    id: str
    label: str
    patents: int
    x: float
    y: float


class Bubble(NamedTuple):
    place: Place
    caption: str
    x: float
    y: float
    radius: float


class Drawing(NamedTuple):
    width: int
    height: int
    bubbles: list[Bubble]


def for_each_width(places: Sequence[Place]) -> dict[str, Drawing]:
    return {name: lay_out(places, width) for name, width in WIDTHS.items()} if places else {}


def lay_out(places: Sequence[Place], width: int) -> Drawing:
    """A circle for each effect, as near its place on the map as it can be with no label covered."""
    places = sorted(places, key=lambda place: -place.patents)[:MAX_BUBBLES]
    sizes = np.array([place.patents for place in places], dtype=float)
    largest = min(_MAX_RADIUS, width / 10, _MIN_RADIUS * math.sqrt(sizes.max()))
    radii = np.maximum(_MIN_RADIUS, largest * np.sqrt(sizes / sizes.max()))
    captions = [_shortened(place.label, min(_MAX_LABEL_WIDTH, width / 2 - _GAP)) for place in places]
    labels = np.array([_text_width(caption) for caption in captions])
    half_sizes = np.stack([np.maximum(radii, labels / 2), radii + _LABEL_HEIGHT / 2], axis=1) + _GAP / 2
    height = max(_MIN_HEIGHT, math.ceil(4 * half_sizes.prod(axis=1).sum() / _FILLED_SHARE / width))
    while (centres := _centres(places, half_sizes, width, height)) is None:
        height = math.ceil(1.2 * height)
    bubbles = [
        Bubble(place, caption, float(x), float(y) - _LABEL_HEIGHT / 2, float(radius))
        for place, caption, (x, y), radius in zip(places, captions, centres, radii, strict=True)
    ]
    return Drawing(width, height, bubbles)


def _centres(places: Sequence[Place], half_sizes: np.ndarray, width: int, height: int) -> np.ndarray | None:
    """Each bubble, the largest first, takes the free spot nearest to its place. None if one finds none."""
    steps = (np.linspace(0, 1, length // _GRID_STEP) for length in (width, height))
    grid = np.stack(np.meshgrid(*steps), axis=-1).reshape(-1, 2)
    centres = np.zeros_like(half_sizes)
    for number, (place, half_size) in enumerate(zip(places, half_sizes, strict=True)):
        room = np.array([width, height]) - 2 * half_size
        spots = half_size + grid * room
        for centre, (across, down) in zip(centres[:number], half_sizes[:number] + half_size, strict=True):
            spots = spots[(abs(spots[:, 0] - centre[0]) >= across) | (abs(spots[:, 1] - centre[1]) >= down)]
        if not len(spots):
            return None
        wanted = half_size + room * (place.x, place.y)
        centres[number] = spots[np.argmin(np.hypot(*(spots - wanted).T))]
    return centres


def _shortened(label: str, width: float) -> str:
    if _text_width(label) <= width:
        return label
    while _text_width(f"{label}…") > width:
        label = label[:-1]
    return f"{label.rstrip()}…"


def _text_width(text: str) -> float:
    return sum(6.8 if character.isascii() else 13 for character in text)
