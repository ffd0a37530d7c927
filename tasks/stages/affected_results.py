"""Puts the stored results that a batch's documents may change into the refresh backlog."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import get_args

from schemas.text.normalise import Language
from search.document import NEEDS_RESULT, SIDES, Document, DocumentSummary, depending_on, related_to
from search.filters import RECENCY, AllOf, AnyOf, Between, Filter, Not, OneOf
from search.index import DEEPEST_MATCH, Index, Query
from search.prior_art.query_terms import Idf, query_terms, terms_of_each_part
from search.prior_art.rules import citable_from
from search.storage.backlog import refresh_backlog
from tasks.batch import Batch, timed

# An arrival marks its nearest few results, and more where results are a large share of the index: it can
# only enter the lists of those that are among its nearest documents of any kind.
_FEWEST_MARKED, _NEAREST_DOCUMENTS = 4, 80
# It also marks every result above this cosine, such as the rest of one applicant's batch.
_NEAR_COPY, _MOST_NEAR_COPIES = 0.85, 2000
_QUERY_TERMS, _TERMS_OF_A_PART = 40, 30


@timed("refresh")
def mark_affected_results(batch: Batch, index: Index, idf: Idf) -> None:
    """Call it once the texts are searchable. A filing that another worker is ranking is marked too."""
    if not batch.changed:
        return
    # An unfinished filing of this batch has yet to be ranked, and will see the others then.
    unranked = [key for key, state in batch.states.items() if state.unfinished]
    results = AllOf([NEEDS_RESULT, Not(OneOf("key", unranked))])
    now = [document for key in batch.changed for document in batch.states[key].documents]
    before = [document for key in batch.changed for document in batch.before[key].documents]
    arrivals = [document for document in now if document.can_be_hit]
    affected = {
        *_results_that_mention(index, results, [document.summary for document in (*before, *now)]),
        *_nearest(index, results, arrivals, idf),
        *(key for arrival in arrivals for key in _near_description(index, results, arrival, idf)),
    }
    refresh_backlog(index).add(affected)


def _results_that_mention(index: Index, results: Filter, documents: Sequence[DocumentSummary]) -> list[str]:
    """The results that name one of these documents or its family, or that belong to that family."""
    keys = {key for document in documents for key in document.related_keys}
    where = AllOf([results, AnyOf([depending_on(keys), related_to(keys)])])
    [matches] = index.search([Query(DEEPEST_MATCH, where)])
    if len(matches) < DEEPEST_MATCH:
        return [match.summary.key for match in matches]
    return [document.key for document in index.scan(where)]


def _nearest(index: Index, results: Filter, arrivals: Sequence[Document], idf: Idf) -> Iterator[str]:
    """For each arrival, the later-dated results that are nearest to it by meaning and by words."""
    if not arrivals:
        return
    # Mostly such results are few and all pending, so the back file need not be searched at all.
    any_later = AllOf([results, _dated_from(min(map(_citable_from, arrivals)))])
    if not (places := index.cross_count("language", "side", Query(0, any_later))):
        return
    share = index.browse(Query(0, NEEDS_RESULT)).total / max(index.browse(Query(0)).total, 1)
    size = _FEWEST_MARKED + math.floor(_NEAREST_DOCUMENTS * share)
    queries = []
    for arrival in arrivals:
        later = [results, _dated_from(_citable_from(arrival)), Not(related_to(arrival.summary.related_keys))]
        # Each language by itself, or the arrival's own would crowd out the results in the other.
        for language in get_args(Language):
            where = AllOf([*later, OneOf("language", [language])])
            sides = [side for side in SIDES if (language, side) in places]
            if language == arrival.event.language:
                queries.append(Query(size, where, sides, vector=arrival.vector))
                queries.append(Query(size, where, sides, terms=query_terms(arrival.terms, _QUERY_TERMS, idf)))
            else:
                queries.append(Query(size // 2, where, sides, vector=arrival.vector))
    with_near_copies = []
    for query, matches in zip(queries, index.search(queries), strict=True):
        yield from (match.summary.key for match in matches)
        if query.vector is not None and len(matches) == query.size and matches[-1].score > _NEAR_COPY:
            with_near_copies.append(replace(query, size=_MOST_NEAR_COPIES))
    for matches in index.search(with_near_copies):
        yield from (match.summary.key for match in matches if match.score > _NEAR_COPY)


def _near_description(index: Index, results: Filter, arrival: Document, idf: Idf) -> list[str]:
    """The later-dated results that are nearest by words to any part of the arrival's description."""
    event = arrival.event
    if not event.description:
        return []
    later = [results, _dated_from(_citable_from(arrival)), OneOf("language", [event.language])]
    if event.filing_date:
        # A description raises no hit of the same day, so most new filings need no further query.
        later.append(Not(Between("filing_date", event.filing_date, event.filing_date)))
    where = AllOf([*later, Not(related_to(arrival.summary.related_keys))])
    places = index.cross_count("language", "side", Query(0, where))
    if not (sides := [side for side in SIDES if (event.language, side) in places]):
        return []
    parts = terms_of_each_part(arrival, _TERMS_OF_A_PART, idf)
    answers = index.search([Query(_FEWEST_MARKED, where, sides, terms) for terms in parts])
    return [match.summary.key for matches in answers for match in matches]


def _citable_from(arrival: Document) -> date:
    return citable_from(arrival.event.dates, published=arrival.side == "published")


def _dated_from(first: date) -> Filter:
    """The filings for which `cutoff_of` takes this day or a later one, or none."""
    return AnyOf([Between(RECENCY, first=first), Not(Between(RECENCY))])
