"""patsift's indexes on a cluster: generations behind the two public aliases, and shelves of notes."""

import time
from collections.abc import Sequence
from contextlib import suppress

from schemas.errors import UnavailableError
from search.document import SIDES, Side, flagged
from search.elastic.connection import AlreadyExistsError, Connection, Json
from search.elastic.mapping import (
    IS_TOMBSTONE,
    STORED_ONLY,
    digest,
    document_mapping,
    index_name,
    own_alias,
    public_alias,
)
from search.elastic.queries import compile_filter
from search.elastic.store import CONFLICT, ElasticStore, bulk_lines, position_of
from search.generations import FORMAT, Generation, Generations, check_format
from search.index import Record

_PUBLISHED = public_alias("published")
_RECORD_MAPPING = {
    "_meta": {"format": FORMAT},
    "dynamic": "strict",
    "properties": {"digest": {"type": "keyword"}, "key": STORED_ONLY, "body": STORED_ONLY},
}
_SETTINGS = {
    "auto_expand_replicas": "0-1",
    # Each query pays for each segment, and each batch adds two, so merge sooner than the default would.
    "merge.policy.floor_segment": "32mb",
    "merge.policy.segments_per_tier": 4,
}
_RECORDS_PER_PAGE = 1000
_START_SECONDS = 30


class ElasticBackend:
    kind = "elasticsearch"

    def __init__(self, connection: Connection) -> None:
        self._connection, self._client, self._ask = connection, connection.client, connection.ask
        self._checked_namespaces: set[str] = set()

    def generations(self) -> Generations:
        live, drafts = None, []
        for name, (names, meta) in self._describe(_PUBLISHED).items():
            if _PUBLISHED in names:
                check_format(meta.get("format"), f"The Elasticsearch index {name}")
                live = Generation(**meta["generation"])
            # A draft may be deleted, so a copy that someone keeps under a similar name must not pass for one.
            elif meta.get("format") == FORMAT and name == f"{_PUBLISHED}-{meta['generation']['name']}":
                drafts.append(Generation(**meta["generation"]))
        return Generations(live, drafts)

    def create(self, generation: Generation, *, live: bool) -> None:
        name = index_name("published", generation)
        self._create_index(name, document_mapping(generation), self._connection.shards)
        # If another process got there first, its encoder stands.
        generation = Generation(**self._describe(name)[name][1]["generation"])
        self._create_index(index_name("pending", generation), document_mapping(generation))
        actions = [_alias(index_name(side, generation), own_alias(side, generation)) for side in SIDES]
        actions += [_publish(side, generation) for side in SIDES if live]
        self._ask(self._client.indices.update_aliases, actions=actions)

    def store(self, generation: Generation) -> ElasticStore:
        return ElasticStore(self._connection, generation)

    def promote(self, draft: Generation, live: Generation) -> None:
        actions = [_publish(side, draft) for side in SIDES]
        actions += [{"remove_index": {"index": index_name(side, live)}} for side in SIDES]
        self._ask(self._client.indices.update_aliases, actions=actions)

    def discard(self, draft: Generation, live: Generation) -> None:
        # Naming the live indexes makes the whole step fail if the draft has just taken their place.
        actions = [_publish(side, live) for side in SIDES]
        for side in SIDES:
            name = index_name(side, draft)
            if name in self._describe(name):
                actions.append({"remove_index": {"index": name}})
        self._ask(self._client.indices.update_aliases, actions=actions)

    def read_records(self, namespace: str, keys: Sequence[str] | None = None) -> dict[str, Record]:
        if not self._has_namespace(namespace):
            return {}
        alias = _namespace_alias(namespace)
        if keys is None:
            self._ask(self._client.indices.refresh, index=alias)
            pages = self._connection.pages(
                alias, _RECORDS_PER_PAGE, sort=["digest"], seq_no_primary_term=True
            )
            hits = [hit for page in pages for hit in page]
        else:
            found = self._ask(self._client.mget, index=alias, ids=list(map(digest, keys)))["docs"]
            hits = [hit for hit in found if self._connection.complete(hit)["found"]]
        return {hit["_source"]["key"]: Record(hit["_source"]["body"], position_of(hit)) for hit in hits}

    def write_record(self, namespace: str, key: str, note: Record) -> bool:
        alias = _namespace_alias(namespace)
        if not self._has_namespace(namespace):
            self._create_index(f"{alias}-1", _RECORD_MAPPING)
            self._ask(self._client.indices.update_aliases, actions=[_alias(f"{alias}-1", alias)])
        source = {"digest": digest(key), "key": key, "body": note.body}
        lines = bulk_lines(alias, digest(key), note.version, source)
        [outcome] = self._ask(self._client.bulk, operations=[lines], require_alias=True)["items"][0].values()
        if outcome.get("error", {}).get("type") == CONFLICT:
            return False
        self._connection.complete(outcome)
        return True

    def delete_records(self, namespace: str, keys: Sequence[str]) -> None:
        if self._has_namespace(namespace):
            self._connection.delete([(_namespace_alias(namespace), digest(key)) for key in keys])

    def close(self) -> None:
        self._connection.close()

    def _describe(self, prefix: str) -> dict[str, tuple[set[str], Json]]:
        """For each index with a name or alias that starts so: all its names, and its `_meta`."""
        found = self._ask(
            self._client.indices.get,
            index=f"{prefix}*",
            expand_wildcards=["open", "closed"],
            filter_path=["*.aliases", "*.mappings._meta", "*.settings.index.uuid"],
        )
        return {
            name: ({name, *index.get("aliases", ())}, index.get("mappings", {}).get("_meta", {}))
            for name, index in found.items()
        }

    def _has_namespace(self, namespace: str) -> bool:
        if namespace not in self._checked_namespaces:
            for name, (names, meta) in self._describe(_namespace_alias(namespace)).items():
                if _namespace_alias(namespace) in names:
                    check_format(meta.get("format"), f"The Elasticsearch index {name}")
                    self._checked_namespaces.add(namespace)
        return namespace in self._checked_namespaces

    def _create_index(self, name: str, mapping: Json, shards: int = 1) -> None:
        """Return once it answers. Aliases come afterwards, so that nobody finds an index that is starting."""
        settings = _SETTINGS | {"number_of_shards": shards}
        with suppress(AlreadyExistsError):
            self._ask(self._client.indices.create, index=name, mappings=mapping, settings=settings)
        deadline = time.monotonic() + _START_SECONDS
        while True:
            try:
                self._ask(self._client.count, index=name)
                return
            except UnavailableError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)


def _namespace_alias(namespace: str) -> str:
    return f"patsift-notes-{namespace}"


def _alias(index: str, alias: str, **options: object) -> Json:
    return {"add": {"index": index, "alias": alias, "is_write_index": True, **options}}


def _publish(side: Side, generation: Generation) -> Json:
    """The alias for people. It hides tombstones and filings that await their result, and takes no writes."""
    live = {"bool": {"must_not": [IS_TOMBSTONE, compile_filter(flagged("unready"))]}}
    return _alias(index_name(side, generation), public_alias(side), filter=live, is_write_index=False)
