"""Which stored results a later arrival may change.

A document is stored with a `news` flag. Announcing it marks the results that it may enter or leave as stale,
and only then clears the flag. The pipeline ranks each stale result again once, however many arrivals marked
it. Both marks live in the documents, so they outlast a crash.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import get_args

from schemas.batches import batched
from schemas.patents.timing import timing_of
from schemas.text.normalise import Language
from search.document import ONE_COPY, Document, DocumentSummary, flagged, ranked_at
from search.filters import AllOf, AnyOf, Between, Filter, Not, OneOf
from search.index import Address, Index, Match, Query
from search.prior_art.retrieval import Idf, query_terms
from search.prior_art.rules import citable_from
from search.storage.revisions import can_be_hit
from search.storage.writing import update_with_retry
from tasks.clock import Clock
from tasks.stages.store_results import marked_stale

# These allow for rounded vectors, and for BM25's statistics, which drift as the index grows.
COSINE_MARGIN, BAR_MARGIN = 0.01, 0.15
# Asked from the newcomer's side, BM25 may give as little as this share of what it gives from the filing's.
LEAST_REVERSE_MATCH = 0.5
SEARCH_SIZES = (48, 400, 5000)
_WRITE_BATCH = 256


def announce(index: Index, news: Sequence[Document], idf: Idf) -> None:
    """Mark every result that these documents may change as stale, then clear their `news` flag."""
    clock = Clock(index)
    now = clock.tick() if any(document.arrived is None for document in news) else 0
    arrivals = [replace(document, arrived=document.arrived or now) for document in news]
    latest = max(document.arrived or 0 for document in arrivals)
    clock.announce(latest)

    newcomers = [document for document in arrivals if can_be_hit(document)]
    certain = set(_naming_or_open(index, arrivals, newcomers))
    near: dict[Address, dict[str, Document]] = defaultdict(dict)
    for address, newcomer in _within_floor(index, newcomers, idf):
        near[address][newcomer.key] = newcomer
    for addresses in batched(sorted({*certain, *near}), _WRITE_BATCH):
        results = index.get(addresses).values()
        affected = [result for result in results if result.address in certain]
        affected += _entered(index, (one for one in results if one.address not in certain), near, idf)
        update_with_retry(index, affected, lambda document: marked_stale(document, latest))

    announced = {document.address: (document.event, can_be_hit(document)) for document in news}

    def cleared(document: Document) -> Document | None:
        unchanged = announced[document.address] == (document.event, can_be_hit(document))
        return replace(document, news=False) if unchanged and document.news else None

    update_with_retry(index, news, cleared)


def _may_cite(newcomer: Document) -> Filter:
    first = citable_from(newcomer.event.dates, published=newcomer.side == "published")
    return AnyOf([Between("filing_date", first=first), Not(Between("filing_date"))])


def _naming_or_open(index: Index, arrivals: list[Document], newcomers: list[Document]) -> Iterator[Address]:
    """Results that name an arrival or its family; and those with room for any citable arrival."""
    in_order = sorted(arrivals, key=lambda document: document.arrived or 0)
    arrived = {
        family_keys: document.arrived or 0
        for document in in_order
        for family_keys in document.summary.related_keys
    }
    summaries = [(document.summary, document.arrived or 0) for document in newcomers]
    where = AllOf([flagged("fresh"), AnyOf([OneOf("rests_on", list(arrived)), flagged("open")])])
    for document in index.scan(where):
        freshness, summary = document.freshness, document.summary
        if any(arrived.get(family_keys, 0) > freshness.seen for family_keys in freshness.rests_on) or (
            freshness.floor is None and any(_is_new_art(summary, *newcomer) for newcomer in summaries)
        ):
            yield document.address


def _within_floor(index: Index, newcomers: list[Document], idf: Idf) -> Iterator[tuple[Address, Document]]:
    """Results that a newcomer comes near, by meaning or by words, each with that newcomer.

    Floors differ from result to result, so a search is widened for as long as its far half still has some.
    """
    searches = [(newcomer, query) for newcomer in newcomers for query in _towards(newcomer, idf)]
    for size in SEARCH_SIZES:
        answers = index.search([replace(query, size=size) for _, query in searches])
        unfinished = []
        for (newcomer, query), matches in zip(searches, answers, strict=True):
            summary = newcomer.summary
            reached = [_reaches_floor(match, summary, by_words=query.vector is None) for match in matches]
            for result, _ in compress(matches, reached):
                if _is_new_art(result, summary, newcomer.arrived or 0):
                    yield (result.side, result.key), newcomer
            if len(matches) == size and any(reached[size // 2 :]):
                unfinished.append((newcomer, query))
        searches = unfinished


def _towards(newcomer: Document, idf: Idf) -> Iterator[Query]:
    # What came in the same batch or run has seen it, and may be most of what is near.
    earlier = [flagged("fresh"), _may_cite(newcomer), Not(ranked_at(newcomer.arrived or 0))]
    # Each language by itself, or the newcomer's own would hide the results in the other.
    for language in get_args(Language):
        results = AllOf([*earlier, OneOf("language", [language])])
        yield Query(0, results, vector=newcomer.vector)
        if language == newcomer.event.language:
            yield Query(0, results, terms=query_terms(newcomer.terms, idf=idf))


def _entered(
    index: Index, results: Iterable[Document], near: Mapping[Address, Mapping[str, Document]], idf: Idf
) -> Iterator[Document]:
    """Those that a near newcomer really enters. Scoring it alone costs a small part of a new ranking."""
    doubtful, queries = [], []
    for result in results:
        newcomers = near[result.address]
        if any(_may_matter(result, newcomer) for newcomer in newcomers.values()):
            yield result
        else:
            among = AllOf([OneOf("key", list(newcomers)), ONE_COPY])
            doubtful.append(result)
            queries.append(Query(len(newcomers), among, terms=query_terms(result.terms, idf=idf)))
    for result, matches in zip(doubtful, index.search(queries), strict=True):
        if any(_may_matter(result, near[result.address][summary.key], score) for summary, score in matches):
            yield result


def _may_matter(result: Document, newcomer: Document, match: float = 0.0) -> bool:
    bar, scale = result.freshness.bar, result.freshness.scale
    if result.freshness.floor is None or result.vector is None or newcomer.vector is None:
        return True
    # Foreign art has passed its own floor. What a patent cites counts from well below the list.
    if newcomer.event.language != result.event.language or (
        newcomer.side == "published" and newcomer.event.cited
    ):
        return True
    return scale.relevance(float(result.vector @ newcomer.vector), match) >= bar - BAR_MARGIN


def _reaches_floor(match: Match, newcomer: DocumentSummary, *, by_words: bool) -> bool:
    result = match.summary
    if result.floor is None:
        return False
    if by_words:
        return match.score >= result.word_floor * LEAST_REVERSE_MATCH
    floor = result.floor if result.language == newcomer.language else result.foreign_floor
    return match.score >= floor - COSINE_MARGIN


def _is_new_art(filing: DocumentSummary, newcomer: DocumentSummary, arrived: int) -> bool:
    return (
        arrived > filing.seen
        and set(filing.family_keys).isdisjoint(newcomer.family_keys)
        and timing_of(filing.dates, newcomer.dates, published=newcomer.side == "published") is not None
    )
