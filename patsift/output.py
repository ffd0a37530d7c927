"""Files that may name unpublished filings."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def private_file(path: Path) -> Iterator[IO[bytes]]:
    """Write a file that only its owner can read. An earlier one is replaced only once this one is whole."""
    if path.exists() and not path.is_file():  # A pipe or a device.
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()
    with tempfile.TemporaryDirectory(prefix=".patsift-", dir=target.parent) as folder:
        draft = Path(folder, target.name)
        draft.touch(mode=0o600)
        with draft.open("wb") as file:
            yield file
        draft.replace(target)
