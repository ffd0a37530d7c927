"""The records of a command's files: the good ones stream on, and a report says how they were read."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from typer import Exit

from patsift.progress import say
from patsift.readers import BadRecord, read_file
from patsift.readers.date_order import DateOrders
from patsift.readers.headers import header_key
from patsift.readers.reading import Reading, chosen_columns
from schemas.errors import InvalidInputError
from schemas.event import Event
from schemas.patents.dates import DATE_ORDERS
from schemas.patents.numbers import application_office, office_of

_Layout = tuple[tuple[str, str | None], ...]


class InputFiles:
    def __init__(
        self,
        files: Sequence[Path],
        encoding: str,
        columns: Sequence[str] | None = None,
        date_order: str | None = None,
    ) -> None:
        self._files = files
        self._encoding = encoding
        self._chosen = chosen_columns(columns or ())
        self._date_order = date_order and date_order.lower()
        if self._date_order not in (None, *DATE_ORDERS):
            raise InvalidInputError(f"--date-order {date_order} is unknown; give {', '.join(DATE_ORDERS)}")
        self._layouts: dict[_Layout, list[Path]] = {}
        self._gaps: Counter[str] = Counter()
        self.good = 0
        self.bad = 0

    def __iter__(self) -> Iterator[Event]:
        for file in self._files:
            reading = Reading(self._encoding, self._chosen, DateOrders(self._date_order))
            for record in read_file(file, reading):
                if isinstance(record, BadRecord):
                    self.bad += 1
                    say(f"patsift: {record}")
                else:
                    self.good += 1
                    self._gaps.update(_gaps_of(record))
                    yield record
            if reading.columns:
                self._layouts.setdefault(tuple(reading.columns.items()), []).append(file)

    def refuse(self, id: str, cause: str) -> None:
        """Count as bad a record that was read well, but that the command would not take."""
        self.good -= 1
        self.bad += 1
        say(f"patsift: {id}: {cause}")

    def check(self) -> None:
        """Read everything and report, with nothing stored."""
        print(f"Read {sum(1 for _ in self):,}; nothing was stored or sent.")
        self.finish()

    def finish(self) -> None:
        """Report on the reading, and exit non-zero if a record was bad or a chosen column was not there."""
        for layout, files in self._layouts.items():
            say(f"{files[0]}{f' and {len(files) - 1:,} more' if files[1:] else ''}:")
            for line in _describe(layout):
                say("  " + "".join(letter if letter.isprintable() else " " for letter in line))
        if self._gaps:
            say(f"Of the records read: {'; '.join(f'{n:,} {gap}' for gap, n in self._gaps.items())}.")
        seen = {header_key(header) for layout in self._layouts for header, _ in layout}
        absent = [f"{f}={name}" for f, name in self._chosen.items() if name and header_key(name) not in seen]
        for option in absent:
            say(f"patsift: --column {option}: no file has that column")
        if self.bad:
            say(f"{self.bad:,} bad, named above; the other {self.good:,} went through.")
        if self.bad or absent:
            raise Exit(1)


def _describe(layout: _Layout) -> Iterator[str]:
    if read := [name if name == field else f"{name} -> {field}" for name, field in layout if field]:
        yield f"read: {'; '.join(read)}"
    if ignored := [name for name, field in layout if not field]:
        yield f"ignored: {'; '.join(ignored)} (to read one, give --column FIELD=HEADER)"


def _gaps_of(event: Event) -> Iterator[str]:
    if event.type != "withdrawn":
        if not event.filing_date:
            yield "with no filing date"
        if not event.publication_date:
            yield "with no publication date"
        if not (event.filing_date or event.priority_date or event.publication_date):
            yield "with no date at all"
    if not (office_of(event.id) or application_office(event.id)):
        yield "with a number of unknown form"
