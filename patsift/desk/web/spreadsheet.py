"""CSV that a spreadsheet opens correctly, and never runs."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Sequence


def as_text(cell: object) -> str:
    """The cell's text. An apostrophe goes before any that a spreadsheet would take for a formula."""
    text = "" if cell is None else str(cell)
    # Chinese and Japanese Excel also read full-width signs as the start of a formula.
    first = unicodedata.normalize("NFKC", text.lstrip()[:1])
    risky = isinstance(cell, str) and (first in ("=", "+", "-", "@") or text[:1] in ("\t", "\r", "\n"))
    return f"'{text}" if risky else text


def to_csv(rows: Iterable[Sequence[object]]) -> bytes:
    """UTF-8 with a byte-order mark, without which Excel garbles Chinese."""
    sheet = io.StringIO()
    csv.writer(sheet, quoting=csv.QUOTE_ALL).writerows([as_text(cell) for cell in row] for row in rows)
    return sheet.getvalue().encode("utf-8-sig")
