"""The whole symbols that training met, each with its place in the profiles' arrays, and their trees."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.classifiers.checkpoints import Arrays
from models.classifiers.ensemble.symbols import UNKNOWN
from models.classifiers.examples import MAIN_GROUP, Floats
from schemas.patents import scheme


class Tree(NamedTuple):
    """A main group and its subgroups in the current scheme. The main group comes first."""

    names: tuple[str, ...]
    places: NDArray[np.int64]
    above: Floats  # A one at [row, column] if the column's symbol is an ancestor of the row's.


class Subgroups:
    """The names are sorted, so those of one main group, and of one subclass, stand together."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = sorted(names)
        self.places = {name: place for place, name in enumerate(self.names)}
        self._spans: dict[str, slice] = {}
        self._trees: dict[str, Tree] = {}
        start = 0
        for stem, members in groupby(self.names, lambda name: name.partition("/")[0]):
            end = start + len(list(members))
            self._spans[f"{stem}/00"] = slice(start, end)
            self._spans[stem[:4]] = slice(self._spans.get(stem[:4], slice(start, end)).start, end)
            start = end

    def span(self, symbol: str) -> slice:
        """The places of all that a subclass or a main group holds."""
        return self._spans.get(symbol, slice(UNKNOWN, None))

    def tree(self, main_group: str) -> Tree:
        if main_group not in self._trees:
            names = scheme.groups_of(main_group)
            rows = {name: row for row, name in enumerate(names)}
            above = np.zeros((len(names), len(names)), np.float32)
            for name, row in rows.items():
                above[row, [rows[ancestor] for ancestor in scheme.ancestors(name)[MAIN_GROUP:]]] = 1
            places = np.array([self.places.get(name, UNKNOWN) for name in names])
            self._trees[main_group] = Tree(names, places, above)
        return self._trees[main_group]

    def to_arrays(self) -> Arrays:
        return {"names": np.frombuffer(" ".join(self.names).encode(), np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Subgroups":
        return cls(arrays["names"].tobytes().decode().split())
