"""The one interface behind which every method stands."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from torch import Tensor

from models.classifiers.examples import MAIN_GROUP, Lineage, Sample


@dataclass(frozen=True)
class Prediction:
    # Shares of one unit of belief in the main symbol. A short lineage's share belongs to no child of it.
    beliefs: Mapping[Lineage, float]
    # The chance that a main group is listed at all, main or not, where the method can tell.
    listed: Mapping[Lineage, float] = field(default_factory=dict)

    def levels(self) -> list[dict[Lineage, float]]:
        """The belief in each symbol of each level: its own, and all its descendants'."""
        levels: list[dict[Lineage, float]] = [defaultdict(float) for _ in range(MAIN_GROUP + 1)]
        for lineage, belief in self.beliefs.items():
            for depth in range(len(lineage)):
                levels[depth][lineage[: depth + 1]] += belief
        return levels


class Reach(NamedTuple):
    """How many of the nearest published patents a method wants with each sample."""

    by_vector: int = 0
    by_words: int = 0


class Stored(NamedTuple):
    tensors: dict[str, Tensor]
    facts: dict[str, Any]  # JSON values.


class Method(Protocol):
    @property
    def reach(self) -> Reach: ...

    def predict(self, samples: Sequence[Sample]) -> list[Prediction]: ...

    def stored(self) -> Stored:
        """What the `restore` function of the method's module needs to bring it back."""
