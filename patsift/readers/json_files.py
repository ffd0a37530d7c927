"""JSON Lines, and JSON files that hold one object, a list of them or several in a row."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from patsift.readers.records import TOO_LARGE, WRONG_ENCODING, BadRecord, Row, has_stray_bytes, whole_lines
from schemas.errors import InvalidInputError
from schemas.event import MAX_EVENT_BYTES, parse_json_object

_LIST = re.compile(r"\[\s*(?:\{|$)")
_STRUCTURE = re.compile(r'\\[\\"]|["\[\]{},]')


def read_json(pieces: Iterator[str], *, one_per_line: bool = False) -> Iterator[Row | BadRecord]:
    """`one_per_line` comes from the file's suffix. A list saved under such a name is still read."""
    blank_lines, first = next(((count, line) for count, line in enumerate(pieces) if line.strip()), (0, ""))
    lines = chain(("\n" for _ in range(blank_lines)), [first], pieces)
    first = first.strip()
    # Line by line where possible, because then even a broken record cannot spoil the next one.
    if _LIST.match(first) or (first.startswith("[") and not one_per_line):
        yield from _read_values(lines, listed=True)
    elif first.startswith("{") and not first.endswith("}") and not one_per_line:
        yield from _read_values(lines, listed=False)
    else:
        yield from _read_lines(lines)


def _read_lines(pieces: Iterable[str]) -> Iterator[Row | BadRecord]:
    for number, line in enumerate(whole_lines(pieces), start=1):
        if len(line) > MAX_EVENT_BYTES + 1:
            yield BadRecord(f"line {number}", TOO_LARGE)
        elif text := line.strip():
            yield _parse(f"line {number}", text)


def _read_values(pieces: Iterable[str], *, listed: bool) -> Iterator[Row | BadRecord]:
    """Cut at the brackets, so that a list of any length streams and each record is parsed by itself."""
    depth, in_string, carried = 0, False, ""
    outer_depth = int(listed)
    line, count = 1, 0
    record = _Record()
    for piece in pieces:
        piece, start = carried + piece, 0
        # An escape may straddle two pieces of a very long line.
        carried = "\\" * ((len(piece) - len(piece.rstrip("\\"))) % 2)
        piece = piece.removesuffix(carried)
        for token in _STRUCTURE.finditer(piece):
            mark = token[0]
            in_string ^= mark == '"'
            if in_string or mark not in "[]{},":
                continue
            between_records = depth <= outer_depth
            depth = max(depth + (mark in "[{") - (mark in "]}"), 0)
            if depth > outer_depth:
                continue
            record.add(piece[start : token.start() if between_records else token.end()], line)
            start = token.end()
            if record.length:
                count += 1
                yield record.parse(count)
                record = _Record()
        record.add(piece[start:], line)
        line += piece.endswith("\n")
    if depth:
        place = f"record {count + 1} (line {record.line or line})"
        yield BadRecord(
            place, "the JSON never closes: the file is cut short, or a quote or bracket is missing"
        )
    elif record.length:
        yield record.parse(count + 1)


class _Record:
    """One record's text as it arrives. Past the limit, only its length is kept."""

    def __init__(self) -> None:
        self.parts: list[str] = []
        self.length = 0
        self.line = 0

    def add(self, text: str, line: int) -> None:
        if self.length or text.strip():
            self.line = self.line or line
            self.length += len(text)
            if self.length <= MAX_EVENT_BYTES:
                self.parts.append(text)

    def parse(self, number: int) -> Row | BadRecord:
        place = f"record {number} (line {self.line})"
        if self.length > MAX_EVENT_BYTES:
            return BadRecord(place, TOO_LARGE)
        return _parse(place, "".join(self.parts))


def _parse(place: str, text: str) -> Row | BadRecord:
    if has_stray_bytes(text):
        return BadRecord(place, WRONG_ENCODING)
    try:
        return Row(place, parse_json_object(text))
    except InvalidInputError as error:
        return BadRecord(place, str(error))
