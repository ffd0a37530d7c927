"""IPC symbols as people type them into a form."""

import re
import unicodedata
from collections.abc import Iterable

from schemas.errors import InvalidInputError
from schemas.patents.ipc import normalise_symbol

_SECTION_OR_CLASS = re.compile(r"[A-HY](?:\d\d)?", re.ASCII)
_SYMBOL = re.compile(
    r"""(?P<symbol> [A-HY][ ]?\d\d[ ]?[A-Z]
        (?: [ -]?\d{1,4}[ ]?[/:][ ]?\d{2,6} | [ ]?(?P<digits>\d{1,10}) )? )
    (?: [ ]?\(\d{4}(?:\.\d\d|0101)\) | [ ]\d{4}(?:\.\d\d|0101) )?  # The edition, as on a front page.
    (?: [ ]?[IN] )?  # Invention or additional information.
    [.。]? (?: [ ] | $ )""",
    re.VERBOSE | re.ASCII,
)


def read_symbols(texts: Iterable[str]) -> list[str]:
    """The symbols that someone typed. Anything else among them is refused; in a file it is skipped."""
    parts = (part for text in texts for part in re.split("[;,、]", unicodedata.normalize("NFKC", text)))
    return list(dict.fromkeys(symbol for part in parts for symbol in _read(" ".join(part.upper().split()))))


def _read(part: str) -> list[str]:
    if _SECTION_OR_CLASS.fullmatch(part):
        return [part]
    symbols, position = [], 0
    while position < len(part):
        match = _SYMBOL.match(part, position)
        symbol = match and _symbol_of(match)
        if not (match and symbol):
            raise InvalidInputError("That is not an IPC symbol. Write it like H01M or H01M 10/0525.")
        symbols.append(symbol)
        position = match.end()
    return symbols


def _symbol_of(match: re.Match[str]) -> str | None:
    symbol = normalise_symbol(match["symbol"]) or ""
    # Without a slash, a few digits must be a main group, and more must at least fit a group.
    digits = match["digits"] or ""
    return symbol if not digits or ("/00" if len(digits) <= 4 else "/") in symbol else None
