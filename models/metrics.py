"""How good a ranked list is. `right` says of each place whether it holds one of the `wanted` answers."""

import math
from collections.abc import Sequence


def ndcg(right: Sequence[bool], wanted: int, depth: int = 10) -> float:
    gains = [1 / math.log2(place + 2) for place in range(depth)]
    return sum(gain for gain, found in zip(gains, right, strict=False) if found) / sum(gains[:wanted])


def recall(right: Sequence[bool], wanted: int, depth: int) -> float:
    return sum(right[:depth]) / wanted
