"""From a method's probabilities to consistent lists of symbols with calibrated confidence."""

import heapq
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from models.classifiers.examples import MAIN_GROUP, SUBCLASS, Example, SymbolPath
from models.classifiers.interface import Prediction
from schemas.result import Classification, Suggestion

SHOWN = (3, 3, 5, 5)
MOST_SECONDARY, LEAST_SECONDARY = 5, 0.3
ROUTING_PRECISION = 0.95
FEWEST_TO_CALIBRATE = 50
# Routing must reach its precision with one standard error to spare.
_STANDARD_ERRORS = 1.0


class Calibration(NamedTuple):
    """For one language. With nothing fitted, probabilities are unchanged and every filing goes to review."""

    curves: Sequence[Sequence[float]] = ((1.0, 0.0),) * (MAIN_GROUP + 1)  # Slope and offset, on log odds.
    threshold: float | None = None  # The least subclass confidence that is safe to route.

    def confidence(self, depth: int, probability: float) -> float:
        slope, offset = self.curves[depth]
        return 0.5 + 0.5 * math.tanh((slope * _log_odds(probability) + offset) / 2)

    def is_safe(self, confidence: float) -> bool:
        # The fitted cut holds on average over the held-out mix of fields. New filings come in another mix,
        # so each must also reach the precision by itself.
        return self.threshold is not None and confidence >= max(self.threshold, ROUTING_PRECISION)


def _log_odds(probability: float) -> float:
    return math.log((probability + 1e-5) / (max(1 - probability, 0) + 1e-5))


def _best_path(levels: Sequence[Mapping[SymbolPath, float]]) -> SymbolPath:
    """The one branch that is right at the most levels, on average, and then its best main group."""
    branch = max(
        levels[SUBCLASS],
        key=lambda path: sum(levels[depth][path[: depth + 1]] for depth in range(SUBCLASS + 1)),
        default=(),
    )
    groups = levels[MAIN_GROUP]
    return max((group for group in groups if group[:-1] == branch), key=groups.__getitem__, default=branch)


def suggest(prediction: Prediction, calibration: Calibration) -> Classification:
    """The first symbols are one branch, and every symbol has its parent listed, and at least as sure."""
    levels = prediction.levels()
    best_path = _best_path(levels)
    shown = [
        heapq.nlargest(size, level, key=level.__getitem__) for size, level in zip(SHOWN, levels, strict=True)
    ]
    wanted = [best_path, *(path for level in shown for path in level)]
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

    safe = any(calibration.is_safe(first.confidence) for first in lists[SUBCLASS][:1])
    # A method that knows only the main symbol offers its runners-up.
    listed = prediction.listed or {group: confidences[group] for group in shown[MAIN_GROUP]}
    others = [group for group, chance in listed.items() if chance >= LEAST_SECONDARY and group != best_path]
    secondary = heapq.nlargest(MOST_SECONDARY, others, key=listed.__getitem__)
    return Classification.model_validate(
        dict(zip(("section", "class", "subclass", "main_group"), lists, strict=True))
        | {
            "secondary": [_suggestion(group, listed[group]) for group in secondary],
            "routing": "automatic" if safe else "review",
        }
    )


def _suggestion(path: SymbolPath, confidence: float) -> Suggestion:
    return Suggestion(symbol=path[-1], confidence=round(confidence, 4))


def lowest_safe_confidence(
    confidences: Sequence[float], correct: Sequence[bool], *, standard_errors: float = 0.0
) -> float | None:
    """The lowest cut above which `ROUTING_PRECISION` holds, by Wilson's bound with z = `standard_errors`."""
    order = np.argsort(-np.asarray(confidences), kind="stable")
    ranked, count = np.asarray(confidences)[order], np.arange(1, len(order) + 1)
    precision = np.cumsum(np.asarray(correct)[order]) / count
    spread = standard_errors * np.sqrt(
        precision * (1 - precision) / count + standard_errors**2 / (4 * count**2)
    )
    bound = (precision + standard_errors**2 / (2 * count) - spread) / (1 + standard_errors**2 / count)
    # A cut cannot fall between equal confidences.
    safe = ranked[(bound >= ROUTING_PRECISION) & (np.diff(ranked, append=-1) < 0)]
    return float(safe[-1]) if len(safe) else None


def calibrate(examples: Sequence[Example], trials: Sequence[Sequence[Prediction]]) -> dict[str, Calibration]:
    """Fit each language on held-out examples. A trial predicts them all, with one state of the index."""
    calibrations = {}
    for language in sorted({example.sample.language for example in examples}):
        rows = [row for row, example in enumerate(examples) if example.sample.language == language]
        if len(rows) < FEWEST_TO_CALIBRATE:
            continue
        pairs = [[(examples[row], trial[row]) for row in rows] for trial in trials]
        curves = _fit_curves([pair for trial in pairs for pair in trial])
        cuts = [_fit_threshold(trial, Calibration(curves)) for trial in pairs]
        threshold = None if None in cuts else max(cut or 0.0 for cut in cuts)
        calibrations[str(language)] = Calibration(curves, threshold)
    return calibrations


def _fit_curves(pairs: Sequence[tuple[Example, Prediction]]) -> list[list[float]]:
    """Platt scaling of each level's first suggestion."""
    from sklearn.linear_model import LogisticRegression

    points: list[list[tuple[float, bool]]] = [[] for _ in SHOWN]
    for example, prediction in pairs:
        levels = prediction.levels()
        best_path = _best_path(levels)
        for depth, symbol in enumerate(best_path):
            if right := example.labels.right(depth):
                points[depth].append((_log_odds(levels[depth][best_path[: depth + 1]]), symbol in right))
    curves = []
    for level in points:
        curves.append([1.0, 0.0])
        if len({correct for _, correct in level}) == 2:
            fitted = LogisticRegression().fit(
                [[odds] for odds, _ in level], [correct for _, correct in level]
            )
            # A flat or falling curve would turn the lists upside down.
            curves[-1] = [max(float(fitted.coef_[0, 0]), 0.01), float(fitted.intercept_[0])]
    return curves


def _fit_threshold(pairs: Sequence[tuple[Example, Prediction]], calibration: Calibration) -> float | None:
    confidences, correct = [], []
    for example, prediction in pairs:
        for first in suggest(prediction, calibration).subclass[:1]:
            confidences.append(first.confidence)
            correct.append(first.symbol in example.labels.right(SUBCLASS))
    return lowest_safe_confidence(confidences, correct, standard_errors=_STANDARD_ERRORS)
