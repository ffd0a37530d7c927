"""Candidates for prior art: by words, by meaning, in the other language, and from earlier citations."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from schemas.patents.numbers import family_key
from schemas.patents.timing import Citability
from schemas.result import Views
from search.document import SIDES, Document, DocumentSummary, Side, related_to
from search.filters import AllOf, Filter, Not, OneOf
from search.index import Index, Match, Query
from search.prior_art.families import first_of_each_family
from search.prior_art.matches import MatchList
from search.prior_art.paragraphs import DescriptionMatch
from search.prior_art.query_terms import Idf, filing_terms
from search.prior_art.relevance import BEST_FEW, LEAST_GOOD_MATCH, Scale, citation_boost
from search.prior_art.rules import PriorArtRules, rules_for

# For each cited document's family key, the patents that cited it, and how far each is trusted.
Citers = dict[str, dict[DocumentSummary, float]]

DEPTH = 150
_LEADING_TERMS = 30
# Over whole descriptions, more terms find no more: the common ones are in every long text.
_DESCRIPTION_DEPTH, _DESCRIPTION_TERMS = 40, 15
_MOST_ROUNDS = 5

# The most that BM25 gives for one term, in units of its IDF.
_BM25_CEILING = 2.2

_CITING_PATENTS = 30
_HALF_TRUSTED_RANK = 4
# A citing patent this far below the best few counts for nothing, and nor does an unrelated one.
_CITING_REACH, _CITING_FADE = 2.5, 2.0
_UNRELATED = 7.5
# The more documents a patent cites, the less it says about each.
_USUAL_CITATIONS = 3
_MOST_LOOKED_UP, _MOST_MISSING = 150, 20


@dataclass
class Candidate:
    summary: DocumentSummary
    citability: Citability
    cosine: float
    relevance: float
    cited_by: list[DocumentSummary] = field(default_factory=list)
    views: Views | None = None
    description: DescriptionMatch | None = None


class Retrieved(NamedTuple):
    rules: PriorArtRules
    candidates: list[Candidate]  # Best first.
    cited_but_missing: list[str]  # Family keys of what similar patents cited, and the index lacks.
    by_vector: list[Match]  # The lists that the candidates came from.
    by_words: list[Match]
    by_description: list[Candidate]  # Their relevance does not count their descriptions yet.
    terms: dict[str, float]


def retrieve(
    index: Index,
    filings: Sequence[Document],
    *,
    idf: Idf,
    depth: int = DEPTH,
    sides: Sequence[Side] = SIDES,
    citations: bool = True,
    descriptions: bool = False,
    office: str | None = None,
) -> list[Retrieved]:
    """For each filing, what may be cited against it. Its own `ipc` and `cited` play no part."""
    searches = [
        _Search(filing, rules, sides, idf, depth)
        for filing, rules in zip(filings, rules_for(index, filings, office, sides), strict=True)
    ]
    lists = [matches for search in searches for matches in search.lists]
    _fill(index, lists + [search.described for search in searches if descriptions])
    for search in searches:
        search.fuse()
    if citations:
        _add_earlier_citations(index, searches)
    return [search.retrieved() for search in searches]


def _fill(index: Index, lists: Sequence[MatchList]) -> None:
    for _ in range(_MOST_ROUNDS):
        asking = [(matches, matches.query) for matches in lists if matches.query]
        for (matches, _), answer in zip(asking, index.search([query for _, query in asking]), strict=True):
            matches.take(answer)


class _Search:
    """One filing's candidates as they are gathered."""

    def __init__(
        self, filing: Document, rules: PriorArtRules, sides: Sequence[Side], idf: Idf, depth: int
    ) -> None:
        self.filing, self.rules = filing, rules
        self.cited_but_missing: list[str] = []
        self.scale = Scale()
        self._sides = sides
        self._found: dict[str, Candidate] = {}
        self._language = language = filing.event.language
        self._terms = terms = filing_terms(filing, idf)
        full_match = sum(weight * max(idf(term), 1) for term, weight in terms.items())
        self._least_good_match = LEAST_GOOD_MATCH[language] * _BM25_CEILING * full_match
        # Each language is searched by itself, or the filing's own would crowd out the other.
        own = OneOf("language", [language])
        self._near = MatchList(self._by_meaning(depth, own), rules)
        self._foreign = MatchList(self._by_meaning(depth // 4, Not(own)), rules)
        by_words = Query(depth, AllOf([rules.filter, own]), sides, terms=terms, leading_terms=_LEADING_TERMS)
        self._worded = MatchList(by_words, rules)
        self.lists = [self._near, self._foreign, self._worded]
        few = dict(islice(terms.items(), _DESCRIPTION_TERMS))
        by_description = Query(
            _DESCRIPTION_DEPTH, by_words.where, sides, few, terms_field="description_terms"
        )
        self.described = MatchList(by_description, rules)

    def _by_meaning(self, size: int, where: Filter) -> Query:
        return Query(size, AllOf([self.rules.filter, where]), self._sides, vector=self.filing.vector)

    def fuse(self) -> None:
        near, worded = self._near.matches, self._worded.matches
        words = {summary.key: score for summary, score in worded}
        best = self._best_distinct([summary for summary, _ in worded])[:BEST_FEW]
        good = max(sum(words[summary.key] for summary in best) / BEST_FEW, self._least_good_match)
        self.scale = scale = Scale(
            good or 1, worded[-1].score if self._worded.is_full else 0, near[-1].score if near else 0
        )
        for summary, cosine in near:
            self._add(summary, cosine, scale.relevance(cosine, words.get(summary.key, 0)))
        for summary, cosine in self._foreign.matches:
            self._add(summary, cosine, scale.foreign_relevance(cosine))
        for summary, score in worded:
            self._add(summary, scale.least_cosine, scale.relevance(scale.least_cosine, score))

    def _best_distinct(self, summaries: Sequence[DocumentSummary]) -> list[DocumentSummary]:
        """Without the repeats of a family and the filings of the same day, which anyone can send in bulk."""
        firsts = ((summary, self.rules.citability(summary)) for summary in first_of_each_family(summaries))
        return [summary for summary, found in firsts if found and found.timing != "same_day"]

    def _add(self, summary: DocumentSummary, cosine: float, relevance: float) -> None:
        if summary.key not in self._found and (citability := self.rules.citability(summary)):
            self._found[summary.key] = Candidate(summary, citability, cosine, relevance)

    def citing(self) -> list[tuple[DocumentSummary, float]]:
        """The nearest earlier published patents that cite anything, each with how far to trust it."""
        ranked = [found for found in self.best_first() if found.citability.timing != "same_day"]
        bar = max(ranked[:BEST_FEW][-1].relevance - _CITING_REACH, _UNRELATED) if ranked else 0
        citing = [
            (found.summary, min((found.relevance - bar) / _CITING_FADE, 1) / (1 + rank / _HALF_TRUSTED_RANK))
            for rank, found in enumerate(ranked)
            if found.summary.cites and found.summary.side == "published" and found.relevance > bar
        ]
        return citing[:_CITING_PATENTS]

    def look_up(self, citers: Citers) -> Query:
        """For the most cited of the documents that no list has found."""
        return self._by_meaning(DEPTH, related_to(self._unfound(citers)[:_MOST_LOOKED_UP]))

    def _unfound(self, citers: Citers) -> list[str]:
        found = {key for candidate in self._found.values() for key in candidate.summary.family_keys}
        return sorted(citers.keys() - found, key=lambda key: (-sum(citers[key].values()), key))

    def add_cited_documents(self, citers: Citers, looked_up: Sequence[Match]) -> None:
        for summary, cosine in looked_up:
            # The look-up also finds what only claims a cited application's priority.
            if not citers.keys().isdisjoint(summary.family_keys):
                # However far its text is, it starts level with the end of the lists.
                self._add(summary, cosine, self.scale.relevance(cosine))
        self.cited_but_missing = self._unfound(citers)[:_MOST_MISSING]
        for candidate in self._found.values():
            if citers.keys().isdisjoint(candidate.summary.family_keys):
                continue
            trust = {
                summary: share
                for key in candidate.summary.family_keys
                for summary, share in citers.get(key, {}).items()
            }
            candidate.cited_by = sorted(trust, key=lambda summary: -trust[summary])
            candidate.relevance += citation_boost(sum(trust.values()))

    def retrieved(self) -> Retrieved:
        by_vector = [*self._near.matches, *self._foreign.matches]
        for summary, _ in self.described.matches:
            self._add(summary, self.scale.least_cosine, self.scale.relevance(self.scale.least_cosine))
        described = [self._found[one.key] for one, _ in self.described.matches if one.key in self._found]
        return Retrieved(
            self.rules,
            self.best_first(),
            self.cited_but_missing,
            by_vector,
            self._worded.matches,
            described,
            self._terms,
        )

    def best_first(self) -> list[Candidate]:
        return sorted(
            self._found.values(), key=lambda candidate: (-candidate.relevance, candidate.summary.key)
        )


def _add_earlier_citations(index: Index, searches: Sequence[_Search]) -> None:
    """What was cited against similar patents is likely to be cited again."""
    citing = {search: summaries for search in searches if (summaries := search.citing())}
    if not citing:
        return
    numbers = index.citations([summary.address for summaries in citing.values() for summary, _ in summaries])
    cited = {key: set(map(family_key, own)) for (_, key), own in numbers.items()}
    citers: dict[_Search, Citers] = {search: {} for search in citing}
    for search, summaries in citing.items():
        for summary, trust in summaries:
            keys = cited.get(summary.key, ())
            for key in keys:
                citers[search].setdefault(key, {})[summary] = trust * (_USUAL_CITATIONS / len(keys)) ** 0.3
    answers = index.search([search.look_up(own) for search, own in citers.items()])
    for (search, own), matches in zip(citers.items(), answers, strict=True):
        search.add_cited_documents(own, matches)
