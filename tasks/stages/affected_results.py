"""Puts the stored results that a batch's documents may change into the refresh backlog."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import get_args

from schemas.text.normalise import Language
from search.document import NEEDS_RESULT, Document, DocumentSummary, depending_on, related_to
from search.filters import AllOf, AnyOf, Between, Filter, Not, OneOf
from search.index import DEEPEST_MATCH, Index, Query
from search.prior_art.retrieval import Idf, query_terms
from search.prior_art.rules import citable_from
from search.storage.backlog import refresh_backlog
from tasks.batch import Batch, timed

# An arrival marks its nearest few results, and more where results are a large share of the index: it can
# only enter the lists of those that are among its nearest documents of any kind.
_FEWEST_MARKED, _NEAREST_DOCUMENTS = 4, 80
# It also marks every result above this cosine, such as the rest of one applicant's batch.
_NEAR_COPY, _MOST_NEAR_COPIES = 0.85, 2000
_QUERY_TERMS = 40


@timed("refresh")
def mark_affected_results(batch: Batch, index: Index, idf: Idf) -> None:
    """Call it once the texts are searchable. A filing that another worker is ranking is marked too."""
    if not batch.changed:
        return
    # An unfinished filing of this batch has yet to be ranked, and will see the others then.
    unranked = [key for key, state in batch.states.items() if state.unfinished]
    results = AllOf([NEEDS_RESULT, Not(OneOf("key", unranked))])
    if not (result_count := index.browse(Query(0, results)).total):
        return
    share = result_count / index.browse(Query(0)).total
    size = _FEWEST_MARKED + math.floor(_NEAREST_DOCUMENTS * share)
    now = [document for key in batch.changed for document in batch.states[key].documents]
    before = [document for key in batch.changed for document in batch.before[key].documents]
    affected = {
        *_naming(index, results, [document.summary for document in (*before, *now)]),
        *_nearest(index, results, [document for document in now if document.can_be_hit], size, idf),
    }
    refresh_backlog(index).add(affected)


def _naming(index: Index, results: Filter, documents: Sequence[DocumentSummary]) -> list[str]:
    """The results that name one of these documents or its family, or that belong to that family."""
    keys = {key for document in documents for key in document.related_keys}
    where = AllOf([results, AnyOf([depending_on(keys), related_to(keys)])])
    [matches] = index.search([Query(DEEPEST_MATCH, where)])
    if len(matches) < DEEPEST_MATCH:
        return [match.summary.key for match in matches]
    return [document.key for document in index.scan(where)]


def _nearest(
    index: Index, results: Filter, arrivals: Sequence[Document], size: int, idf: Idf
) -> Iterator[str]:
    """For each arrival, the later-dated results that are nearest to it by meaning and by words."""
    queries = []
    for arrival in arrivals:
        later = AllOf([results, _dated_after(arrival), Not(related_to(arrival.summary.related_keys))])
        # Each language by itself, or the arrival's own would crowd out the results in the other.
        for language in get_args(Language):
            where = AllOf([later, OneOf("language", [language])])
            if language == arrival.event.language:
                queries.append(Query(size, where, vector=arrival.vector))
                queries.append(Query(size, where, terms=query_terms(arrival.terms, _QUERY_TERMS, idf)))
            else:
                queries.append(Query(size // 2, where, vector=arrival.vector))
    with_near_copies = []
    for query, matches in zip(queries, index.search(queries), strict=True):
        yield from (match.summary.key for match in matches)
        if query.vector is not None and len(matches) == query.size and matches[-1].score > _NEAR_COPY:
            with_near_copies.append(replace(query, size=_MOST_NEAR_COPIES))
    for matches in index.search(with_near_copies):
        yield from (match.summary.key for match in matches if match.score > _NEAR_COPY)


def _dated_after(arrival: Document) -> Filter:
    """The filings against which the arrival may be cited, by the date that `cutoff_of` takes for each."""
    first = citable_from(arrival.event.dates, published=arrival.side == "published")
    by_publication = AnyOf([Between("publication_date", first=first), Not(Between("publication_date"))])
    return AnyOf([Between("filing_date", first=first), AllOf([Not(Between("filing_date")), by_publication])])
