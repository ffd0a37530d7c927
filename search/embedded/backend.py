"""The embedded index's folder: a catalogue of generations and records, and the files of each generation."""

import shutil
import sqlite3
import threading
from functools import partial
from pathlib import Path

from search.embedded.database import Database
from search.embedded.records import EmbeddedRecords
from search.embedded.store import SCHEMA, EmbeddedStore
from search.generations import Generation, GenerationClosedError, Generations

_CATALOGUE = """
CREATE TABLE generations (name TEXT PRIMARY KEY, encoder TEXT, dimensions INTEGER, live INTEGER) STRICT;
CREATE TABLE notes (shelf TEXT, key TEXT, version INTEGER, body TEXT, PRIMARY KEY (shelf, key)) STRICT
"""
_REPLACED = "A reindex has replaced these documents. Try again."


class EmbeddedBackend(EmbeddedRecords):
    kind = "embedded"

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        super().__init__(Database(folder / "catalogue.db", _CATALOGUE))
        self._stores: dict[Generation, EmbeddedStore] = {}
        self._lock = threading.Lock()

    def generations(self) -> Generations:
        with self._catalogue.transaction() as sql:
            rows = sql.execute("SELECT live, name, encoder, dimensions FROM generations").fetchall()
        live = next((Generation(*row[1:]) for row in rows if row[0]), None)
        return Generations(live, [Generation(*row[1:]) for row in rows if not row[0]])

    def create(self, generation: Generation, *, live: bool) -> None:
        with self._catalogue.transaction(write=True) as sql:
            if live and sql.execute("SELECT 1 FROM generations WHERE live").fetchone():
                return
            Database(self._path(generation.name), SCHEMA).close()
            sql.execute("INSERT OR IGNORE INTO generations VALUES (?, ?, ?, ?)", (*generation[:3], live))

    def store(self, generation: Generation) -> EmbeddedStore:
        live, drafts = self.generations()
        with self._lock:
            for gone in self._stores.keys() - {live, *drafts}:
                self._stores.pop(gone).close()
            if generation not in self._stores:
                self._stores[generation] = EmbeddedStore(
                    Database(self._path(generation.name)), generation, partial(self._check_exists, generation)
                )
            return self._stores[generation]

    def promote(self, draft: Generation, live: Generation) -> None:
        with self._catalogue.transaction(write=True) as sql:
            promoted = sql.execute("UPDATE generations SET live = 1 WHERE name = ?", [draft.name]).rowcount
            retired = sql.execute("DELETE FROM generations WHERE name = ?", [live.name]).rowcount
            if not (promoted and retired):
                raise GenerationClosedError(_REPLACED)
        self._remove_unlisted_files()

    def discard(self, draft: Generation, live: Generation) -> None:
        with self._catalogue.transaction(write=True) as sql:
            sql.execute("DELETE FROM generations WHERE name = ? AND NOT live", [draft.name])
        self._remove_unlisted_files()

    def close(self) -> None:
        for store in self._stores.values():
            store.close()
        self._catalogue.close()

    def _path(self, name: str) -> Path:
        return self._folder / f"documents-{name}.db"

    def _check_exists(self, generation: Generation) -> None:
        with self._catalogue.transaction() as sql:
            if generation.name not in _names(sql):
                raise GenerationClosedError(_REPLACED)

    def _remove_unlisted_files(self) -> None:
        # The write lock keeps out `create`, whose file exists before it is listed.
        with self._catalogue.transaction(write=True) as sql:
            listed = {self._path(name).stem for name in _names(sql)}
            for path in self._folder.glob("documents-*"):
                if path.stem in listed:
                    continue
                if path.is_dir():
                    shutil.rmtree(path, ignore_errors=True)
                else:
                    path.unlink(missing_ok=True)


def _names(sql: sqlite3.Connection) -> list[str]:
    return [name for (name,) in sql.execute("SELECT name FROM generations")]
