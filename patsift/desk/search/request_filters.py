"""A request's filters, other than its query."""

from dataclasses import dataclass, field

from patsift.desk.search.results import Notice, Sought
from patsift.desk.search.syntax import Term
from patsift.desk.search.words import text_filter
from schemas.errors import InvalidInputError
from schemas.patents.ipc import LEVELS, symbol_path
from schemas.search_request import SearchRequest
from search.document import ONE_COPY, SIDES, applicant_name
from search.filters import EVERYTHING, AllOf, AnyOf, Between, Filter, OneOf
from search.index import Index, Query
from search.prior_art.rules import rules_for
from search.storage.revisions import current
from tasks.upkeep.effect_map import ClusterView

# These have facets. They narrow a list that is chosen without them, so that the facets' counts hold.
FACET_FILTERS = ("status", "ipc", "effect", "year", "applicant", "language", "routing")


@dataclass
class RequestFilters:
    by_name: dict[str, Filter] = field(default_factory=dict)
    sought: Sought = field(default_factory=Sought)
    notices: list[Notice] = field(default_factory=list)

    @property
    def narrows(self) -> bool:
        return any(name in self.by_name for name in FACET_FILTERS)

    @property
    def narrow(self) -> Query:
        status = self.by_name.get("status")
        sides = [side for side in SIDES if not isinstance(status, OneOf) or side in status.values]
        return Query(0, AllOf([ONE_COPY, *self.by_name.values()]), tuple(sides))

    @property
    def wide(self) -> Query:
        kept = [where for name, where in self.by_name.items() if name not in FACET_FILTERS]
        return Query(0, AllOf([ONE_COPY, *kept]))


def read_filters(
    index: Index, clusters: ClusterView, request: SearchRequest, office: str | None, *, positions: bool
) -> RequestFilters:
    filters = RequestFilters()
    by_name, sought = filters.by_name, filters.sought
    if request.ipc:
        by_name["ipc"] = ipc_filter(request.ipc)
        sought.symbols.update(request.ipc.split("; "))
    for name, keyword in {"status": "side", "language": "", "routing": "", "year": ""}.items():
        if values := getattr(request, name):
            by_name[name] = OneOf(keyword or name, [str(value) for value in values])
    if request.applicant:
        by_name["applicant"] = AnyOf(
            [_applicant_filter(index, name, filters, positions=positions) for name in request.applicant]
        )
    if request.since or request.until:
        by_name["date"] = Between(f"{request.dated}_date", request.since, request.until)
    if request.effect:
        if any(clusters.resolve(effect) is None for effect in request.effect):
            raise InvalidInputError("No effect cluster has this id.")
        choices = [clusters.filter(effect) for effect in request.effect]
        by_name["effect"] = AnyOf(choices)
        sought.effects.update(id for choice in choices if isinstance(choice, OneOf) for id in choice.values)
    if request.against:
        filing = current(index, request.against)
        if filing is None:
            raise InvalidInputError("No filing has this id.")
        by_name["against"] = rules_for(index, [filing], office)[0].filter
    return filters


def _applicant_filter(index: Index, name: str, filters: RequestFilters, *, positions: bool) -> Filter:
    """A whole name matches only itself, as its facet promised. Anything else matches by its words."""
    whole = OneOf("applicant", [name, applicant_name(name)])
    if positions and any(map(str.isalnum, name)):
        by_words = text_filter(Term(name.replace("?", " ").replace("$", " "), "pa"))
        named, worded = (
            index.browse(Query(0, AllOf([ONE_COPY, where]))).total for where in (whole, by_words)
        )
        if not named:
            filters.sought.texts.append(by_words)
            return by_words
        if worded > named:
            filters.notices.append(
                Notice(
                    'Only the applicant of exactly this name is listed. For all, search for pa:"%(name)s".',
                    {"name": name},
                )
            )
    filters.sought.applicants.add(applicant_name(name))
    return whole


def ipc_filter(ipc: str) -> Filter:
    """The documents classified under any of `SearchRequest.ipc`'s symbols, whatever their level."""
    return AnyOf([_symbol_filter(symbol) for symbol in ipc.split("; ")]) if ipc else EVERYTHING


def _symbol_filter(symbol: str) -> Filter:
    path = symbol_path(symbol)
    return OneOf(LEVELS[len(path) - 1] if path[-1] == symbol else "ipc_path", [symbol])
