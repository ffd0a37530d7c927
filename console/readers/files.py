"""Opens a file, picks its reader, and turns what goes wrong into a record that names the place."""

import gzip
import zlib
from collections.abc import Iterator
from io import BufferedReader, TextIOWrapper
from itertools import chain
from pathlib import Path
from typing import Any

from console.readers.json_files import read_json
from console.readers.records import WRONG_ENCODING, BadRecord, Row
from console.readers.tables import read_delimited, read_workbook
from console.readers.xml_files import read_xml
from schemas.errors import InvalidInputError
from schemas.event import MAX_EVENT_BYTES, Event, make_event

_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".xlsx", ".xlsm", ".xml")
_OTHER_FORMATS = {
    **dict.fromkeys((".xls", ".xlsb", ".ods", ".et", ".numbers"), "save it as .xlsx or .csv"),
    **dict.fromkeys((".zip", ".tar", ".tgz", ".7z", ".rar", ".bz2", ".xz"), "unpack it first"),
    **dict.fromkeys((".pdf", ".doc", ".docx", ".parquet"), "give JSON, CSV, XLSX or an office's XML"),
}


def read_events(path: Path | str, *, encoding: str = "utf-8") -> Iterator[Event | BadRecord]:
    """Every record of the file, in order. Nothing is raised: even a missing file is a `BadRecord`."""
    for row in _rows(Path(path), encoding, patents_only=True):
        if isinstance(row, BadRecord):
            yield row
            continue
        try:
            yield make_event(row.fields)
        except InvalidInputError as error:
            yield BadRecord(row.place, str(error))


def read_rows(path: Path | str, *, encoding: str = "utf-8") -> Iterator[dict[str, Any]]:
    """Any file's records as plain dicts, for labelled texts, citations and schemes. A bad one raises.

    A table's keys are its headers in lower case, and also the event's fields if it is a table of patents.
    """
    for row in _rows(Path(path), encoding, patents_only=False):
        if isinstance(row, BadRecord):
            raise InvalidInputError(str(row))
        yield row.fields


def _rows(path: Path, encoding: str, *, patents_only: bool) -> Iterator[Row | BadRecord]:
    place = str(path)
    try:
        for row in _read(path, encoding, patents_only):
            yield row._replace(place=f"{path}, {row.place}")
            place = f"{path}, after {row.place}"
    except InvalidInputError as error:
        yield BadRecord(place, str(error))
    except UnicodeError:
        yield BadRecord(place, WRONG_ENCODING)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        yield BadRecord(place, "the gzip file is damaged or cut short; fetch it again")
    except OSError as error:
        yield BadRecord(place, f"cannot be read: {error.strerror or error}")


def _read(path: Path, encoding: str, patents_only: bool) -> Iterator[Row | BadRecord]:
    name = path.name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix in _OTHER_FORMATS:
        raise InvalidInputError(f"{suffix} files are not read; {_OTHER_FORMATS[suffix]}")
    try:
        "".encode(encoding)
    except LookupError:
        raise InvalidInputError(f"--encoding {encoding} is unknown; try gb18030, utf-16 or cp1252") from None

    with gzip.open(path) if name.endswith(".gz") else path.open("rb") as binary:
        # A failed export leaves such a file, and taking it for a quiet day would lose its filings.
        if patents_only and not binary.peek(1):
            raise InvalidInputError("the file is empty; export it again, or leave it out")
        if suffix not in _SUFFIXES:
            suffix = _suffix_by_content(binary)
        if suffix in (".xlsx", ".xlsm"):
            yield from read_workbook(binary, patents_only=patents_only)
        elif suffix == ".xml":
            yield from read_xml(binary, None if encoding == "utf-8" else encoding)
        else:
            with TextIOWrapper(binary, encoding, errors="surrogateescape") as text:
                pieces = iter(lambda: text.readline(MAX_EVENT_BYTES + 2), "")
                lines = chain([next(pieces, "").removeprefix("\ufeff")], pieces)
                if suffix in (".csv", ".tsv"):
                    yield from read_delimited(lines, patents_only=patents_only)
                else:
                    yield from read_json(lines, one_a_line=suffix != ".json")


def _suffix_by_content(binary: BufferedReader | gzip.GzipFile) -> str:
    """For a pipe or a .txt file."""
    first = binary.peek(256).lstrip(b"\xef\xbb\xbf \t\r\n")[:1]
    return {b"{": ".json", b"[": ".json", b"": ".json", b"<": ".xml"}.get(first, ".csv")
