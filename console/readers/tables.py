"""CSV and XLSX as people save them: any usual separator, notes above the header, empty rows."""

import csv
import warnings
import zipfile
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from io import BufferedIOBase
from itertools import chain, dropwhile, islice
from typing import Any

from console.readers.columns import Columns
from console.readers.records import TOO_LARGE, WRONG_ENCODING, BadRecord, Row, has_stray_bytes, whole_lines
from schemas.errors import InvalidInputError
from schemas.event import MAX_EVENT_BYTES, MAX_ID_LENGTH
from schemas.numbers import office_of

HEADER_ROWS = 50
MAX_UNPACKED_BYTES = 2 * 2**30
MAX_SHEET_ROWS = 2**20
_LONGEST_HEADER_LINE = 20_000
_SEPARATORS = ",\t;|，"

Cells = Sequence[object]


class _NoHeaderError(InvalidInputError):
    pass


def read_delimited(pieces: Iterable[str], *, patents_only: bool) -> Iterator[Row | BadRecord]:
    numbered = dropwhile(lambda line: not line[1].strip(), enumerate(whole_lines(pieces), start=1))
    head = list(islice(numbered, HEADER_ROWS))
    if not head:
        return
    csv.field_size_limit(max(csv.field_size_limit(), MAX_EVENT_BYTES))

    def cells(line: str, separator: str) -> Cells:
        return next(csv.reader([line[:_LONGEST_HEADER_LINE]], delimiter=separator, skipinitialspace=True), [])

    # A header is short and on one line, so each line can be tried by itself with each separator.
    readings = [[cells(line, separator) for _, line in head] for separator in _SEPARATORS]
    try:
        reading, index = _find_header(readings, patents_only)
    except _NoHeaderError:
        if any(has_stray_bytes(line) for _, line in head):
            raise InvalidInputError(WRONG_ENCODING) from None
        raise
    number, header = head[index]
    if has_stray_bytes(header):
        raise InvalidInputError(WRONG_ENCODING)
    lines = (line for _, line in chain(head[index + 1 :], numbered))
    body = _split_rows(lines, _SEPARATORS[reading], first_line=number + 1)
    yield from _read_body(readings[reading][index], body, patents_only, may_overflow=False)


def read_workbook(binary: BufferedIOBase, *, patents_only: bool) -> Iterator[Row | BadRecord]:
    """Every visible sheet that has a header. The others are taken for covers and notes."""
    faults, reported = [], False
    for name, values in _sheets(binary):
        numbered = enumerate(values, start=1)
        rows = ((f"sheet {name!r}, row {number}", cells) for number, cells in numbered if _filled(cells))
        head = list(islice(rows, HEADER_ROWS))
        if not head:
            continue
        try:
            _, index = _find_header([[cells for _, cells in head]], patents_only)
        except _NoHeaderError as error:
            # A sheet that starts with a patent is no cover, and must not be dropped in silence.
            if any(isinstance(cell, str) and office_of(cell[:MAX_ID_LENGTH]) for cell in head[0][1]):
                reported = True
                yield BadRecord(f"sheet {name!r}", str(error))
            faults.append(error)
            continue
        reported = True
        yield from _read_body(head[index][1], chain(head[index + 1 :], rows), patents_only, may_overflow=True)
    if faults and not reported:
        raise faults[0]


def _find_header(readings: Sequence[Sequence[Cells]], patents_only: bool) -> tuple[int, int]:
    """Which reading of the first rows has the header, and in which row."""
    columns = []
    for index, versions in enumerate(zip(*readings, strict=True)):
        for reading, cells in enumerate(versions):
            columns.append(Columns(cells))
            if columns[-1].has_number and columns[-1].has_text:
                return reading, index
    if not patents_only:
        # Any table: the width that most rows share, and the first row to reach it.
        widths = [[len(cells) if _filled(cells) > 1 else 0 for cells in rows] for rows in readings]
        counts = Counter((reading, width) for reading, row in enumerate(widths) for width in row if width)
        if not counts:
            raise _NoHeaderError(f"no header with two columns or more in the first {HEADER_ROWS} rows")
        reading, usual = counts.most_common(1)[0][0]
        return reading, next(index for index, width in enumerate(widths[reading]) if width >= usual)
    number = 'a number column (such as "id", "Publication Number", "公开(公告)号" or "申请号")'
    text = 'a text column (such as "Title", "Abstract", "Claims", "名称" or "摘要")'
    missing = f"{number} and {text}"
    if any(candidate.has_number for candidate in columns):
        missing = text
    elif any(candidate.has_text for candidate in columns):
        missing = number
    raise _NoHeaderError(f"no header in the first {HEADER_ROWS} rows has {missing}")


def _read_body(
    header: Cells, rows: Iterable[tuple[str, Cells] | BadRecord], patents_only: bool, *, may_overflow: bool
) -> Iterator[Row | BadRecord]:
    columns = Columns(header)
    names = _names(header)
    for row in rows:
        if isinstance(row, BadRecord):
            yield row
            continue
        place, cells = row
        # Exports that were joined repeat their header.
        if not _filled(cells) or _names(cells) == names:
            continue
        if not may_overflow and _filled(cells[len(header) :]):
            yield BadRecord(
                place, "it has more cells than the header; quote any text that holds the separator"
            )
            continue
        plain = {name: cell for name, cell in zip(names, cells, strict=False) if name and _filled([cell])}
        try:
            fields = columns.read(cells) if columns.has_number and columns.has_text else {}
        except InvalidInputError as error:
            yield BadRecord(place, str(error))
        else:
            yield Row(place, fields if patents_only else plain | fields)


def _names(cells: Cells) -> list[str]:
    return ["" if cell is None else str(cell)[:100].strip("\ufeff \t").lower() for cell in cells]


def _filled(cells: Cells) -> int:
    return sum(cell is not None and bool(str(cell).strip()) for cell in cells)


def _split_rows(
    lines: Iterator[str], separator: str, first_line: int
) -> Iterator[tuple[str, Cells] | BadRecord]:
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        size = 0
        while line := again.popleft() if again else next(lines, ""):
            taken.append(line)
            if (size := size + len(line)) > MAX_EVENT_BYTES:
                raise csv.Error
            yield line

    while True:
        place = f"line {first_line}"
        taken.clear()
        second_try = bool(again)
        try:
            cells = next(csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True))
        except StopIteration:
            return
        except csv.Error:
            too_large = len(taken[0]) > MAX_EVENT_BYTES
            # An open quote swallows the rows after it, so those are read again, but only once.
            lost = len(taken) if second_try else 1
            if lost > 1:
                place = f"lines {first_line} to {first_line + lost - 1}"
            yield BadRecord(place, TOO_LARGE if too_large else "a quotation mark is unclosed or out of place")
            again.extendleft(reversed(taken[lost:]))
            first_line += lost
        else:
            yield BadRecord(place, WRONG_ENCODING) if any(map(has_stray_bytes, taken)) else (place, cells)
            first_line += len(taken)


def _sheets(binary: BufferedIOBase) -> Iterator[tuple[str, Iterator[Cells]]]:
    import openpyxl

    def load() -> Iterator[Any]:
        with zipfile.ZipFile(binary) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InvalidInputError(
                    "the workbook unpacks to more than 2 GiB; split it, or save it as CSV"
                )
        yield openpyxl.load_workbook(binary, read_only=True, data_only=True, keep_links=False)

    workbook = next(_guarded(load()))
    try:
        for sheet in workbook.worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # Some exports declare their size as one cell.
                yield sheet.title, _guarded(islice(sheet.values, MAX_SHEET_ROWS))
    finally:
        workbook.close()


def _guarded(steps: Iterator[Any]) -> Iterator[Any]:
    """openpyxl warns about styles that we do not read, and has no error type of its own for damage."""
    while True:
        try:
            with warnings.catch_warnings(action="ignore"):
                step = next(steps, None)
        except InvalidInputError:
            raise
        except Exception:
            raise InvalidInputError("the workbook is damaged, encrypted or not XLSX; save it again") from None
        if step is None:
            return
        yield step
