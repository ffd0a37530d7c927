"""One SQLite file, shared safely between threads and processes."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from schemas.errors import FormatError, UnavailableError
from search.generations import FORMAT, GenerationClosedError, check_format

_LOCK_PATIENCE_SECONDS = 60


class Database:
    def __init__(self, path: Path, schema: str | None = None) -> None:
        """Open the file. With a schema, create it if need be."""
        self.path = path
        self.lock = threading.RLock()
        self._closed = False
        with self._translated_errors():
            if schema and not path.exists():
                _create(path, schema)
            self._connection = sqlite3.connect(
                f"{path.absolute().as_uri()}?mode=rw",
                uri=True,
                timeout=_LOCK_PATIENCE_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
            try:
                check_format(self._connection.execute("PRAGMA user_version").fetchone()[0], str(path))
                # A filing is acknowledged once written, so a commit must survive a power cut.
                self._connection.execute("PRAGMA synchronous = FULL")
                # Withdrawn text must not stay readable in the file's free pages.
                self._connection.execute("PRAGMA secure_delete = ON")
                self._connection.execute("PRAGMA journal_size_limit = 16000000")
            except BaseException:
                self._connection.close()
                raise

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """One snapshot, or one atomic change, held by one thread at a time."""
        with self.lock:
            if self._closed:
                raise GenerationClosedError("The index has been closed or replaced. Try again.")
            with self._translated_errors(), self._connection:
                self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield self._connection

    def empty_log(self) -> None:
        """Drop the earlier versions of pages that the write-ahead log still holds."""
        with self.lock, self._translated_errors():
            self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self.lock:
            self._closed = True
            self._connection.close()

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            raise UnavailableError(
                f"Cannot use the index in {self.path.parent} ({error}). "
                "Check that the disk has room and that PATSIFT_HOME is yours to write."
            ) from None
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:
                raise
            raise FormatError(
                f"{self.path} is damaged ({error}). Restore its folder from a backup."
            ) from None


def _create(path: Path, schema: str) -> None:
    """Build the file under another name, so that nobody ever opens half of one."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(path.parent / "create.lock", mode=0o600):
        if path.exists():
            return
        unfinished = path.with_suffix(".new")
        unfinished.unlink(missing_ok=True)
        unfinished.touch(mode=0o600)  # SQLite gives its journals the same permissions.
        connection = sqlite3.connect(unfinished)
        try:
            connection.executescript(
                f"PRAGMA page_size = 16384; PRAGMA journal_mode = MEMORY; BEGIN; {schema};"
                f"PRAGMA user_version = {FORMAT}; COMMIT; PRAGMA journal_mode = WAL"
            )
        finally:
            connection.close()
        unfinished.rename(path)
