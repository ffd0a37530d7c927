"""The current IPC: its symbols, their tree, and what replaced the retired ones. It holds no titles.

Every function takes a symbol as `normalise_symbol` spells it. docs/models/classifier.md says how the two
data files are made.
"""

from functools import cache, lru_cache
from importlib.resources import files

from schemas.patents.ipc import symbol_path

EDITION = "2026.01"


def is_current(symbol: str) -> bool:
    """Whether this edition has the section, class, subclass, main group or subgroup."""
    if "/" not in symbol:
        return symbol in _above_groups()
    return symbol in _parents(_main_group(symbol))


def is_retired(symbol: str) -> bool:
    """Whether the symbol is known from an earlier edition only. A mistyped or CPC symbol is not."""
    return symbol in _retired()


def successors(symbol: str) -> tuple[str, ...]:
    """The current symbols that most likely replaced a retired one, best first. Empty if none is known."""
    return tuple(_retired().get(symbol, "").split())


@lru_cache(maxsize=100_000)
def ancestors(symbol: str) -> tuple[str, ...]:
    """All that stands above a symbol, top first: section, class, subclass, main group, parent subgroups.

    A retired subgroup stands directly under its main group. A CPC subgroup that adds digits to a current
    one stands under that.
    """
    if "/" not in symbol or symbol.endswith("/00"):
        return symbol_path(symbol)[:-1]
    parent = _parents(_main_group(symbol)).get(symbol) or _extended_group(symbol)
    return (*ancestors(parent), parent)


def current_form(symbol: str) -> str | None:
    """The symbol if it is current, else its first successor, else the nearest current symbol above it."""
    if is_current(symbol):
        return symbol
    path = (*ancestors(symbol), symbol)
    if retired := next(filter(is_retired, reversed(path)), None):
        if replaced_by := successors(retired):
            return replaced_by[0]
        # A retired group's subject has mostly left its main group too.
        path = tuple(step for step in path if "/" not in step)
    return next(filter(is_current, reversed(path)), None)


def groups_of(main_group: str) -> tuple[str, ...]:
    """A current main group and all its subgroups, in the scheme's order. Empty for any other symbol."""
    return tuple(_parents(main_group))


def _main_group(symbol: str) -> str:
    return symbol.partition("/")[0] + "/00"


def _extended_group(symbol: str) -> str:
    """The longest current group whose digits begin the symbol's, else its main group."""
    if not is_retired(symbol):
        shortest = symbol.index("/") + 3
        for length in range(len(symbol) - 1, shortest - 1, -1):
            if is_current(symbol[:length]):
                return symbol[:length]
    return _main_group(symbol)


@lru_cache(maxsize=10_000)
def _parents(main_group: str) -> dict[str, str]:
    """The parent of each group of one main group. Its line is parsed only now, to keep start-up quick."""
    if main_group not in _main_groups():
        return {}
    stem = main_group.removesuffix("00")
    parents = {main_group: main_group[:4]}
    for entry in _main_groups()[main_group].split():
        digits, _, parent_digits = entry.partition("<")
        parents[stem + digits] = stem + (parent_digits or "00")
    return parents


@cache
def _above_groups() -> frozenset[str]:
    return frozenset(group[:length] for group in _main_groups() for length in (1, 3, 4))


@cache
def _main_groups() -> dict[str, str]:
    return _read("tree.txt")


@cache
def _retired() -> dict[str, str]:
    return _read("retired.txt")


def _read(name: str) -> dict[str, str]:
    """The rest of each line, by its first word."""
    lines = files(__name__).joinpath(name).read_text(encoding="ascii").splitlines()
    split = (line.partition(" ") for line in lines if not line.startswith("#"))
    return {symbol: rest for symbol, _, rest in split}
