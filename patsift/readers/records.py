"""What every reader yields, and the bounded lines that text readers share."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from schemas.event import MAX_EVENT_BYTES

TOO_LARGE = f"the record is larger than {MAX_EVENT_BYTES // 2**20} MiB"
WRONG_ENCODING = "the text is in another encoding; name it with --encoding, such as gb18030, utf-16 or cp1252"

# Files are decoded with "surrogateescape", so that a stray byte costs one record and not the file.
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


class Row(NamedTuple):
    place: str
    fields: dict[str, Any]


class BadRecord(NamedTuple):
    """A record, or the rest of a file, that cannot be read. The cause never quotes a patent's text."""

    place: str
    cause: str

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}"


def has_stray_bytes(text: str) -> bool:
    return not text.isascii() and bool(_STRAY_BYTE.search(text))


def whole_lines(pieces: Iterable[str]) -> Iterator[str]:
    """One string for each line. Of a line that came in several pieces, being too long, only the first."""
    starts_line = True
    for piece in pieces:
        if starts_line:
            yield piece
        starts_line = piece.endswith("\n")
