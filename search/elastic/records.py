"""Records on Elasticsearch: one small index for each namespace, created by its first write."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from search.elastic.connection import (
    CONFLICT,
    Connection,
    Json,
    MissingIndexError,
    alias_action,
    bulk_lines,
    only_at,
    position_of,
)
from search.elastic.mapping import STORED_ONLY, digest
from search.generations import check_format
from search.index import Record

T = TypeVar("T")

_MAPPING = {
    "_meta": {"format": 1},
    "dynamic": "strict",
    "properties": {"digest": {"type": "keyword"}, "key": STORED_ONLY, "body": STORED_ONLY},
}
_PAGE_SIZE = 1000


class ElasticRecords:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._client, self._ask = connection, connection.client, connection.ask
        self._existing: set[str] = set()

    def read_records(self, namespace: str, keys: Sequence[str] | None = None) -> dict[str, Record]:
        def read_all(alias: str) -> dict[str, Record]:
            self._ask(self._client.indices.refresh, index=alias)
            pages = self._connection.pages(alias, _PAGE_SIZE, sort=["digest"], seq_no_primary_term=True)
            return _records(hit for page in pages for hit in page)

        def read_named(alias: str) -> dict[str, Record]:
            found = self._ask(self._client.mget, index=alias, ids=list(map(digest, keys or ())))["docs"]
            return _records(hit for hit in found if self._connection.complete(hit)["found"])

        return self._if_exists(namespace, read_all if keys is None else read_named) or {}

    def sample_records(self, namespace: str, size: int) -> dict[str, Record]:
        def sample(alias: str) -> dict[str, Record]:
            self._ask(self._client.indices.refresh, index=alias)
            query: Json = {"function_score": {"random_score": {}}}
            answer = self._ask(
                self._client.search, index=alias, query=query, size=size, seq_no_primary_term=True
            )
            return _records(answer["hits"]["hits"])

        return self._if_exists(namespace, sample) or {}

    def count_records(self, namespace: str) -> int:
        def count(alias: str) -> int:
            self._ask(self._client.indices.refresh, index=alias)
            return int(self._ask(self._client.count, index=alias)["count"])

        return self._if_exists(namespace, count) or 0

    def write_record(self, namespace: str, key: str, record: Record) -> bool:
        lines = bulk_lines(_alias(namespace), digest(key), record.version, _source(key, record.body))
        return self._write(namespace, [lines])

    def put_records(self, namespace: str, bodies: Mapping[str, str]) -> None:
        operations: list[object] = []
        for key, body in bodies.items():
            operations += [{"index": {"_index": _alias(namespace), "_id": digest(key)}}, _source(key, body)]
        self._write(namespace, operations)

    def delete_records(self, namespace: str, versions: Mapping[str, str | None]) -> None:
        operations = [
            {"delete": {"_index": _alias(namespace), "_id": digest(key), **only_at(version)}}
            for key, version in versions.items()
        ]
        self._if_exists(namespace, lambda _: self._bulk(operations))

    def _write(self, namespace: str, operations: Sequence[object]) -> bool:
        written = self._if_exists(namespace, lambda _: self._bulk(operations))
        if written is not None:
            return written
        alias = _alias(namespace)
        self._connection.create_index(f"{alias}-1", _MAPPING)
        self._ask(self._client.indices.update_aliases, actions=[alias_action(f"{alias}-1", alias)])
        return self._bulk(operations)

    def _bulk(self, operations: Sequence[object]) -> bool:
        """False if any operation met another version."""
        items = self._ask(self._client.bulk, operations=operations, require_alias=True)["items"]
        outcomes = [outcome for item in items for outcome in item.values()]
        others = [outcome for outcome in outcomes if outcome.get("error", {}).get("type") != CONFLICT]
        for outcome in others:
            self._connection.complete(outcome)
        return len(others) == len(outcomes)

    def _if_exists(self, namespace: str, action: Callable[[str], T]) -> T | None:
        """The action on the namespace's alias, or None if its index was never made or has been lost."""
        alias = _alias(namespace)
        if namespace not in self._existing:
            for name, (names, meta) in self._connection.describe(alias).items():
                if alias in names:
                    check_format(meta.get("format"), f"The Elasticsearch index {name}")
                    self._existing.add(namespace)
        if namespace in self._existing:
            with suppress(MissingIndexError):
                return action(alias)
            self._existing.discard(namespace)
        return None


def _alias(namespace: str) -> str:
    return f"patsift-notes-{namespace}"


def _source(key: str, body: str) -> Json:
    return {"digest": digest(key), "key": key, "body": body}


def _records(hits: Iterable[Json]) -> dict[str, Record]:
    return {hit["_source"]["key"]: Record(hit["_source"]["body"], position_of(hit)) for hit in hits}
