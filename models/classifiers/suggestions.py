"""From a method's probabilities to consistent lists of symbols with calibrated confidence."""

import heapq
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from models.classifiers.examples import MAIN_GROUP, SUBCLASS, SUBGROUP, SymbolPath
from models.classifiers.interface import Prediction
from schemas.result import Classification, Suggestion

LEVEL_NAMES = ("section", "class", "subclass", "main_group", "subgroup")
SHOWN = (3, 3, 5, 5, 5)
MOST_SECONDARY, LEAST_SECONDARY = 5, 0.3
_LEVEL_WORTH = {SUBCLASS: 1.0, MAIN_GROUP: 0.3, SUBGROUP: 1.0}
UNCHANGED = (1.0, 0.0)

Level = Mapping[SymbolPath, float]


class Calibration(NamedTuple):
    """For one language. With nothing fitted, probabilities are unchanged and every filing goes to review."""

    curves: Sequence[Sequence[float]] = ()  # For each level, the slope and the offset on log odds.
    threshold: float | None = None  # The least subclass confidence that is safe to route.
    never_routed: Sequence[str] = ()  # Subclasses known mostly as the successors of retired symbols.

    def confidence(self, depth: int, probability: float) -> float:
        slope, offset = self.curves[depth] if depth < len(self.curves) else UNCHANGED
        return 0.5 + 0.5 * math.tanh((slope * log_odds(probability) + offset) / 2)

    def is_safe(self, subclass: Suggestion) -> bool:
        if self.threshold is None or subclass.symbol in self.never_routed:
            return False
        return subclass.confidence >= self.threshold


def log_odds(probability: float) -> float:
    return math.log((probability + 1e-5) / (max(1 - probability, 0) + 1e-5))


def best_path(levels: Sequence[Level]) -> SymbolPath:
    """The first symbol of each level: the branch with the most probability from its subclass down."""

    def worth(path: SymbolPath) -> float:
        depths = range(SUBCLASS, len(path))
        return sum(_LEVEL_WORTH[depth] * levels[depth][path[: depth + 1]] for depth in depths)

    # Paths that go deeper come first, so that one of them wins a tie.
    return max((path for level in reversed(levels[SUBCLASS:]) for path in level), key=worth, default=())


def suggest(prediction: Prediction, calibration: Calibration) -> Classification:
    """The first symbols are one branch, and every symbol has its parent listed, and at least as sure."""
    levels = prediction.levels()
    first = best_path(levels)
    shown = [
        heapq.nlargest(size, level, key=level.__getitem__) for size, level in zip(SHOWN, levels, strict=True)
    ]
    if len(first) > SUBGROUP and first not in shown[SUBGROUP]:
        shown[SUBGROUP].pop()
    wanted = [first, *(path for level in shown for path in level)]
    confidences: dict[SymbolPath, float] = {(): 1.0}
    lists = []
    for depth, level in enumerate(levels):
        paths = list(dict.fromkeys(path[: depth + 1] for path in wanted if depth < len(path)))
        ceiling = 1.0
        for path in paths:
            confidence = calibration.confidence(depth, level[path])
            confidences[path] = min(confidence, confidences[path[:-1]], ceiling)
            ceiling = confidences[paths[0]]
        paths[1:] = sorted(paths[1:], key=lambda path: (-confidences[path], -level[path]))
        lists.append([_suggestion(path, confidences[path]) for path in paths])

    # A method that knows only the main symbol offers its runners-up.
    listed = prediction.listed or {group: confidences[group] for group in shown[MAIN_GROUP]}
    others = [
        group for group, chance in listed.items() if chance >= LEAST_SECONDARY and group != first[:SUBGROUP]
    ]
    secondary = heapq.nlargest(MOST_SECONDARY, others, key=listed.__getitem__)
    return Classification.model_validate(
        dict(zip(LEVEL_NAMES, lists, strict=True))
        | {
            "secondary": [_suggestion(group, listed[group]) for group in secondary],
            "routing": "automatic" if any(map(calibration.is_safe, lists[SUBCLASS][:1])) else "review",
        }
    )


def _suggestion(path: SymbolPath, confidence: float) -> Suggestion:
    return Suggestion(symbol=path[-1], confidence=round(confidence, 4))
