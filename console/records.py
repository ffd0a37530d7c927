"""The records of a command's files: the good ones stream on, and each bad one is named."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from typer import Exit

from console.progress import say
from console.readers import BadRecord, read_events
from schemas.errors import InvalidInputError
from schemas.event import Event


class Records:
    def __init__(self, files: Sequence[Path], encoding: str) -> None:
        self._files = files
        self._encoding = encoding
        self.good = 0
        self.bad = 0

    def __iter__(self) -> Iterator[Event]:
        for file in self._files:
            try:
                for record in read_events(file, encoding=self._encoding):
                    if isinstance(record, BadRecord):
                        self._refuse(f"{record.place}: {record.cause}")
                    else:
                        self.good += 1
                        yield record
            except (InvalidInputError, OSError) as error:
                self._refuse(str(error))

    def exit_if_any_bad(self) -> None:
        if self.bad:
            say(f"{self.bad:,} bad, named above; the other {self.good:,} went through.")
            raise Exit(1)

    def _refuse(self, message: str) -> None:
        self.bad += 1
        say(f"patsift: {message}")
