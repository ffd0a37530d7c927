"""How good a set of classifications is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.metrics import f1_score

from models.classifiers.calibration import lowest_safe_confidence
from models.classifiers.examples import SUBCLASS, Labels
from schemas.result import Classification, Suggestion

BINS = 10


class Bin(NamedTuple):
    confidence: float
    accuracy: float
    records: int


class LevelScore(NamedTuple):
    records: int
    top1: float
    top3: float
    top5: float
    macro_f1: float
    calibration_error: float


class Routing(NamedTuple):
    """Of the first subclass."""

    share_at_95: float  # With the best cut for these very records.
    share_routed: float  # With the classifier's own threshold.
    precision_routed: float | None


class Outcomes(NamedTuple):
    """One level's suggestions beside the right answers, for the records that have any."""

    suggested: list[list[Suggestion]]
    right: list[list[str]]

    @classmethod
    def of(cls, results: Sequence[Classification], labels: Sequence[Labels], depth: int) -> "Outcomes":
        pairs = [
            (
                (result.section, result.class_, result.subclass, result.main_group, result.subgroup)[depth],
                right,
            )
            for result, one in zip(results, labels, strict=True)
            if (right := one.right(depth))
        ]
        return cls([suggested for suggested, _ in pairs], [right for _, right in pairs])

    def correct(self, within: int = 1) -> list[bool]:
        return [
            any(one.symbol in right for one in found[:within]) for found, right in zip(*self, strict=True)
        ]

    def confidences(self) -> list[float]:
        return [found[0].confidence if found else 0.0 for found in self.suggested]

    def reliability(self) -> list[Bin]:
        """The first suggestions in equal steps of confidence, less the empty steps."""
        confidences, correct = np.array(self.confidences()), np.array(self.correct())
        steps = np.minimum((confidences * BINS).astype(int), BINS - 1)
        return [
            Bin(float(confidences[inside].mean()), float(correct[inside].mean()), int(inside.sum()))
            for inside in (steps == step for step in np.unique(steps))
        ]

    def score(self) -> LevelScore:
        firsts = [found[0].symbol if found else "" for found in self.suggested]
        # Of several right answers, a record counts for the one that was found, else for its first.
        truths = [
            first if first in right else right[0] for first, right in zip(firsts, self.right, strict=True)
        ]
        macro_f1 = f1_score(truths, firsts, labels=sorted(set(truths)), average="macro", zero_division=0)
        error = sum(abs(one.confidence - one.accuracy) * one.records for one in self.reliability()) / len(
            truths
        )
        top1, top3, top5 = (float(np.mean(self.correct(within))) for within in (1, 3, 5))
        return LevelScore(len(truths), top1, top3, top5, float(macro_f1), error)


def score_routing(results: Sequence[Classification], labels: Sequence[Labels]) -> Routing:
    outcomes = Outcomes.of(results, labels, SUBCLASS)
    confidences, correct = outcomes.confidences(), outcomes.correct()
    cut = lowest_safe_confidence(confidences, correct)
    routed = [right for result, right in zip(results, correct, strict=True) if result.routing == "automatic"]
    return Routing(
        0.0 if cut is None else float(np.mean(np.array(confidences) >= cut)),
        len(routed) / len(results),
        float(np.mean(routed)) if routed else None,
    )


def score_secondary(results: Sequence[Classification], labels: Sequence[Labels]) -> tuple[float, float]:
    """Precision and recall, against the listed main groups other than the one suggested first."""
    found = offered = wanted = 0
    for result, one in zip(results, labels, strict=True):
        others = set(one.listed(SUBCLASS + 1)) - {first.symbol for first in result.main_group[:1]}
        found += sum(suggestion.symbol in others for suggestion in result.secondary)
        offered, wanted = offered + len(result.secondary), wanted + len(others)
    return found / max(offered, 1), found / max(wanted, 1)
