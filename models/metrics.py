"""How good a ranked list is. `relevant` marks the ranks that hold one of the `wanted` documents."""

import math
from collections.abc import Sequence


def ndcg(relevant: Sequence[bool], wanted: int, depth: int = 10) -> float:
    gains = [1 / math.log2(place + 2) for place in range(depth)]
    return sum(gain for gain, found in zip(gains, relevant, strict=False) if found) / sum(gains[:wanted])


def recall(relevant: Sequence[bool], wanted: int, depth: int) -> float:
    return sum(relevant[:depth]) / wanted
