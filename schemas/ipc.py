"""IPC and CPC symbols, in one spelling: "G01N33/16"."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

LEVELS = ("section", "class", "subclass", "main_group")

_SYMBOL = re.compile(
    r"""(?<![A-Z])(?P<subclass>[A-HY][ ]?\d\d[ ]?[A-Z])
    (?: [ ]{0,8}(?P<group>\d{1,4})[ ]{0,4}[/:][ ]{0,4}(?P<subgroup>\d{1,6})(?!\d)
      | (?P<padded_group>\d{4})(?P<padded_subgroup>\d{6})(?!\d)
      | [ ]{0,8}(?P<main_group>\d{1,4})(?![\d./:])
      | (?![A-Z\d]) )""",
    re.VERBOSE | re.ASCII,
)
_SECTION_OR_CLASS = re.compile(r"[A-HY](?:\d\d)?", re.ASCII)


def symbols_in(texts: str | Iterable[str]) -> list[str]:
    """Every symbol, once and in order, whatever separates them. Anything else is passed over."""
    cells = [texts] if isinstance(texts, str) else texts
    return list(dict.fromkeys(symbol for cell in cells for symbol in _read(cell)))


@lru_cache(maxsize=20_000)
def normalise_symbol(text: str) -> str | None:
    """The first symbol in the text, at whatever level it is given; None if there is none."""
    return next(iter(_read(text)), None)


def symbol_path(code: str) -> tuple[str, ...]:
    """Section, class, subclass and main group ("G01N33/00"), as far down as the code goes."""
    symbol = normalise_symbol(code) or ""
    path = tuple(symbol[:length] for length in (1, 3, 4) if len(symbol) >= length)
    return (*path, symbol.partition("/")[0] + "/00") if "/" in symbol else path


def is_ipc(symbol: str) -> bool:
    """False for what only the CPC has: section Y, and indexing groups from 2000 up."""
    group = symbol[4:].partition("/")[0]
    return not symbol.startswith("Y") and not (group.isdigit() and int(group) >= 2000)


def _read(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text).upper().strip()
    if _SECTION_OR_CLASS.fullmatch(text):
        return [text]
    return [_spell(match) for match in _SYMBOL.finditer(text)]


def _spell(match: re.Match[str]) -> str:
    subclass = match["subclass"].replace(" ", "")
    group = int(match["group"] or match["padded_group"] or match["main_group"] or 0)
    if not group:
        return subclass
    # A subgroup reads as a decimal fraction, so zeros at its end are only padding.
    subgroup = (match["subgroup"] or match["padded_subgroup"] or "").rstrip("0").ljust(2, "0")
    return f"{subclass}{group}/{subgroup}"
