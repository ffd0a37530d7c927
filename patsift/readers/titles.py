"""Titles for IPC symbols, from the scheme file that an office supplies."""

from pathlib import Path

from patsift.readers import read_rows
from schemas.errors import InvalidInputError
from schemas.patents.ipc import normalise_symbol
from schemas.settings import Settings
from schemas.text.normalise import Language, language_of

Titles = dict[str, dict[Language, str]]

_SYMBOL_COLUMNS = ("code", "symbol", "ipc", "分类号")
_TITLE_COLUMNS: dict[str, Language | None] = {"title": None, "类名": None, "title_zh": "zh", "title_en": "en"}


def load_titles(settings: Settings) -> Titles:
    """Each symbol's title in each language that the scheme has. Empty where no scheme is set."""
    return read_titles(settings.ipc_scheme) if settings.ipc_scheme else {}


def read_titles(path: Path) -> Titles:
    titles: Titles = {}
    for row in read_rows(path):
        symbol = normalise_symbol(next((str(row[name]) for name in _SYMBOL_COLUMNS if row.get(name)), ""))
        for column, language in _TITLE_COLUMNS.items():
            if symbol and (title := str(row.get(column) or "").strip()):
                titles.setdefault(symbol, {})[language or language_of(title)] = title
    if not titles:
        raise InvalidInputError(
            f"{path} gives no titles: each row needs `code`, and `title`, `title_zh` or `title_en`"
        )
    return titles


def title_of(titles: Titles, symbol: str, language: Language) -> str:
    """In the language wanted, else in the other, else empty."""
    known = titles.get(symbol, {})
    return known.get(language) or next(iter(known.values()), "")
