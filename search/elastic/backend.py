"""patsift's indexes on a cluster: generations behind the two public aliases."""

from search.document import HIDDEN_UNTIL_RESULT, SIDES, Side
from search.elastic.connection import Json, alias_action
from search.elastic.mapping import (
    IS_TOMBSTONE,
    document_mapping,
    index_name,
    own_alias,
    public_alias,
)
from search.elastic.queries import compile_filter
from search.elastic.records import ElasticRecords
from search.elastic.store import ElasticStore
from search.generations import FORMAT, Generation, Generations, check_format

_PUBLISHED = public_alias("published")


class ElasticBackend(ElasticRecords):
    kind = "elasticsearch"

    def generations(self) -> Generations:
        live, drafts = None, []
        for name, (names, meta) in self._connection.describe(_PUBLISHED).items():
            if _PUBLISHED in names:
                check_format(meta.get("format"), f"The Elasticsearch index {name}")
                live = Generation(**meta["generation"])
            # A draft may be deleted, so a copy that someone keeps under a similar name must not pass for one.
            elif meta.get("format") == FORMAT and name == f"{_PUBLISHED}-{meta['generation']['name']}":
                drafts.append(Generation(**meta["generation"]))
        return Generations(live, drafts)

    def create(self, generation: Generation, *, live: bool) -> None:
        name = index_name("published", generation)
        self._connection.create_index(name, document_mapping(generation), self._connection.shards)
        # If another process got there first, its encoder stands.
        generation = Generation(**self._connection.describe(name)[name][1]["generation"])
        self._connection.create_index(index_name("pending", generation), document_mapping(generation))
        actions = [alias_action(index_name(side, generation), own_alias(side, generation)) for side in SIDES]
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
            if name in self._connection.describe(name):
                actions.append({"remove_index": {"index": name}})
        self._ask(self._client.indices.update_aliases, actions=actions)

    def close(self) -> None:
        self._connection.close()


def _publish(side: Side, generation: Generation) -> Json:
    """The alias for people. It hides tombstones and filings that await their result, and takes no writes."""
    live = {"bool": {"must_not": [IS_TOMBSTONE, compile_filter(HIDDEN_UNTIL_RESULT)]}}
    return alias_action(index_name(side, generation), public_alias(side), filter=live, is_write_index=False)
