"""The cluster keeper: teaches the map each filing once, and brings documents up to date with the map.

Exactly once rests on three rules. The map is written by compare-and-set, together with a journal of the
addresses that it has just learned from. Those documents are then marked `taught`. No keeper looks for new
lessons until every address in the journal that it read is marked. So a filing is either unknown to the map,
in its journal, or marked, wherever a keeper is killed and however many run.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from models.effects.clustering.cluster_map import ClusterMap, MapUpdate
from models.effects.space import Vectors
from schemas.effects import UNTAUGHT
from search.document import SIDES, Document
from search.filters import OneOf
from search.index import Address, Index, Query
from search.storage.writing import update_with_retry
from tasks.stages.effects import EffectModel, effects_of, read_effects
from tasks.upkeep.effect_map import read_map, write_map

_BATCH = 256
_RECENT_EFFECTS = 1024


class ClusterKeeper:
    def __init__(self, index: Index, model: EffectModel) -> None:
        self._index = index
        self._model = model
        # Losing either of these costs only time.
        self._marked_journal: list[Address] = []
        self._recent: deque[Vectors] = deque(maxlen=_RECENT_EFFECTS)

    def drain(self) -> None:
        while self.step():
            pass

    def step(self) -> int:
        """Do one bounded piece of work, and return how many documents it concerned. 0: nothing is waiting."""
        clusters, version = read_map(self._index, self._model.first_map)
        journal = cast(list[Address], clusters.journal)
        if journal != self._marked_journal:
            self._mark(clusters, list(self._index.get(journal).values()))
            self._marked_journal = journal
        queries = [
            Query(_BATCH, OneOf("flags", flags)) for flags in ([UNTAUGHT], sorted(clusters.outdated)) if flags
        ]
        new, *outdated = [
            [(match.summary.side, match.summary.key) for match in found]
            for found in self._index.search(queries)
        ]
        followed = self._follow(clusters, outdated[0]) if outdated else 0
        return followed + self._teach(clusters, version, new)

    def _teach(self, clusters: ClusterMap, version: str | None, addresses: Sequence[Address]) -> int:
        if not addresses:
            return 0
        # A search can lag, and a filing can stand on both sides: only a fresh read of both tells.
        stored = self._index.get(list(dict.fromkeys((side, key) for _, key in addresses for side in SIDES)))
        known = {document.key for document in stored.values() if document.in_cluster_map}
        documents = [
            document for document in stored.values() if UNTAUGHT in document.flags and not document.tombstone
        ]
        if not documents:
            return 0
        lessons = []
        for document, reading in zip(documents, read_effects(self._model, documents), strict=True):
            lessons.append(
                MapUpdate(reading.mentions, document.key not in known, document.side == "published")
            )
            known.add(document.key)
            self._recent.extend(finding.features for finding in reading.mentions)
        clusters.learn(lessons, self._recent)
        journal = [document.address for document in documents]
        clusters.journal = list(journal)
        if write_map(self._index, clusters, version):
            self._mark(clusters, documents)
            self._marked_journal = journal
        return len(documents)

    def _mark(self, clusters: ClusterMap, documents: Sequence[Document]) -> None:
        """Tombstones are marked too: a filing that is published meanwhile must not teach again."""

        def marked(document: Document) -> Document | None:
            return (
                None
                if document.in_cluster_map
                else replace(self._assigned(clusters, document), in_cluster_map=True)
            )

        update_with_retry(self._index, documents, marked)

    def _follow(self, clusters: ClusterMap, addresses: Sequence[Address]) -> int:
        """Reassign documents after a merge, a split or a new label."""
        stored = list(self._index.get(addresses).values()) if addresses else []
        behind = [
            old for old in stored if not (old.tombstone or clusters.outdated.isdisjoint(old.effect_stamps))
        ]
        read_effects(self._model, behind)  # In one batch, which the model remembers.
        documents = [self._assigned(clusters, document) for document in behind]
        if documents:
            # One that loses its write is found again.
            self._index.write(documents)
        return len(documents)

    def _assigned(self, clusters: ClusterMap, document: Document) -> Document:
        if document.tombstone:
            return document
        effects, stamps = effects_of(clusters, read_effects(self._model, [document])[0])
        return replace(document, effects=effects, effect_stamps=stamps)
