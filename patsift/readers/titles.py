"""Titles for IPC symbols, from the scheme files that an office supplies."""

from collections.abc import Iterator
from pathlib import Path

from patsift.readers import read_rows
from patsift.readers.wipo_scheme import is_wipo_file, read_wipo_titles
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
    """From one file, or from every file in a folder. Of two titles in one language, the later stands."""
    if not path.exists():
        raise InvalidInputError(f"PATSIFT_IPC_SCHEME names {path}, which does not exist")
    files = sorted(file for file in path.rglob("[!.]*") if file.is_file()) if path.is_dir() else [path]
    titles: Titles = {}
    for file in files:
        for code, title, language in _titles_in(file):
            if title and (symbol := normalise_symbol(code)):
                titles.setdefault(symbol, {})[language or language_of(title)] = title
    if not titles:
        raise InvalidInputError(
            f"{path} gives no titles: give WIPO's English scheme or title list, or a table whose rows have "
            "`code`, and `title`, `title_zh` or `title_en`"
        )
    return titles


def _titles_in(file: Path) -> Iterator[tuple[str, str, Language | None]]:
    """Each code with a title, and the title's language if the file states it."""
    if is_wipo_file(file):
        yield from ((code, title, None) for code, title in read_wipo_titles(file))
        return
    for row in read_rows(file):
        code = next((str(row[name]) for name in _SYMBOL_COLUMNS if row.get(name)), "")
        for column, language in _TITLE_COLUMNS.items():
            yield code, str(row.get(column) or "").strip(), language


def title_of(titles: Titles, symbol: str, language: Language) -> str:
    """In the language wanted, else in the other, else empty."""
    known = titles.get(symbol, {})
    return known.get(language) or next(iter(known.values()), "")
