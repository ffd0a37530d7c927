"""The cluster map as the index stores it, and what readers see of it. Loads no model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from models.effects.clustering.cluster_map import ClusterMap
from schemas.effects import Cluster
from search.document import ONE_COPY, SIDES, Address, Document
from search.filters import AllOf, Filter, OneOf
from search.index import Index, Query, Record
from search.storage.backlog import cluster_backlog

_NAMESPACE, _KEY = "effects", "map"
# One empty record for each document that the map has learned from.
_LEARNED = "clustered"


def read_map(index: Index, first: ClusterMap) -> tuple[ClusterMap, str | None]:
    """A private copy of the stored map, or of `first` if there is none yet, and the stored version."""
    note = index.read_records(_NAMESPACE, [_KEY]).get(_KEY) or Record(first.to_json())
    return ClusterMap.from_json(note.body), note.version


def write_map(index: Index, changed: ClusterMap, version: str | None) -> bool:
    """False if another keeper has written since that version."""
    return index.write_record(_NAMESPACE, _KEY, Record(changed.to_json(), version))


def record_as_learned(index: Index, addresses: Sequence[Address]) -> None:
    index.put_records(_LEARNED, dict.fromkeys(map(" ".join, addresses), ""))


def learned_among(index: Index, documents: Sequence[Document]) -> set[Address]:
    recorded = index.read_records(_LEARNED, [" ".join(document.address) for document in documents])
    return {one.address for one in documents if one.in_cluster_map or " ".join(one.address) in recorded}


def forget_filings(index: Index, keys: Sequence[str]) -> None:
    """Remove erased filings' keys from the keeper's records."""
    cluster_backlog(index).remove(dict.fromkeys(keys))
    while True:
        clusters, version = read_map(index, ClusterMap())
        journal = [address for address in clusters.journal if address[1] not in keys]
        if journal == clusters.journal or write_map(index, replace(clusters, journal=journal), version):
            break
    index.delete_records(_LEARNED, {f"{side} {key}": None for key in keys for side in SIDES})


@dataclass(frozen=True)
class ClusterView:
    clusters: dict[str, Cluster]
    successors: dict[str, str]

    def resolve(self, cluster: str) -> str | None:
        """The live cluster for a present or former id."""
        return cluster if cluster in self.clusters else self.successors.get(cluster)

    def filter(self, cluster: str) -> Filter:
        """The cluster's documents, including those that have yet to follow a merge."""
        live = self.resolve(cluster) or cluster
        return OneOf("effect", [live, *(old for old, new in self.successors.items() if new == live)])


def read_clusters(index: Index) -> ClusterView:
    stored, _ = read_map(index, ClusterMap())
    places = stored.places() if stored.neurons else {}
    clusters = {
        cluster: Cluster(cluster, label, *places[cluster]) for cluster, label in stored.labels.items()
    }
    return ClusterView(clusters, stored.successors)


def count_by_effect(
    index: Index, clusters: ClusterView, field: str, query: Query
) -> dict[tuple[str, str], int]:
    """How many documents there are for each value of a keyword field and each live cluster."""
    counts = index.cross_count(field, "effect", query)
    live = {id: clusters.resolve(id) for _, id in counts}
    ids_in_use = Counter(live.values())
    matrix = {(value, cluster): count for (value, id), count in counts.items() if (cluster := live[id])}
    # A document that names two clusters which have since been merged must count once.
    for cluster in filter(None, ids_in_use):
        if ids_in_use[cluster] > 1:
            members = replace(query, where=AllOf([query.where, clusters.filter(cluster)]))
            recounted = Counter[tuple[str, str]]()
            for (value, _), count in index.cross_count(field, "language", members).items():
                recounted[value, cluster] += count
            matrix |= recounted
    return matrix


def effect_matrix(index: Index, level: str = "subclass") -> dict[tuple[str, str], int]:
    """How many filings there are for each IPC symbol of a level and each live cluster."""
    return count_by_effect(index, read_clusters(index), level, Query(0, ONE_COPY))
