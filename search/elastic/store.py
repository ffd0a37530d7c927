"""One generation on Elasticsearch: an index for each side."""

import math
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager

import orjson

from schemas.batches import batched
from schemas.errors import FormatError, InvalidInputError
from search.document import SIDES, Address, Document, Side
from search.elastic.conditions import compile_filter
from search.elastic.connection import CONFLICT, Connection, Json, SearchTimeoutError, bulk_lines, position_of
from search.elastic.mapping import (
    FIELDS,
    IS_TOMBSTONE,
    document_id,
    document_mapping,
    from_source,
    own_alias,
    read_bytes,
    read_summary,
    to_source,
)
from search.elastic.queries import can_filter_afterwards, counting_body, search_body, unfiltered_body
from search.filters import EVERYTHING, Filter, OneOf, reads_positions
from search.generations import Cursor, Format1Document, Generation
from search.index import DEEPEST_MATCH, FACET_SIZE, Match, Page, Query

WORD_SEARCH_MILLISECONDS = 10_000
_BULK_BYTES = 8 * 2**20
# Elasticsearch stops merging at 5 GB. A larger segment would keep replaced documents for a long time.
_SEGMENT_BYTES = 4 * 2**30
_MERGE_SECONDS = 6 * 3600
_GETS_AT_ONCE = 1000
_SEARCHES_AT_ONCE = 256
_SCAN_PAGE = 256
_SUMMARY, _KEY = FIELDS["card"], FIELDS["key"]
# Keys of this shape were made from a number that format 1 could read, and have not changed.
_PLAIN_KEY = r"[A-Z]{2,4}[0-9]+([A-Z][0-9]?|\.[0-9X])?"
_NO_SOURCE = {"stored_fields": "_none_"}
_SUMMARY_ONLY = _NO_SOURCE | {"docvalue_fields": [_SUMMARY]}


class ElasticStore:
    def __init__(self, connection: Connection, generation: Generation) -> None:
        self._connection, self._client, self._ask = connection, connection.client, connection.ask
        self.generation = generation
        self._aliases = {side: own_alias(side, generation) for side in SIDES}

    def get(self, addresses: Sequence[Address]) -> dict[Address, Document]:
        found = {}
        for some in batched(dict.fromkeys(addresses), _GETS_AT_ONCE):
            wanted = [{"_index": self._aliases[side], "_id": document_id(key)} for side, key in some]
            for address, hit in zip(some, self._ask(self._client.mget, docs=wanted)["docs"], strict=True):
                if self._connection.complete(hit)["found"]:
                    found[address] = self._document(hit)
        return found

    def write(self, documents: Sequence[Document], *, refresh: bool = True) -> list[bool]:
        operations = [
            bulk_lines(
                self._aliases[document.side],
                document_id(document.key),
                document.version,
                to_source(document, self.generation),
            )
            for document in documents
        ]
        outcomes = []
        for bulk in _bulks(operations):
            answer = self._ask(self._client.bulk, operations=bulk, refresh=refresh, require_alias=True)
            outcomes += [outcome for item in answer["items"] for outcome in item.values()]
        stored = []
        for document, outcome in zip(documents, outcomes, strict=True):
            if (error := outcome.get("error")) is None:
                document.version = self.generation.version(position_of(outcome))
            elif error["type"] != CONFLICT:
                raise self._connection.failure(error, outcome["status"], document=document.event.id)
            stored.append(error is None)
        return stored

    def delete(self, addresses: Sequence[Address]) -> None:
        operations = [
            {"delete": {"_index": self._aliases[side], "_id": document_id(key)}} for side, key in addresses
        ]
        for item in self._ask(self._client.bulk, operations=operations, refresh=True)["items"]:
            self._connection.complete(item["delete"])

    def refresh(self) -> None:
        self._ask(self._client.indices.refresh, index=self._names(SIDES))

    def merge(self) -> None:
        alias, indices = self._aliases["published"], self._client.indices
        self._ask(indices.flush, index=alias)
        [index] = self._ask(indices.stats, index=alias, metric="store", level="shards")["indices"].values()
        largest = max(
            copy["store"]["size_in_bytes"] for copies in index["shards"].values() for copy in copies
        )
        patient = self._client.options(request_timeout=_MERGE_SECONDS).indices
        self._ask(patient.forcemerge, index=alias, max_num_segments=math.ceil(largest / _SEGMENT_BYTES))
        self.refresh()

    def search(self, queries: Sequence[Query]) -> list[list[Match]]:
        dimensions = self.generation.dimensions
        unfiltered = {
            place: unfiltered_body(query, dimensions)
            for place, query in enumerate(queries)
            if can_filter_afterwards(query)
        }
        bodies = {
            place: unfiltered.get(place) or search_body(query, dimensions)
            for place, query in enumerate(queries)
        }
        hits = self._search_many(queries, bodies)
        for place in unfiltered:
            hits[place] = [hit for hit in hits[place] if "matched_queries" in hit][: queries[place].size]
        short = [place for place in unfiltered if len(hits[place]) < queries[place].size]
        hits |= self._search_many(
            queries, {place: search_body(queries[place], dimensions) for place in short}
        )
        return [[_match(query, hit) for hit in hits[place]] for place, query in enumerate(queries)]

    def paragraph_terms(self, addresses: Sequence[Address]) -> dict[Address, bytes]:
        found = self._doc_values(addresses, FIELDS["paragraph_terms"])
        return {address: read_bytes(encoded) for address, [encoded] in found.items()}

    def citations(self, addresses: Sequence[Address]) -> dict[Address, list[str]]:
        return self._doc_values(addresses, "cited")

    def browse(self, query: Query, *, offset: int = 0, facets: Sequence[str] = ()) -> Page:
        counts = {name: {"terms": {"field": FIELDS[name], "size": FACET_SIZE}} for name in facets}
        page = {"from_": offset if query.size else 0, "size": query.size, "seq_no_primary_term": True}
        answer = self._search_once(query, **page, aggs=counts, track_total_hits=True)
        return Page(
            [self._document(hit) for hit in answer["hits"]["hits"]],
            answer["hits"]["total"]["value"],
            {
                name: {
                    bucket["key"]: bucket["doc_count"] for bucket in answer["aggregations"][name]["buckets"]
                }
                for name in facets
            },
        )

    def cross_count(self, rows: str, columns: str, query: Query) -> dict[tuple[str, str], int]:
        sources = [
            {"row": {"terms": {"field": FIELDS[rows]}}},
            {"column": {"terms": {"field": FIELDS[columns]}}},
        ]
        pairs: Json = {"sources": sources, "size": DEEPEST_MATCH}
        counts = {}
        while True:
            found = self._search_once(query, size=0, aggs={"pairs": {"composite": pairs}})["aggregations"][
                "pairs"
            ]
            for bucket in found["buckets"]:
                counts[bucket["key"]["row"], bucket["key"]["column"]] = bucket["doc_count"]
            if len(found["buckets"]) < pairs["size"]:
                return counts
            pairs["after"] = found["after_key"]

    def scan(
        self, where: Filter = EVERYTHING, sides: Sequence[Side] = SIDES
    ) -> Generator[Document, None, None]:
        self.refresh()
        search = {"query": compile_filter(where), "sort": [_KEY], "seq_no_primary_term": True}
        for side in sides:
            for hits in self._connection.pages(self._aliases[side], _SCAN_PAGE, **search):
                yield from map(self._document, hits)

    def changes(self, cursor: Cursor, size: int) -> Iterator[tuple[list[Address], Cursor]]:
        # Writes become visible out of order. Up to a checkpoint read before the refresh, there are no gaps.
        checkpoints = {side: self._checkpoints(side) for side in SIDES}
        self.refresh()
        for side in SIDES:
            for shard, checkpoint in checkpoints[side].items():
                part = f"{side} {shard}"
                for hits in self._connection.pages(
                    self._aliases[side],
                    size,
                    preference=f"_shards:{shard}",
                    query={"range": {"_seq_no": {"gt": cursor.get(part, -1), "lte": checkpoint}}},
                    sort=["_seq_no"],
                    docvalue_fields=[_KEY],
                    **_NO_SOURCE,
                ):
                    cursor = {**cursor, part: hits[-1]["sort"][0]}
                    yield [(side, hit["fields"][_KEY][0]) for hit in hits], cursor

    def format_1_documents(self) -> Iterator[Format1Document]:
        if self.generation.format != 1 or self._meta().get("upgraded"):
            return
        # Format 2 only adds fields, so its documents can be written here too.
        properties = document_mapping(self.generation)["properties"]
        self._ask(self._client.indices.put_mapping, index=self._names(SIDES), properties=properties)
        self.refresh()
        has_work = compile_filter(OneOf("flags", ["news", "stale", "untaught", "unready"]))
        oddly_spelt = {"bool": {"must_not": {"regexp": {_KEY: _PLAIN_KEY}}}}
        search = {"query": {"bool": {"should": [has_work, oddly_spelt]}}, "sort": [_KEY]}
        for alias in self._aliases.values():
            for hits in self._connection.pages(alias, _SCAN_PAGE, seq_no_primary_term=True, **search):
                for hit in hits:
                    if "freshness" in (state := hit["_source"]["state"]):
                        yield Format1Document(self._document(hit), hit["sort"][0], state)

    def mark_upgraded(self) -> None:
        if self.generation.format == 1 and not (meta := self._meta()).get("upgraded"):
            self._ask(
                self._client.indices.put_mapping, index=self._names(SIDES), meta=meta | {"upgraded": True}
            )

    def _meta(self) -> Json:
        [index] = self._ask(self._client.indices.get_mapping, index=self._aliases["published"]).values()
        meta: Json = index["mappings"]["_meta"]
        return meta

    def set_frozen(self, frozen: bool) -> None:
        indices, names = self._client.indices, self._names(SIDES)
        if not frozen:
            self._ask(indices.put_settings, index=names, settings={"index.blocks.write": None})
            return
        # Unlike the setting, this waits for writes in flight. The flush brings the checkpoints up to them.
        if not self._ask(indices.add_block, index=",".join(names), block="write")["acknowledged"]:
            raise self._connection.failure({"type": "write_block_not_acknowledged"}, None)
        self._ask(indices.flush, index=names)

    def check_writable(self) -> None:
        # The pattern covers the records' indexes too. A full disk shows as a block of this kind.
        found = self._ask(self._client.indices.get_settings, index="patsift-*", name="index.blocks.*")
        for index in found.values():
            blocks = index["settings"]["index"]["blocks"]
            if any(blocks.get(kind) == "true" for kind in ("write", "read_only", "read_only_allow_delete")):
                raise self._connection.failure({"type": "cluster_block_exception"}, None)

    def counts(self, *, tombstones: bool) -> dict[Side, int]:
        self.refresh()
        query = None if tombstones else {"bool": {"must_not": IS_TOMBSTONE}}
        return {
            side: self._ask(self._client.count, index=alias, query=query)["count"]
            for side, alias in self._aliases.items()
        }

    def bytes_used(self) -> int:
        answer = self._ask(self._client.indices.stats, index=self._names(SIDES), metric="store")
        return int(answer["_all"]["primaries"].get("store", {}).get("size_in_bytes", 0))

    def _names(self, sides: Sequence[Side]) -> list[str]:
        return [self._aliases[side] for side in sides]

    def _target(self, query: Query) -> Json:
        target = {"index": self._names(query.sides), "allow_partial_search_results": False}
        # By its own statistics, a small pending index would score the same text quite differently.
        return target | {"search_type": "dfs_query_then_fetch"} if query.terms else target

    def _doc_values(self, addresses: Sequence[Address], field: str) -> dict[Address, list[str]]:
        """One field of the documents that have it. This costs far less than reading their source."""
        found: dict[Address, list[str]] = {}
        for side in SIDES:
            for keys in batched(sorted({key for on, key in addresses if on == side}), _GETS_AT_ONCE):
                answer = self._ask(
                    self._client.search,
                    index=self._aliases[side],
                    query={"constant_score": {"filter": compile_filter(OneOf("key", keys))}},
                    size=len(keys),
                    docvalue_fields=[_KEY, field],
                    allow_partial_search_results=False,
                    **_NO_SOURCE,
                )
                hits = (hit["fields"] for hit in answer["hits"]["hits"])
                found |= {(side, hit[_KEY][0]): hit[field] for hit in hits if field in hit}
        return found

    def _search_many(self, queries: Sequence[Query], bodies: Mapping[int, Json]) -> dict[int, list[Json]]:
        """The hits of each body. Its key is the place of its query."""
        hits = {}
        for places in batched(bodies, _SEARCHES_AT_ONCE):
            lines = []
            for place in places:
                body = bodies[place] | self._time_limit(queries[place]) | _SUMMARY_ONLY
                lines += [orjson.dumps(self._target(queries[place])), orjson.dumps(body)]
            answers = self._ask(self._client.msearch, searches=lines)["responses"]
            for place, answer in zip(places, answers, strict=True):
                with _blaming_words(queries[place]):
                    hits[place] = self._connection.complete(answer)["hits"]["hits"]
        return hits

    def _search_once(self, query: Query, **arguments: object) -> Json:
        search = self._target(query) | counting_body(query) | self._time_limit(query)
        with _blaming_words(query):
            return self._ask(self._client.search, **search, **arguments)

    def _time_limit(self, query: Query) -> Json:
        """Only a search for phrases has one. The cost of the others does not depend on what a user types."""
        if not reads_positions(query.where):
            return {}
        if self.generation.format == 1:
            raise FormatError("This index cannot search for phrases yet. Run `patsift reindex`.")
        return {"timeout": f"{WORD_SEARCH_MILLISECONDS}ms"}

    def _checkpoints(self, side: Side) -> dict[str, int]:
        answer = self._ask(
            self._client.indices.stats, index=self._aliases[side], metric="docs", level="shards"
        )
        [index] = answer["indices"].values()
        # Every copy that a search may reach holds all writes up to its primary's global checkpoint.
        checkpoints = {
            shard: copy["seq_no"]["global_checkpoint"]
            for shard, copies in index["shards"].items()
            for copy in copies
            if copy["routing"]["primary"] and "seq_no" in copy
        }
        if len(checkpoints) < len(index["shards"]):
            raise self._connection.failure({"type": "primary_shard_recovering"}, None)
        return checkpoints

    def _document(self, hit: Json) -> Document:
        [side] = hit["_source"]["search"]["side"]
        return from_source(side, hit["_source"], self.generation.version(position_of(hit)))


def _match(query: Query, hit: Json) -> Match:
    score = (hit["_score"] or 0.0) if query.vector is None else 2 * hit["_score"] - 1
    return Match(read_summary(hit["fields"][_SUMMARY][0]), score)


@contextmanager
def _blaming_words(query: Query) -> Iterator[None]:
    """Any other search that runs out of time is an outage, and its filing must be tried again."""
    try:
        yield
    except SearchTimeoutError:
        if not reads_positions(query.where):
            raise
        raise InvalidInputError(
            f"This search takes more than {WORD_SEARCH_MILLISECONDS / 1000:g} seconds. Use rarer words, "
            "longer stems before *, or a field or class to narrow it."
        ) from None


def _bulks(operations: list[bytes]) -> Iterator[list[bytes]]:
    bulk: list[bytes] = []
    size = 0
    for operation in operations:
        if bulk and size + len(operation) > _BULK_BYTES:
            yield bulk
            bulk, size = [], 0
        bulk.append(operation)
        size += len(operation)
    if bulk:
        yield bulk
