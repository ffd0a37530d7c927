"""The landscape of a search: its documents counted by effect, by technology and by year.

Each count equals the total of the search that its link opens.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from models.effects.extraction.model import EffectModel
from patsift.desk.search import ipc_filter
from patsift.desk.search.ranking import within
from patsift.desk.search.reasons import is_under
from patsift.desk.specific_effects import specific_effects
from schemas.effects import SpecificEffect
from schemas.patents import scheme
from schemas.patents.ipc import LEVELS, symbol_path
from schemas.search_request import Level, SearchRequest
from search.document import Document
from search.filters import OneOf
from search.index import Index, Query
from tasks.upkeep.effect_map import ClusterView, count_by_effect

ALL_LEVELS: tuple[Level, ...] = ("section", "class", "subclass", "main_group", "subgroup")
# Specific effects are found in the documents' texts, so only so many of the newest are read.
MAX_DOCUMENTS_READ = 1_000

_FEW_FIELDS = 3
_MAIN_SHARE = 0.8

Counts = dict[tuple[str, str], int]


class SpecificEffects(NamedTuple):
    effects: list[SpecificEffect]
    documents: dict[str, Document]  # Those that were read, by key.
    stating: int  # How many of the search's documents state an effect.

    @property
    def is_sample(self) -> bool:
        return self.stating > len(self.documents)


@dataclass(frozen=True)
class Landscape:
    index: Index
    clusters: ClusterView
    request: SearchRequest
    query: Query  # All that the request matches.
    includes_closest: bool  # Some documents match by meaning, or as the closest to a text.

    @cached_property
    def total(self) -> int:
        return self.index.browse(self.query).total

    @cached_property
    def effects(self) -> dict[str, int]:
        """How many documents state each effect, the largest first."""
        totals = Counter[str]()
        for (_, cluster), count in sorted(self._count(self.query, "side", "effect").items()):
            totals[cluster] += count
        return dict(totals.most_common())

    @cached_property
    def years(self) -> dict[str, int]:
        """How many documents have each value of the `year` filter."""
        return dict(sorted(self.index.browse(self.query, facets=["year"]).facets["year"].items()))

    def effects_by_year(self) -> Counts:
        counts = self._count(self.query, "year", "effect")
        return {(cluster, year): count for (year, cluster), count in counts.items()}

    def matrix(self, level: Level) -> Counts:
        return self._by_symbol(level, "effect")

    def symbols_by_year(self, level: Level) -> Counts:
        return self._by_symbol(level, "year")

    def ipc_of_row(self, symbol: str) -> str:
        """The `ipc` filter that lists a row's documents: the request's own, where that is the narrower."""
        if self._covers(symbol):
            return symbol
        return "; ".join(chosen for chosen in self._chosen_symbols if is_under(chosen, symbol))

    def telling_level(self) -> Level:
        """The highest level from class down at which the documents do not mostly share one symbol."""
        levels = ALL_LEVELS[1:-1]
        page = self.index.browse(self.query, facets=levels)
        for level in levels:
            counts = [count for symbol, count in page.facets[level].items() if self._covers(symbol)]
            if len(counts) >= _FEW_FIELDS and max(counts) < _MAIN_SHARE * page.total:
                return level
        return "subgroup" if page.facets["main_group"] else "class"

    def specific(self, model: EffectModel) -> SpecificEffects:
        stating = within(self.query, OneOf("effect", [*self.clusters.clusters, *self.clusters.successors]))
        page = self.index.browse(replace(stating, size=MAX_DOCUMENTS_READ))
        found = [
            effect
            for cluster in sorted(self._chosen_effects) or [""]
            for effect in specific_effects(model, page.documents, self.clusters, within=cluster or None)
        ]
        found.sort(key=lambda effect: -len(effect.members))
        documents = {document.key: document for document in page.documents}
        return SpecificEffects(found, documents, page.total)

    @property
    def _chosen_symbols(self) -> list[str]:
        return self.request.ipc.split("; ") if self.request.ipc else []

    @cached_property
    def _chosen_effects(self) -> set[str]:
        return {self.clusters.resolve(effect) or effect for effect in self.request.effect}

    def _covers(self, symbol: str) -> bool:
        return not self.request.ipc or any(is_under(symbol, chosen) for chosen in self._chosen_symbols)

    def _count(self, query: Query, rows: str, columns: str) -> Counts:
        """Under an effect filter, the documents' other effects are left out."""
        if columns != "effect":
            return self.index.cross_count(rows, columns, query)
        counts = count_by_effect(self.index, self.clusters, rows, query)
        chosen = self._chosen_effects
        return {cell: count for cell, count in counts.items() if not chosen or cell[1] in chosen}

    def _by_symbol(self, level: Level, columns: str) -> Counts:
        """Under an IPC filter, the documents' other symbols are left out.

        The subgroup level is a tree: it has the main groups too, and a row counts all that is below it.
        """
        is_tree = level == "subgroup"
        counts = {
            (symbol, column): count
            for (symbol, column), count in self._count(
                self.query, "ipc_path" if is_tree else level, columns
            ).items()
            if ("/" in symbol or not is_tree) and self._covers(symbol)
        }
        if is_tree:
            return counts
        # A row that is broader than the filter holds only what the filter's own part of it does.
        depth = LEVELS.index(level)
        narrower = defaultdict(list)
        for chosen in self._chosen_symbols:
            for row in symbol_path(chosen)[depth : depth + 1]:
                if not self._covers(row):
                    narrower[row].append(chosen)
        for row, symbols in narrower.items():
            part = within(self.query, ipc_filter("; ".join(symbols)))
            counts |= {
                cell: count for cell, count in self._count(part, level, columns).items() if cell[0] == row
            }
        return counts


def in_scheme_order(symbol: str) -> tuple[tuple[str, int, str], ...]:
    """A sort key that puts A45D2/00 before A45D10/00, and each group straight after its parent."""
    steps = ((step[:4], *step[4:].partition("/")) for step in (*scheme.ancestors(symbol), symbol))
    return tuple((subclass, int(group or 0), digits) for subclass, group, _, digits in steps)
