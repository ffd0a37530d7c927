"""One generation of the embedded index: its documents in one SQLite file, and the search files beside it.

Every write takes the next sequence number. That number is the document's version, and it tells the search
files, and a reindex, what they have yet to read.
"""

import sqlite3
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import orjson
import zstandard

from schemas.batches import batched
from schemas.errors import UnavailableError
from search.document import SIDES, Address, Document, Side
from search.embedded.database import Database
from search.embedded.search_files import Changes, SearchFiles
from search.embedded.searcher import Searcher
from search.entries import Entry, make_entry, unpack_summary, unpack_vector
from search.filters import EVERYTHING, Filter
from search.generations import FORMAT, Cursor, Format1Document, Generation, GenerationClosedError
from search.index import Match, Page, Query

# The large values have tables of their own, so that reading summaries pages none of them in.
_PARAGRAPHS = "CREATE TABLE IF NOT EXISTS paragraphs (row INTEGER PRIMARY KEY, terms BLOB) STRICT"
SCHEMA = f"""
CREATE TABLE entries (
    row INTEGER PRIMARY KEY, sequence INTEGER UNIQUE, side TEXT, key TEXT, tombstone INTEGER,
    card TEXT, UNIQUE (key, side)
) STRICT;
CREATE TABLE sources (row INTEGER PRIMARY KEY, source BLOB) STRICT;
CREATE TABLE features (row INTEGER PRIMARY KEY, vector BLOB) STRICT;
{_PARAGRAPHS};
CREATE TABLE state (frozen INTEGER) STRICT;
INSERT INTO state VALUES (0)
"""
# Format 1 has the same tables, with postings of its own in these places.
_DROP_FORMAT_1 = (
    "DROP TABLE vocabulary",
    "ALTER TABLE entries DROP COLUMN fields",
    "ALTER TABLE features DROP COLUMN terms",
    f"PRAGMA user_version = {FORMAT}",
)
_SELECT_DOCUMENT = """
SELECT row, side, key, entries.sequence, source, vector
FROM entries LEFT JOIN sources USING (row) LEFT JOIN features USING (row)
"""
_WRITE_ENTRY = """
INSERT INTO entries (sequence, side, key, tombstone, card) VALUES (?, ?, ?, ?, ?) ON CONFLICT (key, side)
DO UPDATE SET sequence = excluded.sequence, tombstone = excluded.tombstone, card = excluded.card
RETURNING row
"""
# The row stays, on no side and with no key, so that the search files learn that it is gone.
_EMPTY_ENTRY = """
UPDATE entries SET sequence = ?, side = NULL, key = NULL, tombstone = 1, card = NULL
WHERE side = ? AND key = ? RETURNING row
"""
_SCAN_PAGE = 64
# Each page of changes is one commit of the search files, and is held in memory.
_CHANGES_PER_PAGE, _BYTES_PER_PAGE = 2048, 8 * 2**20


class EmbeddedStore:
    def __init__(self, database: Database, generation: Generation, check_exists: Callable[[], None]) -> None:
        self._database = database
        self.generation = generation
        self._check_exists = check_exists
        self._compressor = zstandard.ZstdCompressor()
        self._decompressor = zstandard.ZstdDecompressor()

    def get(self, addresses: Sequence[Address]) -> dict[Address, Document]:
        select = _SELECT_DOCUMENT + "WHERE side = ? AND key = ?"
        with self._transaction() as sql:
            records = {address: sql.execute(select, address).fetchone() for address in addresses}
            return {address: self._document(record) for address, record in records.items() if record}

    def paragraph_terms(self, addresses: Sequence[Address]) -> dict[Address, bytes]:
        select = "SELECT terms FROM entries JOIN paragraphs USING (row) WHERE side = ? AND key = ?"
        with self._transaction() as sql:
            return {address: terms for address in addresses for (terms,) in sql.execute(select, address)}

    def citations(self, addresses: Sequence[Address]) -> dict[Address, list[str]]:
        documents = self.get(addresses).values()
        return {document.address: document.event.cited for document in documents if document.event.cited}

    def write(self, documents: Sequence[Document], *, refresh: bool = True) -> list[bool]:
        """The next search makes it searchable, whatever `refresh` says."""
        entries = [make_entry(document, self.generation.dimensions) for document in documents]
        with self._transaction(write=True) as sql:
            _refuse_if_frozen(sql)
            numbered = enumerate(zip(documents, entries, strict=True), _last_sequence(sql) + 1)
            versions = [self._put(sql, sequence, document, entry) for sequence, (document, entry) in numbered]
        for document, version in zip(documents, versions, strict=True):
            document.version = version or document.version
        return [version is not None for version in versions]

    def delete(self, addresses: Sequence[Address]) -> None:
        with self._transaction(write=True) as sql:
            for address in addresses:
                for (row,) in sql.execute(_EMPTY_ENTRY, (_last_sequence(sql) + 1, *address)).fetchall():
                    for table in ("sources", "features", "paragraphs"):
                        sql.execute(f"DELETE FROM {table} WHERE row = ?", [row])
        self._database.empty_log()
        self.refresh()

    def refresh(self) -> None:
        with self._searching():
            pass

    def merge(self) -> None:
        """tantivy merges its files as they are written."""

    def search(self, queries: Sequence[Query]) -> list[list[Match]]:
        select = (
            "SELECT row, card FROM entries WHERE NOT tombstone AND row IN (SELECT value FROM json_each(?))"
        )
        with self._searching() as (searcher, sql):
            answers = searcher.search(queries)
            rows = list({row for answer in answers for row, _ in answer})
            summaries = {
                row: unpack_summary(packed)
                for row, packed in sql.execute(select, [orjson.dumps(rows).decode()])
            }
        return [
            [Match(summaries[row], score) for row, score in answer if row in summaries] for answer in answers
        ]

    def browse(self, query: Query, *, offset: int = 0, facets: Sequence[str] = ()) -> Page:
        with self._searching() as (searcher, sql):
            rows, total, counts = searcher.browse(query, offset, facets)
            return Page(self._read_rows(sql, rows), total, counts)

    def cross_count(self, rows: str, columns: str, query: Query) -> dict[tuple[str, str], int]:
        with self._searching() as (searcher, _):
            return searcher.cross_count(rows, columns, query)

    def scan(
        self, where: Filter = EVERYTHING, sides: Sequence[Side] = SIDES
    ) -> Generator[Document, None, None]:
        with self._searching() as (searcher, _):
            rows = searcher.select(where, sides)
        # No transaction stays open while the caller works, so it may write as it goes.
        for page in batched(rows, _SCAN_PAGE):
            with self._transaction() as sql:
                documents = self._read_rows(sql, page)
            yield from documents

    def changes(self, cursor: Cursor, size: int) -> Iterator[tuple[list[Address], Cursor]]:
        select = "SELECT side, key, sequence FROM entries WHERE side NOT NULL AND sequence BETWEEN ? AND ?"
        seen = cursor.get("sequence", 0)
        with self._transaction() as sql:
            last = _last_sequence(sql)
        while True:
            with self._transaction() as sql:
                records = sql.execute(
                    select + " ORDER BY sequence LIMIT ?", (seen + 1, last, size)
                ).fetchall()
            if not records:
                return
            seen = records[-1][2]
            yield [(side, key) for side, key, _ in records], {"sequence": seen}

    def format_1_documents(self) -> Iterator[Format1Document]:
        with self._transaction() as sql:
            if not _is_format_1(sql):
                return
        with self._transaction(write=True) as sql:
            sql.execute(_PARAGRAPHS)
            rows = [row for (row,) in sql.execute("SELECT row FROM sources")]
        for row in rows:
            with self._transaction() as sql:
                record = sql.execute(_SELECT_DOCUMENT + "WHERE row = ?", [row]).fetchone()
                _, _, key, _, source, _ = record
                state = orjson.loads(self._decompressor.decompress(source))["state"] if source else {}
                old = Format1Document(self._document(record), key, state) if "freshness" in state else None
            if old:
                yield old

    def mark_upgraded(self) -> None:
        with self._transaction() as sql:
            if not _is_format_1(sql):
                return
        with self._transaction(write=True) as sql:
            for statement in _DROP_FORMAT_1 if _is_format_1(sql) else ():
                sql.execute(statement)

    def set_frozen(self, frozen: bool) -> None:
        with self._transaction(write=True) as sql:
            sql.execute("UPDATE state SET frozen = ?", [frozen])

    def check_writable(self) -> None:
        with self._transaction() as sql:
            _refuse_if_frozen(sql)

    def counts(self, *, tombstones: bool) -> dict[Side, int]:
        select = "SELECT side, count(*) FROM entries WHERE side NOT NULL AND (? OR NOT tombstone) GROUP BY 1"
        with self._transaction() as sql:
            return dict.fromkeys(SIDES, 0) | dict(sql.execute(select, [tombstones]))

    def bytes_used(self) -> int:
        select = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        with self._transaction() as sql:
            return int(sql.execute(select).fetchone()[0]) + self._search_files.bytes_used()

    def close(self) -> None:
        self._database.close()

    @cached_property
    def _search_files(self) -> SearchFiles:
        return SearchFiles(self._database.path, self.generation.dimensions)

    @contextmanager
    def _transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        self._check_exists()
        with self._database.transaction(write=write) as sql:
            yield sql

    @contextmanager
    def _searching(self) -> Iterator[tuple[Searcher, sqlite3.Connection]]:
        """A searcher that sees every write committed so far."""
        with self._transaction() as sql:
            try:
                files = self._search_files
                if files.sequence < _last_sequence(sql):
                    files.catch_up(lambda seen: self._changes_since(sql, seen))
            except (ValueError, OSError):  # tantivy's errors are ValueErrors, and may quote a term.
                self._check_exists()  # A reindex may just have deleted the files.
                raise UnavailableError(
                    f"Cannot update the search files in {self._database.path.parent}. Check that the disk "
                    "has room. If it has, delete the *.search-* folder there, which is then made again."
                ) from None
            yield Searcher(files, self.generation.dimensions), sql

    def _changes_since(self, sql: sqlite3.Connection, seen: int) -> Iterator[Changes]:
        page: list[tuple[int, Document | None]] = []
        size = sequence = 0
        for record in sql.execute(
            _SELECT_DOCUMENT + "WHERE entries.sequence > ? ORDER BY entries.sequence", [seen]
        ):
            row, _, _, sequence, source, _ = record
            page.append((row, self._document(record) if source else None))
            size += len(source or b"")
            if len(page) == _CHANGES_PER_PAGE or size >= _BYTES_PER_PAGE:
                yield sequence, page
                page, size = [], 0
        if page:
            yield sequence, page

    def _put(self, sql: sqlite3.Connection, sequence: int, document: Document, entry: Entry) -> str | None:
        stored = sql.execute("SELECT sequence FROM entries WHERE side = ? AND key = ?", document.address)
        if document.version != next((self.generation.version(found) for (found,) in stored), None):
            return None
        [(row,)] = sql.execute(
            _WRITE_ENTRY, (sequence, *document.address, document.tombstone, document.summary.pack())
        )
        source = self._compressor.compress(orjson.dumps(entry.source))
        sql.execute("INSERT OR REPLACE INTO sources VALUES (?, ?)", (row, source))
        sql.execute("INSERT OR REPLACE INTO features (row, vector) VALUES (?, ?)", (row, entry.vector))
        sql.execute("DELETE FROM paragraphs WHERE row = ?", [row])
        if entry.paragraph_terms:
            sql.execute("INSERT INTO paragraphs VALUES (?, ?)", (row, entry.paragraph_terms))
        return self.generation.version(sequence)

    def _read_rows(self, sql: sqlite3.Connection, rows: Sequence[int]) -> list[Document]:
        select = _SELECT_DOCUMENT + "WHERE row = ? AND side NOT NULL"
        return [self._document(record) for row in rows for record in sql.execute(select, [row])]

    def _document(self, record: Sequence[Any]) -> Document:
        _, side, _, sequence, source, vector = record
        return Document.from_source(
            side,
            orjson.loads(self._decompressor.decompress(source)),
            unpack_vector(vector) if vector else None,
            self.generation.version(sequence),
        )


def _last_sequence(sql: sqlite3.Connection) -> int:
    return int(sql.execute("SELECT max(sequence) FROM entries").fetchone()[0] or 0)


def _is_format_1(sql: sqlite3.Connection) -> bool:
    return bool(sql.execute("PRAGMA user_version").fetchone()[0] == 1)


def _refuse_if_frozen(sql: sqlite3.Connection) -> None:
    if sql.execute("SELECT frozen FROM state").fetchone()[0]:
        raise GenerationClosedError("A reindex has frozen the index. Run `patsift reindex` again.")
