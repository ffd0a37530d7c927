"""Stores a batch's results, each on its side."""

from collections import defaultdict
from dataclasses import replace

from schemas.batches import batched
from search.document import ONE_COPY, Document, DocumentSummary
from search.filters import AllOf, OneOf
from search.index import DEEPEST_MATCH, Index, Query
from search.storage.backlog import refresh_backlog
from search.storage.removal import NamedPatent, remove_from_results
from search.storage.revisions import FilingState, clearing_pending_side, new_office_copy, next_write
from search.storage.writing import write_until_consistent
from tasks.batch import Batch, RankedText, timed
from tasks.stages.ranking import Ranking


@timed("index")
def store_results(batch: Batch, index: Index) -> None:
    """Store each result, unless its text was replaced, or another worker ranked it, in the meantime."""
    by_filing = defaultdict(list)
    for ranked in batch.ranked:
        by_filing[ranked.document.key].append(ranked)
    when_ranked = batch.states

    def ranked_elsewhere(key: str, state: FilingState) -> bool:
        known = [old.result.prior_art for old in when_ranked[key].documents if old.result]
        known += [ranking.hits for ranked in by_filing[key] for ranking in ranked.rankings]
        return any(document.result and document.result.prior_art not in known for document in state.documents)

    def plan(key: str, state: FilingState) -> Document | None:
        if repair := next_write(state):
            return repair
        # A missing result is always stored. Over another worker's, nobody can tell which is the newer.
        if ranked_elsewhere(key, state) and not state.unfinished:
            return None
        writes = (_next_result_write(state, ranked) for ranked in by_filing[key])
        return next(filter(None, writes), None)

    batch.states = when_ranked | write_until_consistent(
        index, {key: when_ranked[key] for key in by_filing}, plan
    )
    backlog = refresh_backlog(index)
    backlog.add(key for key in by_filing if ranked_elsewhere(key, batch.states[key]))
    backlog.remove(batch.backlog)
    # A withdrawal or an erasure could not take its document out of results that were not stored yet.
    named: set[DocumentSummary | NamedPatent] = set()
    for ranked in batch.ranked:
        named.update(one for ranking in ranked.rankings for one in ranking.named)
        named.update(map(NamedPatent, ranked.classification.nearest_ids if ranked.classification else ()))
    remove_from_results(index, _no_longer_stored(index, named))


def _next_result_write(state: FilingState, ranked: RankedText) -> Document | None:
    document = state.published if ranked.document.side == "published" else state.unpublished
    if document is None or document.event != ranked.document.event:
        return None
    # The office copy goes first, because a published text with a result counts as finished.
    if document.side == "published" and state.unpublished is None:
        if ranked.with_unpublished:
            copy = state.office_copy or new_office_copy(state)
            if write := _with_result(copy, ranked, ranked.with_unpublished):
                return write
        elif state.office_copy:
            return clearing_pending_side(state)
    return _with_result(document, ranked, ranked.for_own_side)


def _with_result(document: Document, ranked: RankedText, ranking: Ranking) -> Document | None:
    """None if the document has this result already."""
    new = replace(
        document,
        result=ranked.result(ranking),
        depends_on=ranking.depends_on,
        list_size=ranking.list_size,
        hidden_until_result=False,
    )
    is_same = (new.shown_result, new.depends_on, new.list_size) == (
        document.shown_result,
        document.depends_on,
        document.list_size,
    )
    return None if is_same else new


def _no_longer_stored(
    index: Index, documents: set[DocumentSummary | NamedPatent]
) -> list[DocumentSummary | NamedPatent]:
    groups = batched({document.key for document in documents}, DEEPEST_MATCH // 2)
    queries = [Query(2 * len(keys), AllOf([OneOf("key", keys), ONE_COPY])) for keys in groups]
    stored = {match.summary.key for matches in index.search(queries) for match in matches}
    return [document for document in documents if document.key not in stored]
