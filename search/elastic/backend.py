"""patsift's indexes on a cluster: generations behind the two public aliases."""

from collections.abc import Mapping

from schemas.errors import UnavailableError
from search.document import HIDDEN_UNTIL_RESULT, SIDES, Side
from search.elastic.conditions import compile_filter
from search.elastic.connection import Json, alias_action
from search.elastic.mapping import (
    IS_TOMBSTONE,
    document_mapping,
    index_name,
    own_alias,
    public_alias,
)
from search.elastic.records import ElasticRecords
from search.elastic.store import ElasticStore
from search.generations import READABLE_FORMATS, Generation, Generations, check_format

_PUBLISHED = public_alias("published")


class ElasticBackend(ElasticRecords):
    kind = "elasticsearch"

    def generations(self) -> Generations:
        indexes = self._connection.describe(_PUBLISHED) | self._connection.describe(public_alias("pending"))
        _refuse_mixed_generations(indexes)
        live, drafts = None, []
        for name, (names, meta) in indexes.items():
            if _PUBLISHED in names:
                check_format(meta.get("format"), f"The Elasticsearch index {name}")
                live = _generation(meta)
            # A draft may be deleted, so a copy that someone keeps under a similar name must not pass for one.
            elif meta.get("format") in READABLE_FORMATS and name == index_name(
                "published", _generation(meta)
            ):
                drafts.append(_generation(meta))
        return Generations(live, drafts)

    def create(self, generation: Generation, *, live: bool) -> None:
        name = index_name("published", generation)
        self._connection.create_index(name, document_mapping(generation), self._connection.shards)
        # If another process got there first, its encoder stands.
        generation = _generation(self._connection.describe(name)[name][1])
        name = index_name("pending", generation)
        self._connection.create_index(name, document_mapping(generation), self._connection.pending_shards)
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


def _generation(meta: Json) -> Generation:
    return Generation(**meta["generation"] | {"format": meta["format"]})


def _refuse_mixed_generations(indexes: Mapping[str, tuple[set[str], Json]]) -> None:
    """Restoring a snapshot from before a reindex leaves this state, in which withdrawn text is found."""
    public = {public_alias(side) for side in SIDES}
    behind_aliases = {name: meta for name, (names, meta) in indexes.items() if names & public}
    if len({meta.get("generation", {}).get("name") for meta in behind_aliases.values()}) > 1:
        raise UnavailableError(
            f"The aliases lead to more than one generation: {', '.join(sorted(behind_aliases))}. "
            "Delete both indexes of the generation that you do not want. To go back to a snapshot, "
            'follow "Backup and restore" in docs/index.md.'
        )


def _publish(side: Side, generation: Generation) -> Json:
    """The alias for people. It hides tombstones and filings that await their result, and takes no writes."""
    live = {"bool": {"must_not": [IS_TOMBSTONE, compile_filter(HIDDEN_UNTIL_RESULT)]}}
    return alias_action(index_name(side, generation), public_alias(side), filter=live, is_write_index=False)
