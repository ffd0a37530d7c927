"""The simplest method: the nearest patents vote with their codes. It needs no training."""

import math
from collections import defaultdict
from collections.abc import Sequence

from models.classifiers.examples import Neighbour, Sample, SymbolPath
from models.classifiers.interface import ModelState, NeighbourCounts, Prediction

TEMPERATURE = 0.03
# The share of probability kept back for symbols that no neighbour has.
_UNSEEN_SHARE = 0.1


def votes_of(neighbours: Sequence[Neighbour], temperature: float) -> dict[SymbolPath, float]:
    """Shares that sum to one, with most weight on the nearest. The neighbours come best first."""
    weights = [math.exp((neighbour.score - neighbours[0].score) / temperature) for neighbour in neighbours]
    total = sum(weights)
    votes: dict[SymbolPath, float] = defaultdict(float)
    for (labels, _), weight in zip(neighbours, weights, strict=True):
        right = labels.paths[:1] if labels.main_known else labels.paths
        for path in right:
            votes[path] += weight / total / len(right)
    return votes


class Vote:
    neighbour_counts = NeighbourCounts(by_vector=20)

    def predict(self, samples: Sequence[Sample]) -> list[Prediction]:
        votes = [votes_of(sample.by_vector, TEMPERATURE) for sample in samples]
        return [
            Prediction({path: share * (1 - _UNSEEN_SHARE) for path, share in vote.items()}) for vote in votes
        ]

    def stored(self) -> ModelState:
        return ModelState({}, {})
