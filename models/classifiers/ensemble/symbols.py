"""The subclasses and main groups that training met, each with its place in the default's arrays."""

from collections import defaultdict
from collections.abc import Sequence
from typing import get_args

import numpy as np

from models.classifiers.examples import CLASS, MAIN_GROUP, SECTION, SUBCLASS, Example, Floats, SymbolPath
from schemas.text.normalise import Language

LANGUAGES: tuple[Language, ...] = get_args(Language)
UNKNOWN = -1  # Arrays over symbols end with one extra place, for every symbol that training never met.


class Symbols:
    """Subclasses come first and then main groups, both sorted, so a subclass's groups stand together."""

    def __init__(
        self, subclasses: Sequence[SymbolPath], groups: Sequence[str], uses: Floats | None = None
    ) -> None:
        self.subclasses, self.groups = subclasses, groups
        self.names = [*(path[-1] for path in subclasses), *groups]
        self.places = {name: place for place, name in enumerate(self.names)}
        # For each language and symbol: how many records had it as a right answer, and how many listed it.
        self.uses = np.zeros((len(LANGUAGES), len(self.names) + 1, 2), np.float32) if uses is None else uses
        families = defaultdict(list)
        for group in groups:
            families[subclass_of(group)].append(self.places[group])
        self.families = {name: np.array(places) for name, places in families.items()}
        self.ancestors = [
            np.unique([path[depth] for path in subclasses], return_inverse=True)[1]
            for depth in (SECTION, CLASS)
        ]


def subclass_of(group: str) -> str:
    return group[:4]


def symbols_of(examples: Sequence[Example], titles: Sequence[Example]) -> Symbols:
    """The scheme's titles bring symbols, but no uses."""
    paths = {path for example in (*examples, *titles) for path in example.labels.paths}
    symbols = Symbols(
        sorted({path[: SUBCLASS + 1] for path in paths}),
        sorted({path[MAIN_GROUP] for path in paths if len(path) > MAIN_GROUP}),
    )
    for sample, labels in examples:
        uses = symbols.uses[LANGUAGES.index(sample.language)]
        for depth in (SUBCLASS, MAIN_GROUP):
            for symbol, share in labels.shares(depth, 0.01).items():
                uses[symbols.places[symbol]] += (share, 1)
    return symbols
