"""Fits each level's confidence, and the routing threshold, on held-out examples."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from models.classifiers.examples import SUBCLASS, SUBGROUP, Example, balanced_weights
from models.classifiers.interface import Prediction
from models.classifiers.suggestions import UNCHANGED, Calibration, best_path, log_odds

ROUTING_PRECISION = 0.95
FEWEST_TO_CALIBRATE = 50
# Routing must reach its precision with one standard error to spare.
_STANDARD_ERRORS = 1.0


class _Outcome(NamedTuple):
    """Of one example's first suggestion at one level."""

    probability: float
    correct: bool
    weight: float


def lowest_safe_confidence(
    confidences: ArrayLike,
    correct: ArrayLike,
    weights: ArrayLike = 1.0,
    *,
    standard_errors: float = 0.0,
) -> float | None:
    """The lowest cut above which `ROUTING_PRECISION` holds, by the lower end of Wilson's interval."""
    order = np.argsort(-np.asarray(confidences), kind="stable")
    ranked, weights = np.asarray(confidences)[order], np.broadcast_to(weights, order.shape)[order]
    precision = np.cumsum(np.asarray(correct)[order] * weights) / np.cumsum(weights)
    count = np.cumsum(weights) ** 2 / np.cumsum(weights**2)  # The effective sample size.
    z = standard_errors
    spread = z * np.sqrt((precision * (1 - precision)).clip(min=0) / count + z**2 / (4 * count**2))
    bound = (precision + z**2 / (2 * count) - spread) / (1 + z**2 / count)
    # A cut cannot fall between equal confidences.
    safe = ranked[(bound >= ROUTING_PRECISION) & (np.diff(ranked, append=-1) < 0)]
    return float(safe[-1]) if len(safe) else None


def calibrate(examples: Sequence[Example], trials: Sequence[Sequence[Prediction]]) -> dict[str, Calibration]:
    """By language. A trial predicts all the examples, with one state of the index."""
    never_routed = _mostly_successors(examples)
    calibrations = {}
    for language in sorted({example.sample.language for example in examples}):
        rows = [
            row
            for row, (sample, labels) in enumerate(examples)
            if sample.language == language and labels.current
        ]
        if len(rows) < FEWEST_TO_CALIBRATE:
            continue
        outcomes = [
            _outcomes([examples[row] for row in rows], [trial[row] for row in rows]) for trial in trials
        ]
        curves = [
            _fit_curve([outcome for levels in outcomes for outcome in levels[depth]])
            for depth in range(SUBGROUP + 1)
        ]
        cuts = [_fit_threshold(levels[SUBCLASS], Calibration(curves)) for levels in outcomes]
        if not all(examples[row].labels.main_known for row in rows):
            # Where any listed symbol is right, precision depends on how many symbols a source lists, and the
            # fitted cut does not carry over to other sources. Each filing must then be sure enough by itself.
            cuts.append(ROUTING_PRECISION)
        threshold = None if None in cuts else max(cut or 0.0 for cut in cuts)
        calibrations[str(language)] = Calibration(curves, threshold, never_routed)
    return calibrations


def _mostly_successors(examples: Sequence[Example]) -> list[str]:
    """The subclasses most of whose examples carry a retired symbol, so that no office has confirmed them."""
    excess: Counter[str] = Counter()
    for _, labels in examples:
        for subclass in labels.right(SUBCLASS):
            excess[subclass] += -1 if labels.current else 1
    return sorted(+excess)


def _outcomes(examples: Sequence[Example], predictions: Sequence[Prediction]) -> list[list[_Outcome]]:
    """For each level. Their weights go by the suggested subclass, so no field's accuracy is changed."""
    all_levels = [prediction.levels() for prediction in predictions]
    paths = [best_path(levels) for levels in all_levels]
    weights = balanced_weights([path[SUBCLASS] if path else "" for path in paths])
    outcomes: list[list[_Outcome]] = [[] for _ in range(SUBGROUP + 1)]
    for example, levels, path, weight in zip(examples, all_levels, paths, weights, strict=True):
        for depth, symbol in enumerate(path):
            if right := example.labels.right(depth):
                outcomes[depth].append(_Outcome(levels[depth][path[: depth + 1]], symbol in right, weight))
    return outcomes


def _fit_curve(outcomes: Sequence[_Outcome]) -> Sequence[float]:
    """Platt scaling."""
    from sklearn.linear_model import LogisticRegression

    if len({outcome.correct for outcome in outcomes}) < 2:
        return UNCHANGED
    probabilities, correct, weights = zip(*outcomes, strict=True)
    fitted = LogisticRegression().fit([[log_odds(one)] for one in probabilities], correct, np.array(weights))
    # A flat or falling curve would turn the lists upside down.
    return max(float(fitted.coef_[0, 0]), 0.01), float(fitted.intercept_[0])


def _fit_threshold(outcomes: Sequence[_Outcome], calibration: Calibration) -> float | None:
    if not outcomes:
        return None
    probabilities, correct, weights = zip(*outcomes, strict=True)
    confidences = [round(calibration.confidence(SUBCLASS, one), 4) for one in probabilities]
    return lowest_safe_confidence(confidences, correct, weights, standard_errors=_STANDARD_ERRORS)
