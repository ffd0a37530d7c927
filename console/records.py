"""The records of a command's files: the good ones stream on, and each bad one is named."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from typer import Exit

from console.progress import say
from console.readers import BadRecord, read_events
from schemas.errors import InvalidInputError
from schemas.event import Event


class Records:
    def __init__(
        self,
        files: Sequence[Path],
        encoding: str,
        columns: Sequence[str] | None = None,
        date_order: str | None = None,
    ) -> None:
        if columns or date_order:
            raise InvalidInputError("--column and --date-order are not supported yet")
        self._files = files
        self._encoding = encoding
        self.good = 0
        self.bad = 0

    def __iter__(self) -> Iterator[Event]:
        for file in self._files:
            for record in read_events(file, encoding=self._encoding):
                if isinstance(record, BadRecord):
                    self.bad += 1
                    say(f"patsift: {record}")
                else:
                    self.good += 1
                    yield record

    def check(self) -> None:
        """Read everything and report, with nothing stored."""
        print(f"Read {sum(1 for _ in self):,}; nothing was stored or sent.")
        self.finish()

    def finish(self) -> None:
        """Report on the reading, and exit non-zero if a record was bad."""
        if self.bad:
            say(f"{self.bad:,} bad, named above; the other {self.good:,} went through.")
            raise Exit(1)
