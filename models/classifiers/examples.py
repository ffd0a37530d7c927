"""What a classifier reads, and what it learns from."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from schemas.patents.ipc import is_ipc, symbol_path
from schemas.text.normalise import Language

Floats = NDArray[np.float32]
# A symbol and its ancestors, top first: ("G", "G01", "G01N", "G01N33/00").
SymbolPath = tuple[str, ...]
SECTION, CLASS, SUBCLASS, MAIN_GROUP = range(4)


class Labels(NamedTuple):
    """A record's labels. Where the main one is known it comes first; otherwise any of them is right."""

    paths: tuple[SymbolPath, ...]
    main_known: bool = True

    def listed(self, depth: int) -> list[str]:
        return list(dict.fromkeys(path[depth] for path in self.paths if depth < len(path)))

    def right(self, depth: int) -> list[str]:
        """The answers that count as correct at a level. None do if the record's code stops above it."""
        if self.main_known:
            return list(self.paths[0][depth : depth + 1])
        return self.listed(depth)

    def shares(self, depth: int, secondary: float) -> dict[str, float]:
        """One unit spread over the level's symbols, with a secondary one worth `secondary` of a main one."""
        right = self.right(depth)
        worth = {symbol: 1.0 if symbol in right else secondary for symbol in self.listed(depth)}
        total = sum(worth.values())
        return {symbol: value / total for symbol, value in worth.items()}


@lru_cache(maxsize=100_000)
def _ipc_path(code: str) -> SymbolPath:
    path = tuple(symbol for symbol in symbol_path(code) if is_ipc(symbol))
    return path if len(path) > SUBCLASS else ()


def ipc_labels(codes: Iterable[str], language: Language) -> Labels | None:
    """None without a code that reaches a subclass.

    Chinese publications list the main symbol first. Most sources of the others sort theirs, or mix them.
    """
    paths = tuple(dict.fromkeys(filter(None, map(_ipc_path, codes))))
    return Labels(paths, main_known=language == "zh") if paths else None


def plain_labels(names: Sequence[str]) -> Labels:
    """Labels outside any hierarchy. Each is its own section, class and subclass, so all methods apply."""
    return Labels(tuple((name,) * (SUBCLASS + 1) for name in names), main_known=len(names) == 1)


class Neighbour(NamedTuple):
    labels: Labels
    score: float


class Sample(NamedTuple):
    """A filing as classifiers see it. Its own codes, id, applicant and source have no place here."""

    texts: tuple[str, str, str]  # Title, abstract and first claim.
    terms: tuple[str, str, str]  # The same views as the index holds them.
    language: Language
    vector: Floats | None = None
    by_vector: Sequence[Neighbour] = ()
    by_words: Sequence[Neighbour] = ()


class Example(NamedTuple):
    sample: Sample
    labels: Labels
