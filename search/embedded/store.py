"""One generation of the embedded index, in one SQLite file.

Every write takes the next sequence number. That number is the document's version, and it tells each
process's in-memory copies, and a reindex, what they have yet to read.
"""

import sqlite3
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

import orjson
import zstandard

from search.document import SIDES, Address, Document, Side
from search.embedded.database import Database
from search.embedded.vocabulary import Vocabulary
from search.entries import Entry, make_entry, unpack_vector
from search.filters import EVERYTHING, Filter
from search.generations import Cursor, Format1Document, Generation, GenerationClosedError
from search.index import Match, Page, Query

if TYPE_CHECKING:
    from search.embedded.searcher import Searcher

# Three tables by row, so that each reader pages in only what it needs.
SCHEMA = """
CREATE TABLE entries (
    row INTEGER PRIMARY KEY, sequence INTEGER UNIQUE, side TEXT, key TEXT, tombstone INTEGER,
    card TEXT, fields BLOB, UNIQUE (key, side)
) STRICT;
CREATE TABLE sources (row INTEGER PRIMARY KEY, source BLOB) STRICT;
CREATE TABLE features (row INTEGER PRIMARY KEY, sequence INTEGER UNIQUE, vector BLOB, terms BLOB) STRICT;
CREATE TABLE vocabulary (term TEXT PRIMARY KEY, number INTEGER) STRICT, WITHOUT ROWID;
CREATE TABLE state (frozen INTEGER, terms INTEGER) STRICT;
INSERT INTO state VALUES (0, 0)
"""
_SELECT_DOCUMENT = """
SELECT side, entries.sequence, source, vector
FROM entries JOIN sources USING (row) JOIN features USING (row)
"""
_WRITE_ENTRY = """
INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?) ON CONFLICT (key, side) DO UPDATE
SET sequence = excluded.sequence, tombstone = excluded.tombstone, card = excluded.card,
    fields = excluded.fields
RETURNING row
"""
# Most rewrites only add a result. Those leave the features, and the copies made from them, alone.
_WRITE_FEATURES = """
INSERT INTO features VALUES (?, ?, ?, ?) ON CONFLICT (row) DO UPDATE
SET sequence = excluded.sequence, vector = excluded.vector, terms = excluded.terms
WHERE vector IS NOT excluded.vector OR terms IS NOT excluded.terms
"""
# The row stays, on no side and with no key, so that other processes learn that it is gone.
_EMPTY_ENTRY = """
UPDATE entries SET sequence = ?, side = NULL, key = NULL, tombstone = 1, card = '',
    fields = CAST('{}' AS BLOB)
WHERE side = ? AND key = ? RETURNING row
"""
_SCAN_PAGE = 64


class EmbeddedStore:
    def __init__(self, database: Database, generation: Generation, check_exists: Callable[[], None]) -> None:
        self._database = database
        self.generation = generation
        self._check_exists = check_exists
        self._vocabulary = Vocabulary()
        self._compressor = zstandard.ZstdCompressor()
        self._decompressor = zstandard.ZstdDecompressor()

    def get(self, addresses: Sequence[Address]) -> dict[Address, Document]:
        select = _SELECT_DOCUMENT + "WHERE side = ? AND key = ?"
        with self._transaction() as sql:
            records = {address: sql.execute(select, address).fetchone() for address in addresses}
            return {address: self._document(record) for address, record in records.items() if record}

    def write(self, documents: Sequence[Document], *, refresh: bool = True) -> list[bool]:
        entries = [make_entry(document, self.generation.dimensions) for document in documents]
        with (
            self._database.lock,
            self._vocabulary.forgetting_on_error(),
            self._transaction(write=True) as sql,
        ):
            _refuse_if_frozen(sql)
            bags = self._vocabulary.pack(sql, [" ".join(entry.source["terms"].values()) for entry in entries])
            first = _last_sequence(sql) + 1
            versions = [
                self._put(sql, sequence, *parts)
                for sequence, parts in enumerate(zip(documents, entries, bags, strict=True), first)
            ]
        for document, version in zip(documents, versions, strict=True):
            document.version = version or document.version
        return [version is not None for version in versions]

    def delete(self, addresses: Sequence[Address]) -> None:
        with self._transaction(write=True) as sql:
            for address in addresses:
                sequence = _last_sequence(sql) + 1
                for (row,) in sql.execute(_EMPTY_ENTRY, (sequence, *address)).fetchall():
                    sql.execute("DELETE FROM sources WHERE row = ?", [row])
                    sql.execute(_WRITE_FEATURES, (row, sequence, None, b""))

    def refresh(self) -> None:
        """Every search reads the latest commit, so there is nothing to wait for."""

    def search(self, queries: Sequence[Query]) -> list[list[Match]]:
        with self._transaction() as sql:
            return self._searcher.search(sql, queries)

    def browse(self, query: Query, *, offset: int = 0, facets: Sequence[str] = ()) -> Page:
        with self._transaction() as sql:
            rows, total, counts = self._searcher.browse(sql, query, offset, facets)
            return Page(self._read_rows(sql, rows), total, counts)

    def cross_count(self, rows: str, columns: str, query: Query) -> dict[tuple[str, str], int]:
        with self._transaction() as sql:
            return self._searcher.cross_count(sql, rows, columns, query)

    def scan(
        self, where: Filter = EVERYTHING, sides: Sequence[Side] = SIDES
    ) -> Generator[Document, None, None]:
        with self._transaction() as sql:
            rows = self._searcher.select(sql, where, sides)
        # No transaction stays open while the caller works, so it may write as it goes.
        for start in range(0, len(rows), _SCAN_PAGE):
            with self._transaction() as sql:
                documents = self._read_rows(sql, rows[start : start + _SCAN_PAGE].tolist())
            yield from documents

    def changes(self, cursor: Cursor, size: int) -> Iterator[tuple[list[Address], Cursor]]:
        select = "SELECT side, key, sequence FROM entries WHERE key > '' AND sequence > ? AND sequence <= ?"
        seen = cursor.get("sequence", 0)
        with self._transaction() as sql:
            last = _last_sequence(sql)
        while True:
            with self._transaction() as sql:
                records = sql.execute(select + " ORDER BY sequence LIMIT ?", (seen, last, size)).fetchall()
            if not records:
                return
            seen = records[-1][2]
            yield [(side, key) for side, key, _ in records], {"sequence": seen}

    def format_1_documents(self) -> Iterator[Format1Document]:
        return iter(())

    def mark_upgraded(self) -> None:
        pass

    def set_frozen(self, frozen: bool) -> None:
        with self._transaction(write=True) as sql:
            sql.execute("UPDATE state SET frozen = ?", [frozen])

    def check_writable(self) -> None:
        with self._transaction() as sql:
            _refuse_if_frozen(sql)

    def counts(self, *, tombstones: bool) -> dict[Side, int]:
        select = "SELECT side, count(*) FROM entries WHERE key > '' AND (? OR NOT tombstone) GROUP BY side"
        with self._transaction() as sql:
            return dict.fromkeys(SIDES, 0) | dict(sql.execute(select, [tombstones]))

    def bytes_used(self) -> int:
        select = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        with self._transaction() as sql:
            return int(sql.execute(select).fetchone()[0])

    def close(self) -> None:
        self._database.close()

    @cached_property
    def _searcher(self) -> "Searcher":
        # Importing SciPy takes longer than all that `show` has to do.
        from search.embedded.searcher import Searcher

        return Searcher(self._vocabulary, self.generation.dimensions)

    @contextmanager
    def _transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        self._check_exists()
        with self._database.transaction(write=write) as sql:
            yield sql

    def _put(
        self, sql: sqlite3.Connection, sequence: int, document: Document, entry: Entry, bag: bytes
    ) -> str | None:
        stored = sql.execute("SELECT sequence FROM entries WHERE side = ? AND key = ?", document.address)
        if document.version != next((self.generation.version(found) for (found,) in stored), None):
            return None
        fields = orjson.dumps(entry.keywords | entry.days)
        values = (sequence, *document.address, document.tombstone, document.summary.pack(), fields)
        [(row,)] = sql.execute(_WRITE_ENTRY, values)
        source = self._compressor.compress(orjson.dumps(entry.source))
        sql.execute("INSERT OR REPLACE INTO sources VALUES (?, ?)", (row, source))
        sql.execute(_WRITE_FEATURES, (row, sequence, entry.vector, bag))
        return self.generation.version(sequence)

    def _read_rows(self, sql: sqlite3.Connection, rows: Sequence[int]) -> list[Document]:
        select = _SELECT_DOCUMENT + "WHERE row = ?"
        return [self._document(sql.execute(select, [row]).fetchone()) for row in rows]

    def _document(self, record: Sequence[Any]) -> Document:
        side, sequence, source, vector = record
        return Document.from_source(
            side,
            orjson.loads(self._decompressor.decompress(source)),
            unpack_vector(vector) if vector else None,
            self.generation.version(sequence),
        )


def _last_sequence(sql: sqlite3.Connection) -> int:
    return int(sql.execute("SELECT max(sequence) FROM entries").fetchone()[0] or 0)


def _refuse_if_frozen(sql: sqlite3.Connection) -> None:
    if sql.execute("SELECT frozen FROM state").fetchone()[0]:
        raise GenerationClosedError("A reindex has frozen the index. Run `patsift reindex` again.")
