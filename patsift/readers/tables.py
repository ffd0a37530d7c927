"""CSV and workbooks as people save them: any usual separator, notes above the header, empty rows."""

import csv
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, dropwhile, islice

from patsift.readers.columns import Columns
from patsift.readers.reading import Reading
from patsift.readers.records import TOO_LARGE, WRONG_ENCODING, BadRecord, Row, has_stray_bytes, whole_lines
from patsift.readers.workbooks import Cells, Sheet
from schemas.errors import InvalidInputError
from schemas.event import MAX_EVENT_BYTES, MAX_ID_LENGTH
from schemas.patents.numbers import office_of

HEADER_ROWS = 50
_MAX_HEADER_LINE_LENGTH = 20_000
_SEPARATORS = ",\t;|，"


class _NoHeaderError(InvalidInputError):
    pass


def read_delimited(pieces: Iterable[str], reading: Reading) -> Iterator[Row | BadRecord]:
    numbered = dropwhile(lambda line: not line[1].strip(), enumerate(whole_lines(pieces), start=1))
    head = list(islice(numbered, HEADER_ROWS))
    if not head:
        return
    csv.field_size_limit(max(csv.field_size_limit(), MAX_EVENT_BYTES))

    def cells(line: str, separator: str) -> Cells:
        return next(
            csv.reader([line[:_MAX_HEADER_LINE_LENGTH]], delimiter=separator, skipinitialspace=True), []
        )

    # A header is short and on one line, so each line can be tried by itself with each separator.
    splits = [[cells(line, separator) for _, line in head] for separator in _SEPARATORS]
    try:
        split, index = _find_header(splits, reading)
    except _NoHeaderError:
        if any(has_stray_bytes(line) for _, line in head):
            raise InvalidInputError(WRONG_ENCODING) from None
        raise
    number, header = head[index]
    if has_stray_bytes(header):
        raise InvalidInputError(WRONG_ENCODING)
    lines = (line for _, line in chain(head[index + 1 :], numbered))
    names = splits[split][index]
    body = _split_rows(lines, _SEPARATORS[split], len(names), first_line=number + 1)
    yield from _read_body(names, Columns(names, reading), body, reading, may_overflow=False)


def read_sheets(sheets: Iterable[Sheet], reading: Reading) -> Iterator[Row | BadRecord]:
    """Every sheet that has a header. The others are treated as cover sheets."""
    faults, reported = [], False
    for sheet in sheets:
        rows = _placed_rows(sheet)
        head = list(islice(rows, HEADER_ROWS))
        if not head:
            continue
        first_rows = [() if isinstance(row, BadRecord) else row[1] for row in head]
        try:
            _, index = _find_header([first_rows], reading)
        except _NoHeaderError as error:
            if isinstance(head[0], BadRecord):
                raise InvalidInputError(head[0].cause) from None
            # A sheet that starts with a patent is not a cover sheet, and must not be dropped silently.
            starts = chain(*first_rows[:2])
            if any(isinstance(cell, str) and office_of(cell[:MAX_ID_LENGTH]) for cell in starts):
                reported = True
                yield BadRecord(sheet.name, str(error))
            reading.note(f"all of {sheet.name}")
            faults.append(error)
            continue
        reported = True
        header, body = first_rows[index], chain(head[index + 1 :], rows)
        columns = Columns(header, reading, sheet=sheet.name, epoch=sheet.epoch)
        yield from _read_body(header, columns, body, reading, may_overflow=True)
    if faults and not reported:
        raise faults[0]


def _placed_rows(sheet: Sheet) -> Iterator[tuple[str, Cells] | BadRecord]:
    for number, row in enumerate(sheet.rows, start=1):
        place = f"{sheet.name}, row {number}"
        if isinstance(row, BadRecord):
            yield BadRecord(place, row.cause)
        elif _filled(row):
            # A workbook stores every number as a float.
            yield place, [int(c) if isinstance(c, float) and c.is_integer() else c for c in row]


def _find_header(splits: Sequence[Sequence[Cells]], reading: Reading) -> tuple[int, int]:
    """Which way of splitting the first rows has the header, and in which row."""
    columns = []
    for index, versions in enumerate(zip(*splits, strict=True)):
        for split, cells in enumerate(versions):
            columns.append(Columns(cells, reading))
            if columns[-1].has_number and columns[-1].has_text:
                return split, index
    if not reading.patents_only:
        # Any table: the width that most rows share, and the first row to reach it.
        widths = [[_width(cells) if _filled(cells) > 1 else 0 for cells in rows] for rows in splits]
        counts = Counter((split, width) for split, row in enumerate(widths) for width in row if width)
        if not counts:
            raise _NoHeaderError(f"no header with two columns or more in the first {HEADER_ROWS} rows")
        split, usual = counts.most_common(1)[0][0]
        return split, next(index for index, width in enumerate(widths[split]) if width >= usual)
    number = 'a number column (such as "id", "Publication Number", "公开(公告)号" or "申请号")'
    text = 'a text column (such as "Title", "Abstract", "Claims", "名称" or "摘要")'
    missing = f"{number} and {text}"
    if any(candidate.has_number for candidate in columns):
        missing = text
    elif any(candidate.has_text for candidate in columns):
        missing = number
    raise _NoHeaderError(
        f"no header in the first {HEADER_ROWS} rows has {missing}; name it with --column FIELD=HEADER"
    )


def _read_body(
    header: Cells,
    columns: Columns,
    rows: Iterable[tuple[str, Cells] | BadRecord],
    reading: Reading,
    *,
    may_overflow: bool,
) -> Iterator[Row | BadRecord]:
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
            yield Row(place, fields if reading.patents_only else plain | fields)


def _names(cells: Cells) -> list[str]:
    return ["" if cell is None else str(cell)[:100].strip("\ufeff \t").lower() for cell in cells]


def _width(cells: Cells) -> int:
    return max(number for number, cell in enumerate(cells, start=1) if _filled([cell]))


def _filled(cells: Cells) -> int:
    return sum(cell is not None and bool(str(cell).strip()) for cell in cells)


def _split_rows(
    lines: Iterator[str], separator: str, width: int, first_line: int
) -> Iterator[tuple[str, Cells] | BadRecord]:
    again: deque[str] = deque()
    taken: list[str] = []

    def is_tabbed_row(line: str) -> bool:
        return separator == "\t" and line.count("\t") == width - 1

    def feed() -> Iterator[str]:
        size = 0
        while line := again.popleft() if again else next(lines, ""):
            taken.append(line)
            if (size := size + len(line)) > MAX_EVENT_BYTES:
                raise csv.Error
            if len(taken) == 2 and all(map(is_tabbed_row, taken)):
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
            # Many TSV files quote nothing, so a quotation mark in a whole row is part of its text.
            if too_large or not all(map(is_tabbed_row, taken)):
                # An open quote swallows the rows after it, so those are read again, but only once.
                lost = len(taken) if second_try else 1
                if lost > 1:
                    place = f"lines {first_line} to {first_line + lost - 1}"
                yield BadRecord(
                    place, TOO_LARGE if too_large else "a quotation mark is unclosed or out of place"
                )
                again.extendleft(reversed(taken[lost:]))
                first_line += lost
                continue
            again.extendleft(taken[1:])
            del taken[1:]
            cells = taken[0].rstrip("\r\n").split("\t")
        yield BadRecord(place, WRONG_ENCODING) if any(map(has_stray_bytes, taken)) else (place, cells)
        first_line += len(taken)
