"""Progress of long work, on stderr."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def with_progress(items: Iterable[Item], label: str, unit: str, total: int | None = None) -> Iterator[Item]:
    """Short work shows nothing, and a log file gets an update only now and then."""
    interval = 0.5 if sys.stderr.isatty() else 15.0
    with tqdm(total=total, desc=label, unit=f" {unit}", delay=2 * interval, mininterval=interval) as bar:
        for item in items:
            yield item
            bar.update()


def say(message: str) -> None:
    """One line on stderr that does not garble a progress bar."""
    tqdm.write(message, file=sys.stderr)
