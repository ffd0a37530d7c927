"""Counts for each value of a filter. Choosing a value lists as many documents as it counted."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from patsift.desk.search.reasons import is_under, names_applicant
from patsift.desk.search.results import Sought
from schemas.patents.ipc import LEVELS, symbol_path
from schemas.search_request import SearchRequest
from search.filters import AllOf
from search.index import Index, Page, Query
from tasks.upkeep.effect_map import ClusterView

_FIELDS = ("side", "routing", "language", "year", "effect", "applicant")


def browse_with_facets(
    index: Index, clusters: ClusterView, request: SearchRequest, query: Query, filtered: Sought
) -> tuple[Page, dict[str, dict[str, int]]]:
    """A chosen value replaces its filter, so only values that pass the filter as it stands are offered."""
    levels = {symbol: _level_below(symbol) for symbol in request.ipc.split("; ")}
    fields = (*_FIELDS, *sorted(set(levels.values())))
    page = index.browse(query, offset=request.offset if query.size else 0, facets=fields)
    counts = {name: dict(page.facets.get(name, {})) for name in _FIELDS}
    counts["status"] = counts.pop("side")
    counts["ipc"] = {
        symbol: count
        for parent, level in levels.items()
        for symbol, count in page.facets.get(level, {}).items()
        if not parent or is_under(symbol, parent)
    }
    if request.applicant:
        counts["applicant"] = {
            name: count for name, count in counts["applicant"].items() if names_applicant(filtered, name)
        }
    effects = {
        id: count for id, count in counts["effect"].items() if not request.effect or id in filtered.effects
    }
    counts["effect"] = _count_effects(index, clusters, query, effects)
    return page, {name: dict(Counter(values).most_common()) for name, values in counts.items()}


def _level_below(symbol: str) -> str:
    depth = len(symbol_path(symbol))
    return LEVELS[depth] if depth < len(LEVELS) else "ipc_path"


def _count_effects(
    index: Index, clusters: ClusterView, query: Query, counts: Mapping[str, int]
) -> dict[str, int]:
    totals = dict(count_by_current_cluster(clusters, counts))
    # A document that names two clusters which have since been merged must count once.
    for id, merged in Counter(map(clusters.resolve, counts)).items():
        if id and merged > 1:
            where = AllOf([query.where, clusters.filter(id)])
            totals[id] = index.browse(replace(query, size=0, where=where)).total
    return totals


def count_by_current_cluster(clusters: ClusterView, counts: Mapping[str, int]) -> Counter[str]:
    """Counts of the "effect" field, with those of merged clusters added to their successors'."""
    totals: Counter[str] = Counter()
    for cluster, count in counts.items():
        if current_id := clusters.resolve(cluster):
            totals[current_id] += count
    return totals
