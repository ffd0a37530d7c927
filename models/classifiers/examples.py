"""What a classifier reads, and what it learns from."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from schemas.patents import scheme
from schemas.patents.ipc import is_ipc, normalise_symbol, symbol_path
from schemas.text.normalise import Language

Floats = NDArray[np.float32]
# One symbol for each level, top first: ("G", "G01", "G01N", "G01N33/00", "G01N33/16"). It may stop early.
# The last level is the whole symbol, which may be the main group again.
SymbolPath = tuple[str, ...]
SECTION, CLASS, SUBCLASS, MAIN_GROUP, SUBGROUP = range(5)
_LARGEST_SHARE = 0.05
_SMALL_FIELD = 100  # A field with no more examples than this keeps its full weight.


class Labels(NamedTuple):
    """A record's labels. Where the main one is known it comes first; otherwise any of them is right."""

    paths: tuple[SymbolPath, ...]
    main_known: bool = True
    # False if only retired symbols were right, so that the right answers are learned successors.
    current: bool = True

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


def current_path(symbol: str) -> SymbolPath:
    """The path of a symbol's current form. It ends at the main group unless a whole symbol is known."""
    current = scheme.current_form(symbol) or ""
    path = symbol_path(current)
    is_whole = "/" in current and (current == symbol or not current.endswith("/00"))
    return (*path, current) if is_whole else path


@lru_cache(maxsize=100_000)
def _read_code(code: str) -> tuple[SymbolPath, bool]:
    """The code's current path, and whether the code is current or a CPC subdivision of a current one."""
    symbol = normalise_symbol(code) or ""
    if not is_ipc(symbol):
        symbol = symbol[:4]
    path = current_path(symbol)
    return path, bool(path) and path[-1] in (symbol, *scheme.ancestors(symbol)[MAIN_GROUP:])


def ipc_labels(codes: Iterable[str], language: Language) -> Labels | None:
    """In the current scheme: a retired code is read as its successor. None if no code reaches a subclass.

    Chinese publications list the main symbol first. Most sources of the others sort theirs, or mix them.
    """
    read = [(path, current) for path, current in map(_read_code, codes) if path]
    paths = tuple(dict.fromkeys(path for path, _ in read if len(path) > SUBCLASS))
    if not paths:
        return None
    main_known = language == "zh"
    return Labels(paths, main_known, any(current for _, current in (read[:1] if main_known else read)))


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
    description_terms: str = ""  # Of its opening paragraphs, joined by spaces.


class Example(NamedTuple):
    sample: Sample
    labels: Labels


def balanced_weights(fields: Sequence[str]) -> list[float]:
    """Weights that hold each field to about `_LARGEST_SHARE` of the examples.

    A back file is often rich in one field, and the next filings need not be.
    """
    sizes, most = Counter(fields), max(_LARGEST_SHARE * len(fields), _SMALL_FIELD)
    return [min(most / sizes[field], 1) for field in fields]
