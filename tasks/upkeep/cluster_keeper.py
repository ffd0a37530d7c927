"""The cluster keeper: the map learns from each filing once, and documents follow the map's changes.

The map is written by compare-and-set, together with a journal of the documents that it has just learned
from. Those are then recorded as learned. No keeper learns more until the journal that it read is recorded.
So a document is unknown to the map, in its journal, or recorded, wherever a keeper dies and however many run.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from models.effects.clustering.cluster_map import ClusterMap, MapUpdate
from models.effects.space import Vectors
from search.document import NEEDS_RESULT, SIDES, Address, Document, assigned_under
from search.filters import AllOf, AnyOf
from search.index import Index, Query
from search.storage.backlog import cluster_backlog
from tasks.stages.effects import EffectModel, effects_of, read_effects
from tasks.upkeep.effect_map import learned_among, read_map, record_as_learned, write_map

_BATCH = 256
_RECENT_EFFECTS = 1024


class ClusterKeeper:
    def __init__(self, index: Index, model: EffectModel) -> None:
        self._index = index
        self._model = model
        # Losing either of these costs only time.
        self._recorded_journal: list[Address] = []
        self._recent: deque[Vectors] = deque(maxlen=_RECENT_EFFECTS)

    def drain(self) -> None:
        while self.step():
            pass

    def step(self) -> int:
        """Do one bounded piece of work, and return how many documents it concerned. 0: nothing is waiting."""
        clusters, version = read_map(self._index, self._model.first_map)
        journal = cast(list[Address], clusters.journal)
        if journal != self._recorded_journal:
            self._record(journal)
        reassigned = self._reassign_outdated(clusters)
        backlog = cluster_backlog(self._index)
        waiting = backlog.sample(_BATCH)
        if self._learn(clusters, version, sorted(waiting)):
            backlog.remove(waiting)
        return reassigned + len(waiting)

    def _learn(self, clusters: ClusterMap, version: str | None, keys: Sequence[str]) -> bool:
        """False if another keeper wrote the map first."""
        stored = self._index.get([(side, key) for key in keys for side in SIDES])
        learned = learned_among(self._index, list(stored.values()))
        documents = [new for address, new in stored.items() if new.effects.cluster and address not in learned]
        if not documents:
            return True
        # A filing can be on both sides. It moves the neurons once, and its published text votes on labels.
        counted = {key for _, key in learned}
        updates = []
        for document, found in zip(documents, read_effects(self._model, documents), strict=True):
            updates.append(
                MapUpdate(found.mentions, document.key not in counted, document.side == "published")
            )
            counted.add(document.key)
            self._recent.extend(mention.features for mention in found.mentions)
        clusters.learn(updates, self._recent)
        journal = [document.address for document in documents]
        clusters.journal = list(journal)
        if not write_map(self._index, clusters, version):
            return False
        self._record(journal)
        return True

    def _record(self, journal: list[Address]) -> None:
        record_as_learned(self._index, journal)
        self._recorded_journal = journal

    def _reassign_outdated(self, clusters: ClusterMap) -> int:
        """After a merge or a split, any document. After a new label, only results, which spell it out."""
        if not clusters.outdated:
            return 0
        moved = assigned_under(clusters.outdated_by_moves())
        outdated = AnyOf([moved, AllOf([NEEDS_RESULT, assigned_under(clusters.outdated)])])
        [matches] = self._index.search([Query(_BATCH, outdated)])
        stored = self._index.get([match.summary.address for match in matches]).values()
        documents = [old for old in stored if not clusters.outdated.isdisjoint(old.assignment_versions)]
        read_effects(self._model, documents)  # In one batch, which the model remembers.
        # One that loses its write is found again.
        self._index.write([self._assigned(clusters, document) for document in documents])
        return len(documents)

    def _assigned(self, clusters: ClusterMap, document: Document) -> Document:
        effects, versions = effects_of(clusters, read_effects(self._model, [document])[0])
        return replace(document, effects=effects, assignment_versions=versions)
