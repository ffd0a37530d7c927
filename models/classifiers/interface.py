"""The interface that every classification method implements."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from torch import Tensor

from models.classifiers.examples import SUBGROUP, Sample, SymbolPath


@dataclass(frozen=True)
class Prediction:
    # For each path, the probability that it is the main symbol's. A short path's excludes its children's.
    probabilities: Mapping[SymbolPath, float]
    # The chance that a main group is listed at all, main or not, where the method can tell.
    listed: Mapping[SymbolPath, float] = field(default_factory=dict)

    def levels(self) -> list[dict[SymbolPath, float]]:
        """For each level, each symbol's probability: its own plus its descendants'."""
        levels: list[dict[SymbolPath, float]] = [defaultdict(float) for _ in range(SUBGROUP + 1)]
        for path, probability in self.probabilities.items():
            for depth in range(len(path)):
                levels[depth][path[: depth + 1]] += probability
        return levels


class NeighbourCounts(NamedTuple):
    """How many of the nearest published patents a method wants with each sample."""

    by_vector: int = 0
    by_words: int = 0


class ModelState(NamedTuple):
    tensors: dict[str, Tensor]
    facts: dict[str, Any]  # JSON values.


class Method(Protocol):
    @property
    def neighbour_counts(self) -> NeighbourCounts: ...

    def predict(self, samples: Sequence[Sample]) -> list[Prediction]: ...

    def stored(self) -> ModelState:
        """What the `restore` function of the method's module needs to bring it back."""
