"""IPC and CPC symbols, in one spelling: "G01N33/16"."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

LEVELS = ("section", "class", "subclass", "main_group")

_SYMBOL = re.compile(
    r"""(?<![A-Z])(?P<subclass>[A-HY][ ]?\d\d[ ]?[A-Z])
    (?: [ -]{0,8}(?P<group>\d{1,4})(?:[ ]{0,4}[/:][ ]{0,6}|-(?=\d\d))(?P<subgroup>\d{1,6})(?!\d)
      | (?P<gap>[ ]{0,8}|-)(?!20\d\d0101(?!\d))(?P<digits>\d{1,10})(?![\d./:])
      | (?![A-Z\d]) )""",
    re.VERBOSE | re.ASCII,
)
# The highest main group, where it is 100 or more. It tells "C07D21302" (213/02) from "H01L21302" (21/302).
_HIGHEST_GROUPS = dict(
    re.findall(
        r"(\w+):(\d+)",
        "A01D:101 A43D:119 A61K:135 A61L:103 A62D:101 A63B:102 B01F:101 B03D:103 B09B:101 B23K:103 B29K:711 "
        "B31B:170 B62D:137 B64U:101 C02F:103 C04B:111 C07C:409 C07D:521 C08F:301 C08G:101 C08L:101 C09D:201 "
        "C09J:201 C09K:113 C10M:177 C22C:121 D06F:105 D06M:101 E01D:101 F16D:131 F16L:101 F21W:131 F21Y:115 "
        "F23B:103 F23C:101 F24D:105 F24F:140 G05D:111 G06F:123 H01R:107 H02J:107 H02P:103 H04L:101 H04N:101 "
        "H10K:102 ",
    )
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
    group, subgroup = match["group"], match["subgroup"]
    if digits := match["digits"]:
        width = _group_width(subclass, match["gap"], digits)
        group, subgroup = digits[:width], digits[width:]
    if not int(group or 0):
        return subclass
    # A subgroup reads as a decimal fraction, so zeros at its end are only padding.
    return f"{subclass}{int(group)}/{subgroup.rstrip('0').ljust(2, '0')}"


def _group_width(subclass: str, gap: str, digits: str) -> int:
    """How many digits are the main group's, in a symbol without a slash. 0 if no reading fits."""
    if len(digits) == 10:
        return 4
    if digits.startswith("0"):
        widths = [len(digits), 4, 3, 2]
    elif gap in (" ", "  "):
        widths = [3 - len(gap), len(digits), 1]  # Fixed columns: the group ends in the third.
    else:
        widths = [len(digits), 3, 4, 2, 1]
    for width in widths:
        group, rest = int(digits[:width]), len(digits) - width
        possible = group <= int(_HIGHEST_GROUPS.get(subclass, 99)) or 2000 <= group < 3000
        if width <= 4 and possible and (rest == 0 or 2 <= rest <= 6):
            return width
    return 0
