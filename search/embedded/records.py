"""Records in the embedded index: one table of its catalogue."""

from collections.abc import Mapping, Sequence

import orjson

from search.embedded.database import Database
from search.index import Record

_SELECT = "SELECT key, body, version FROM notes WHERE shelf = ?"
# Random, so that a key that is deleted and written again does not repeat a version.
_NEW_VERSION = "random()"


class EmbeddedRecords:
    def __init__(self, catalogue: Database) -> None:
        self._catalogue = catalogue

    def read_records(self, namespace: str, keys: Sequence[str] | None = None) -> dict[str, Record]:
        if keys is None:
            return self._select(_SELECT, namespace)
        named = f"{_SELECT} AND key IN (SELECT value FROM json_each(?))"
        return self._select(named, namespace, orjson.dumps(list(keys)).decode())

    def sample_records(self, namespace: str, size: int) -> dict[str, Record]:
        return self._select(f"{_SELECT} ORDER BY random() LIMIT ?", namespace, size)

    def count_records(self, namespace: str) -> int:
        with self._catalogue.transaction() as sql:
            return int(sql.execute("SELECT count(*) FROM notes WHERE shelf = ?", [namespace]).fetchone()[0])

    def write_record(self, namespace: str, key: str, record: Record) -> bool:
        values = {"namespace": namespace, "key": key, "body": record.body, "version": record.version}
        statement = (
            f"INSERT OR IGNORE INTO notes VALUES (:namespace, :key, {_NEW_VERSION}, :body)"
            if record.version is None
            else f"UPDATE notes SET body = :body, version = {_NEW_VERSION}"
            " WHERE shelf = :namespace AND key = :key AND version = :version"
        )
        with self._catalogue.transaction(write=True) as sql:
            return sql.execute(statement, values).rowcount == 1

    def put_records(self, namespace: str, bodies: Mapping[str, str]) -> None:
        statement = f"INSERT OR REPLACE INTO notes VALUES (?, ?, {_NEW_VERSION}, ?)"
        with self._catalogue.transaction(write=True) as sql:
            sql.executemany(statement, [(namespace, key, body) for key, body in bodies.items()])

    def delete_records(self, namespace: str, versions: Mapping[str, str | None]) -> None:
        statement = "DELETE FROM notes WHERE shelf = ? AND key = ? AND version = coalesce(?, version)"
        with self._catalogue.transaction(write=True) as sql:
            sql.executemany(statement, [(namespace, key, version) for key, version in versions.items()])

    def _select(self, statement: str, *values: str | int) -> dict[str, Record]:
        with self._catalogue.transaction() as sql:
            return {key: Record(body, str(version)) for key, body, version in sql.execute(statement, values)}
