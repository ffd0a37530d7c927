"""One search, from the request to a page of documents with its facets.

Operators, numbers and symbols match exactly. A few words match every document that holds them all, and a
longer text its best documents by BM25. Those two also match the documents nearest in meaning, which is
how art in the other language is found.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from patsift.desk.search import ranking
from patsift.desk.search.facets import browse_with_facets
from patsift.desk.search.ranking import ByMeaning, Ranking, fuse, interleave, unique, within
from patsift.desk.search.reading import Reader, Reading
from patsift.desk.search.request_filters import RequestFilters, read_filters
from patsift.desk.search.results import Notice, SearchHit, SearchResults
from patsift.desk.search.saved import SavedSearch, save_search, saved_searches
from patsift.desk.search.words import MAX_COST, cost
from schemas.errors import InvalidInputError
from schemas.search_request import SearchRequest
from schemas.text.normalise import language_of
from search.document import HAS_DESCRIPTION, ONE_COPY
from search.filters import EVERYTHING, AllOf, AnyOf, OneOf
from search.index import Index, Query, Sort
from tasks.upkeep.effect_map import ClusterView

BEST_FOR_A_PASSAGE = 500
MAX_SEARCHES_COMBINED = 20

_POSSIBLE_SOURCES = 10
_SORTS = {
    "relevance": Sort(),
    "newest": Sort(),
    "oldest": Sort(newest_first=False),
    "published": Sort("publication_date"),
}
_HIDDEN_BY = {
    "status": "%(number)s is in the index, but the status filter hides it.",
    "ipc": "%(number)s is in the index, but the IPC filter hides it.",
    "effect": "%(number)s is in the index, but the effect filter hides it.",
    "year": "%(number)s is in the index, but the year filter hides it.",
    "applicant": "%(number)s is in the index, but the applicant filter hides it.",
    "language": "%(number)s is in the index, but the language filter hides it.",
    "routing": "%(number)s is in the index, but the routing filter hides it.",
    "date": "%(number)s is in the index, but the date filter hides it.",
    "against": "%(number)s is in the index, but the filter hides it: it is not citable against the filing.",
}


@dataclass
class _Matches:
    """All that a request matches: what holds its words, and the closest documents, inside its filters."""

    reading: Reading
    filters: RequestFilters
    deep: bool
    by_terms: Ranking = field(default_factory=list)  # Of a passage.
    by_meaning: ByMeaning = field(default_factory=ByMeaning)
    by_words: list[Ranking] | None = None  # Kept from steering, where the filters were the same.

    @property
    def closest(self) -> OneOf:
        return OneOf("key", sorted(self.by_meaning.keys.union(summary.key for summary in self.by_terms)))

    @property
    def holders(self) -> Query:
        return within(self.filters.narrow, self.reading.where)

    @property
    def query(self) -> Query:
        if self.closest.values:
            return within(self.filters.narrow, AnyOf([self.reading.where, self.closest]))
        return self.holders


@dataclass
class Searcher:
    """For one request of one examiner."""

    index: Index
    embed: Callable[[str], NDArray[np.float32]]
    clusters: ClusterView
    office: str | None = None
    examiner: str | None = None
    positions: bool = True  # False for an index of format 1.
    _combined: dict[int, Reading] = field(default_factory=dict)

    def matching(self, request: SearchRequest) -> Query:
        """All that the request matches, as a filter."""
        return self._match(request).query

    def save(self, request: SearchRequest, name: str = "") -> SavedSearch:
        matches = self._match(request)
        total = self.index.browse(matches.query).total
        return save_search(self.index, self.examiner, request, name, total, matches.reading.uses)

    def search(self, request: SearchRequest) -> SearchResults:
        matches = self._match(request)
        reading, filters = matches.reading, matches.filters
        is_ranked = request.sort == "relevance" and bool(
            reading.terms or reading.named or matches.closest.values
        )
        query = replace(matches.query, size=0 if is_ranked else request.size, sort=_SORTS[request.sort])
        page, facets = browse_with_facets(self.index, self.clusters, request, query, filters.sought)
        passing, by_meaning = self._closest_in_filters(matches)
        documents = page.documents
        if is_ranked:
            depth = min(request.offset + request.size, page.total)
            ranked = self._rank(request, matches, passing, depth)[request.offset : depth]
            found = self.index.get([summary.address for summary in ranked])
            documents = [found[each.address] for each in ranked if each.address in found]
        if reading.mode == "words":
            holders = page.total - len(by_meaning)
            facets["exact"] = {"true": holders} if holders else {}
        return SearchResults(
            reading.mode,
            reading.written,
            [SearchHit(each, each.key in by_meaning) for each in documents if not each.tombstone],
            page.total,
            facets,
            reading.sought + filters.sought,
            [*reading.notices, *self._hidden(reading, filters), *filters.notices],
            deep=matches.deep,
            narrowed=filters.narrows and not matches.deep and bool(matches.closest.values),
        )

    def _match(self, request: SearchRequest) -> _Matches:
        reader = Reader(self.index, self.office, self.positions, self._read_saved)
        reading = reader.read(request.q, exact=request.exact)
        filters = read_filters(self.index, self.clusters, request, self.office, positions=self.positions)
        if cost(within(filters.narrow, reading.where).where) > MAX_COST:
            raise InvalidInputError(
                "This query is too costly. Use fewer words, above all with NEAR, or a field such as cl:."
            )
        if request.exact or reading.mode not in ("words", "passage"):
            return _Matches(reading, filters, deep=False)
        matches = self._add_closest(request, _Matches(reading, filters, request.deep and filters.narrows))
        # No facet offered filters that leave nothing, so no count is broken by looking further.
        if filters.narrows and not matches.deep and not self.index.browse(matches.query).total:
            return self._add_closest(request, _Matches(reading, filters, deep=True))
        return matches

    def _add_closest(self, request: SearchRequest, matches: _Matches) -> _Matches:
        reading, filters = matches.reading, matches.filters
        scope = filters.narrow if matches.deep else filters.wide
        examples = None
        if reading.mode == "words":
            by_words = self._by_words(reading, scope, request.offset + request.size)
            examples = fuse(by_words)
            if matches.deep or not filters.narrows:
                matches.by_words = by_words
        else:
            [matches.by_terms] = ranking.by_words(
                self.index, scope, reading.terms, [EVERYTHING], BEST_FOR_A_PASSAGE
            )
        vector = self.embed(request.q)
        matches.by_meaning = ranking.by_meaning(self.index, scope, vector, language_of(request.q), examples)
        return matches

    def _by_words(self, reading: Reading, scope: Query, depth: int) -> list[Ranking]:
        return ranking.by_words(self.index, scope, reading.terms, [reading.where, *reading.preferred], depth)

    def _closest_in_filters(self, matches: _Matches) -> tuple[set[str], set[str]]:
        """The keys of the closest documents that pass the filters, and of those only meaning found."""
        closest = matches.closest
        if not closest.values:
            return set(), set()
        query = replace(within(matches.filters.narrow, closest), size=len(closest.values))
        passing, holding = self._keys([query, within(query, matches.reading.where)])
        return passing, passing - holding - {summary.key for summary in matches.by_terms}

    def _keys(self, queries: Sequence[Query]) -> list[set[str]]:
        return [{match.summary.key for match in matches} for matches in self.index.search(queries)]

    def _rank(self, request: SearchRequest, matches: _Matches, passing: set[str], depth: int) -> Ranking:
        """At least the first `depth` documents, in an order that does not depend on the depth."""
        reading = matches.reading
        if reading.named:
            [shown] = self._keys([replace(matches.holders, size=sum(map(len, reading.named.values())))])
            return unique(
                each for summaries in reading.named.values() for each in summaries if each.key in shown
            )
        same, other, poor, by_terms = (
            [summary for summary in summaries if summary.key in passing]
            for summaries in (*matches.by_meaning, matches.by_terms)
        )
        by_words = matches.by_words or self._by_words(reading, matches.filters.narrow, depth)
        if reading.mode == "passage":
            possible = (by_words[0] if self.positions else by_terms or by_words[0])[:_POSSIBLE_SOURCES]
            documents = self.index.get([summary.address for summary in possible])
            sources = ranking.sources_of(
                request.q, [documents[each.address] for each in possible if each.address in documents]
            )
            ranked = unique([*sources, *by_words[0], *fuse([by_terms, same])])
        else:
            held = {summary.key for summaries in by_words for summary in summaries[: ranking.BEST_BY_TERMS]}
            ranked = fuse([*by_words, [summary for summary in same if summary.key in held]])
        if len(ranked) < depth:
            ranked = unique([*ranked, *self._other_holders(matches, depth)])
        return interleave(unique([*ranked, *same, *poor]), other)

    def _other_holders(self, matches: _Matches, depth: int) -> Ranking:
        """For those that hold the words in their description alone, and then those with no term to score."""
        # The embedded index cannot score descriptions under a filter on words, so that is a second step.
        described = Query(
            ranking.BEST_BY_TERMS,
            AllOf([ONE_COPY, HAS_DESCRIPTION]),
            matches.holders.sides,
            terms=matches.reading.terms,
            terms_field="description_terms",
        )
        best, by_date = self.index.search([described, replace(matches.holders, size=depth)])
        keys = [match.summary.key for match in best]
        [holding] = self._keys([replace(within(matches.holders, OneOf("key", keys)), size=len(keys))])
        return [
            match.summary for match in (*(each for each in best if each.summary.key in holding), *by_date)
        ]

    def _hidden(self, reading: Reading, filters: RequestFilters) -> list[Notice]:
        """A line for each filter that hides all the documents of a typed number."""
        if not (reading.named and filters.by_name):
            return []
        size = sum(map(len, reading.named.values()))
        queries = [Query(size, AllOf([ONE_COPY, reading.where, where])) for where in filters.by_name.values()]
        passing = dict(zip(filters.by_name, self._keys(queries), strict=True))
        return [
            Notice(_HIDDEN_BY[name], {"number": number})
            for number, summaries in reading.named.items()
            if not any(all(each.key in keys for keys in passing.values()) for each in summaries)
            for name, keys in passing.items()
            if any(each.key not in keys for each in summaries)
        ]

    @cached_property
    def _saved(self) -> dict[int, SearchRequest]:
        return {saved.number: saved.search for saved in saved_searches(self.index, self.examiner)}

    def _read_saved(self, number: int) -> Reading:
        """A saved search can only name older ones, so this ends."""
        if number not in self._combined:
            if number not in self._saved:
                raise InvalidInputError("You have no saved search with this number.")
            if len(self._combined) >= MAX_SEARCHES_COMBINED:
                raise InvalidInputError("A query can combine at most 20 saved searches.")
            self._combined[number] = Reading("all")  # Counted before those that it names.
            matches = self._match(self._saved[number])
            sought = matches.reading.sought + matches.filters.sought
            self._combined[number] = replace(matches.reading, where=matches.query.where, sought=sought)
        return self._combined[number]
