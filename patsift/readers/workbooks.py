"""The sheets of a workbook, and the HTML table that some databases name .xls."""

import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from html.parser import HTMLParser
from io import BytesIO
from typing import NamedTuple

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from patsift.readers.records import TOO_LARGE, WRONG_ENCODING, BadRecord, has_stray_bytes
from schemas.errors import InvalidInputError
from schemas.event import MAX_EVENT_BYTES

MAX_UNPACKED_BYTES = 2 * 2**30
MAX_SHEET_CELLS = 50_000_000
MAX_COLUMN_SPAN = 100

# Day 0 of each system. Excel takes 1900 for a leap year, hence the 30th.
_EPOCHS = {False: date(1899, 12, 30), True: date(1904, 1, 1)}
_XLSX_1904 = re.compile(rb"""date1904=["'](?:1|true)""")
# The Date1904 record of an .xls file, with the start of the record that follows it.
_XLS_1904 = re.compile(rb"\x22\0\x02\0([\0\x01])\0\x0e\0\x02\0")
_FILLED_CELL = re.compile(rb'c [^<>]{0,100}?\br="([A-Z]{1,3})(\d{1,9})"[^<>/]{0,100}>')

Cells = Sequence[object]


class Sheet(NamedTuple):
    name: str
    rows: Iterable[Cells | BadRecord]
    epoch: date | None = None


def workbook_sheets(content: bytes) -> Iterator[Sheet]:
    with _damage_named():
        epoch = _inspect(content)
        workbook = CalamineWorkbook.from_filelike(BytesIO(content))
    with workbook:
        for about in workbook.sheets_metadata:
            if about.visible == SheetVisibleEnum.Visible and about.typ == SheetTypeEnum.WorkSheet:
                yield Sheet(f"sheet {about.name!r}", _rows(workbook, about.name), epoch)


def _rows(workbook: CalamineWorkbook, name: str) -> Iterator[Cells]:
    with _damage_named():
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.start is not None:
            yield from sheet.iter_rows()


@contextmanager
def _damage_named() -> Iterator[None]:
    try:
        yield
    except (InvalidInputError, GeneratorExit, KeyboardInterrupt, SystemExit):
        raise
    except BaseException:  # A panic in the library's Rust code is not an `Exception`.
        raise InvalidInputError("the workbook is damaged or encrypted; save it again") from None


def _inspect(content: bytes) -> date | None:
    """Refuse a workbook that would not fit in memory, and return its day 0, which calamine does not tell."""
    if not content.startswith(b"PK"):
        system = _XLS_1904.search(content)
        return _EPOCHS[system[1] == b"\x01"] if system else None
    with zipfile.ZipFile(BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InvalidInputError("the workbook unpacks to more than 2 GiB; split it, or save it as CSV")
        for name in archive.namelist():
            if "worksheets/" in name and _area(archive, name) > MAX_SHEET_CELLS:
                raise InvalidInputError(
                    f"a sheet spans more than {MAX_SHEET_CELLS:,} cells; split it, or save it as CSV"
                )
        return _EPOCHS[bool(_XLSX_1904.search(archive.read("xl/workbook.xml")))]


def _area(archive: zipfile.ZipFile, name: str) -> int:
    """calamine allots memory to every cell up to the farthest, even if the rest are empty."""
    height, tail = 0, b""
    columns: set[bytes] = set()
    with archive.open(name) as sheet:
        while block := sheet.read(2**20):
            for letters, number in _FILLED_CELL.findall(tail + block):
                height = max(height, int(number))
                columns.add(letters)
            tail = block[-256:]
    width = max((sum((c - 64) * 26**i for i, c in enumerate(name[::-1])) for name in columns), default=0)
    return height * width


def html_sheet(pieces: Iterable[str]) -> Sheet:
    def rows() -> Iterator[Cells | BadRecord]:
        table, found = _Table(), False
        for piece in pieces:
            table.feed(piece)
            if table.size + len(table.rawdata) > MAX_EVENT_BYTES:
                raise InvalidInputError(TOO_LARGE)
            for row in table.done:
                yield BadRecord("", WRONG_ENCODING) if any(map(has_stray_bytes, row)) else row
            found = found or bool(table.done)
            table.done.clear()
        if table.row:
            yield BadRecord("", "it never closes: the file is cut short")
        elif not found:
            raise InvalidInputError("it holds neither a workbook nor an HTML table; save it as .xlsx")

    return Sheet("table", rows())


class _Table(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.done: list[list[str]] = []
        self.row: list[list[str]] = []
        self.cell: list[str] = []
        self.size = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("td", "th"):
            span = dict(attrs).get("colspan") or ""
            width = min(int(span[:4]), MAX_COLUMN_SPAN) if span.isdecimal() else 1
            self.cell = []
            self.row += [self.cell, *([] for _ in range(width - 1))]
            self.size += width
        elif tag in ("br", "p", "div"):
            self.handle_data("\n")
        elif tag == "tr":
            self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag in ("td", "th"):
            self.cell = []
        elif tag in ("tr", "table") and self.row:
            self.done.append(["".join(cell) for cell in self.row])
            self.row, self.cell, self.size = [], [], 0

    def handle_data(self, data: str) -> None:
        if self.row:
            self.cell.append(data)
            self.size += len(data)
