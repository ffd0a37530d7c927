"""The simplest method: the nearest patents vote with their codes. It needs no training."""

import math
from collections import defaultdict
from collections.abc import Sequence

from models.classifiers.examples import Lineage, Neighbour, Sample
from models.classifiers.interface import Prediction, Reach, Stored

TEMPERATURE = 0.03
# The share of belief kept back for symbols that no neighbour has.
_DOUBT = 0.1


def votes_of(neighbours: Sequence[Neighbour], temperature: float) -> dict[Lineage, float]:
    """One unit of belief, most of it to the nearest. The neighbours come best first."""
    weights = [math.exp((neighbour.score - neighbours[0].score) / temperature) for neighbour in neighbours]
    total = sum(weights)
    votes: dict[Lineage, float] = defaultdict(float)
    for (labels, _), weight in zip(neighbours, weights, strict=True):
        right = labels.lineages[:1] if labels.main_known else labels.lineages
        for lineage in right:
            votes[lineage] += weight / total / len(right)
    return votes


class Vote:
    reach = Reach(by_vector=20)

    def predict(self, samples: Sequence[Sample]) -> list[Prediction]:
        votes = [votes_of(sample.by_vector, TEMPERATURE) for sample in samples]
        return [
            Prediction({lineage: share * (1 - _DOUBT) for lineage, share in vote.items()}) for vote in votes
        ]

    def stored(self) -> Stored:
        return Stored({}, {})
