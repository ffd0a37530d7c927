"""Opens a file, picks its reader, and turns what goes wrong into a record that names the place."""

import gzip
import re
import zlib
from collections.abc import Iterable, Iterator
from functools import lru_cache
from io import BufferedReader, TextIOWrapper
from itertools import chain
from pathlib import Path
from typing import Any

from patsift.readers.columns import Columns
from patsift.readers.json_files import read_json
from patsift.readers.reading import Reading
from patsift.readers.records import WRONG_ENCODING, BadRecord, Row
from patsift.readers.tables import read_delimited, read_sheets
from patsift.readers.workbooks import MAX_UNPACKED_BYTES, html_sheet, workbook_sheets
from patsift.readers.xml_files import read_xml
from schemas.errors import InvalidInputError
from schemas.event import MAX_EVENT_BYTES, Event, make_event

_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".xlsx", ".xlsm", ".xml")
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf")
_CHARSET = re.compile(rb"""<meta[^>]*charset=["']?([\w-]+)""", re.IGNORECASE)
_OTHER_FORMATS = {
    **dict.fromkeys((".xlsb", ".ods", ".et", ".numbers"), "save it as .xlsx or .csv"),
    **dict.fromkeys((".zip", ".tar", ".tgz", ".7z", ".rar", ".bz2", ".xz"), "unpack it first"),
    **dict.fromkeys((".pdf", ".doc", ".docx", ".parquet"), "give JSON, CSV, XLSX or an office's XML"),
}


def read_events(path: Path | str, *, encoding: str = "utf-8") -> Iterator[Event | BadRecord]:
    """Every record of the file, in order. Nothing is raised: even a missing file is a `BadRecord`."""
    return read_file(Path(path), Reading(encoding))


def read_file(path: Path, reading: Reading) -> Iterator[Event | BadRecord]:
    """As `read_events`, with the user's options. `reading` records how each column was used."""
    for row in _rows(path, reading):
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
    for row in _rows(Path(path), Reading(encoding, patents_only=False)):
        if isinstance(row, BadRecord):
            raise InvalidInputError(str(row))
        yield row.fields


def _rows(path: Path, reading: Reading) -> Iterator[Row | BadRecord]:
    if path.is_file():
        reading.dates.read_again = lambda: _placed(path, reading)
    return _placed(path, reading)


def _placed(path: Path, reading: Reading) -> Iterator[Row | BadRecord]:
    place = str(path)
    try:
        for row in _read(path, reading):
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


def _read(path: Path, reading: Reading) -> Iterator[Row | BadRecord]:
    name, encoding = path.name.lower(), reading.encoding
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix in _OTHER_FORMATS:
        raise InvalidInputError(f"{suffix} files are not read; {_OTHER_FORMATS[suffix]}")
    if not _is_encoding(encoding):
        raise InvalidInputError(f"--encoding {encoding} is unknown; try gb18030, utf-16 or cp1252")

    with gzip.open(path) if name.endswith(".gz") else path.open("rb") as binary:
        # A failed export leaves such a file, and taking it for a quiet day would lose its filings.
        if reading.patents_only and not binary.peek(1):
            raise InvalidInputError("the file is empty; export it again, or leave it out")
        if suffix not in _SUFFIXES:
            suffix = _suffix_by_content(binary, named_xls=suffix == ".xls")
        if suffix == ".html" and encoding == "utf-8" and (declared := _CHARSET.search(binary.peek(4096))):
            encoding = declared[1].decode() if _is_encoding(declared[1].decode()) else encoding
        if suffix in (".xlsx", ".xlsm"):
            yield from read_sheets(workbook_sheets(binary.read(MAX_UNPACKED_BYTES)), reading)
        elif suffix == ".xml":
            yield from read_xml(binary, None if encoding == "utf-8" else encoding)
        else:
            with TextIOWrapper(binary, encoding, errors="surrogateescape") as text:
                pieces = iter(lambda: text.readline(MAX_EVENT_BYTES + 2), "")
                lines = chain([next(pieces, "").removeprefix("\ufeff")], pieces)
                if suffix in (".csv", ".tsv"):
                    yield from read_delimited(lines, reading)
                elif suffix == ".html":
                    yield from read_sheets([html_sheet(lines)], reading)
                else:
                    yield from _by_keys(read_json(lines, one_per_line=suffix != ".json"), reading)


def _by_keys(rows: Iterable[Row | BadRecord], reading: Reading) -> Iterator[Row | BadRecord]:
    """Read JSON objects as rows whose header is their keys."""
    columns_for = lru_cache(maxsize=64)(lambda keys: Columns(keys, reading, is_json=True))
    for row in rows:
        if isinstance(row, Row):
            columns = columns_for(tuple(row.fields))
            if reading.patents_only or ("id" not in row.fields and columns.has_number and columns.has_text):
                try:
                    fields = columns.read(list(row.fields.values()))
                    row = Row(row.place, fields if reading.patents_only else row.fields | fields)
                except InvalidInputError as error:
                    row = BadRecord(row.place, str(error))
        yield row


def _is_encoding(name: str) -> bool:
    try:
        "".encode(name)
    except LookupError:
        return False
    return True


def _suffix_by_content(binary: BufferedReader | gzip.GzipFile, *, named_xls: bool) -> str:
    """For a pipe, a .txt file, or .xls, which databases also put on HTML and on plain text."""
    if binary.peek(4).startswith(_WORKBOOK_STARTS):
        return ".xlsx"
    first = binary.peek(256).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1]
    markup = ".html" if named_xls else ".xml"
    return {b"{": ".json", b"[": ".json", b"": ".json", b"<": markup}.get(first, ".csv")
