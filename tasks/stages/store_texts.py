"""Decides which of a batch's events win, and stores their texts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from schemas.event import Event
from search.document import Document
from search.index import Index
from search.storage.backlog import cluster_backlog
from search.storage.feedback_removal import withdraw_from_feedback
from search.storage.removal import remove_from_results
from search.storage.revisions import FilingState, as_stored, new_documents, next_write, read_states
from search.storage.writing import write_until_consistent
from tasks.batch import Batch, timed


def resolve_revisions(events: Sequence[Event], states: dict[str, FilingState]) -> Batch:
    """Begin a batch, with a new document for each event that outranks what is stored."""
    batch = Batch(as_stored(events, states), before=states, states=states)
    by_filing = defaultdict(list)
    for event in batch.events:
        by_filing[event.key].append(event)
    for key, own_events in by_filing.items():
        batch.new[key] = new_documents(states[key], own_events)
        # An unfinished or withdrawn filing may be here again because its worker died after storing it.
        if batch.new[key] or states[key].unfinished or _is_withdrawn(states[key]):
            batch.changed.add(key)
    return batch


def stored_batch(index: Index, keys: Iterable[str]) -> Batch:
    """Begin a batch with filings that are stored already."""
    states = read_states(index, keys)
    batch = Batch([], before=states, states=states)
    # What has no result is here because a command was interrupted just after storing it.
    batch.changed = {key for key, state in states.items() if state.unfinished or not state.needing_results}
    return batch


@timed("store")
def store_texts(batch: Batch, index: Index, *, as_filings: bool = True, make_searchable: bool = True) -> None:
    """Store each new text on its side, without a result. Only filings get results, and `load` stores none."""
    filings = {event.key for event in batch.events if as_filings and event.type != "withdrawn"}

    def plan(key: str, state: FilingState) -> Document | None:
        return next_write(state, batch.new.get(key, ()), needs_result=key in filings)

    batch.states = write_until_consistent(index, batch.states, plan, refresh=make_searchable)
    changed = {key: batch.states[key] for key in batch.changed}
    # As they were before, since a tombstone has no application number by which to find a publication.
    withdrawn = [
        (batch.before[key].documents or state.documents)[0].summary
        for key, state in changed.items()
        if _is_withdrawn(state)
    ]
    remove_from_results(index, withdrawn)
    withdraw_from_feedback(index, withdrawn)
    with_effects = [
        document for state in changed.values() for document in state.documents if document.effects.cluster
    ]
    cluster_backlog(index).add(document.key for document in with_effects)


def _is_withdrawn(state: FilingState) -> bool:
    return state.unpublished is not None and state.examiner_view is None
