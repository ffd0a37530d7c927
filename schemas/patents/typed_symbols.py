"""IPC symbols as people type them into a form."""

import re
from collections.abc import Iterable

from schemas.errors import InvalidInputError
from schemas.patents.ipc import symbols_in


def read_symbols(texts: Iterable[str]) -> list[str]:
    """The symbols that someone typed. A part that is not a symbol is refused; in a file it is skipped."""
    parsed = [symbols_in(part) for text in texts for part in re.split("[;；,，、]", text) if part.strip()]
    if not all(parsed):
        raise InvalidInputError("That is not an IPC symbol. Write it like H01M or H01M 10/0525.")
    return list(dict.fromkeys(symbol for symbols in parsed for symbol in symbols))
