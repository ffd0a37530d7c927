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
        # The last two are events that are delivered again, because a worker died after storing them.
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
def store_texts(batch: Batch, index: Index, *, as_filings: bool = True, refresh: bool = True) -> None:
    """Store each new text on its side, as yet without a result. A back file is not stored `as_filings`."""
    filings = {event.key for event in batch.events if as_filings and event.type != "withdrawn"}

    def plan(key: str, state: FilingState) -> Document | None:
        return next_write(state, batch.new.get(key, ()), needs_result=key in filings)

    before = batch.states
    batch.states = write_until_consistent(index, batch.states, plan, refresh=refresh)
    changed = [batch.states[key] for key in batch.changed]
    remove_from_results(index, [state.documents[0].summary for state in changed if _is_withdrawn(state)])
    # As they were before, since a tombstone has no application number by which to find a publication.
    withdrawn = [
        (before[key].documents or batch.states[key].documents)[0].summary
        for key in batch.changed
        if _is_withdrawn(batch.states[key])
    ]
    withdraw_from_feedback(index, withdrawn)
    with_effects = [document for state in changed for document in state.documents if document.effects.cluster]
    cluster_backlog(index).add(document.key for document in with_effects)


def _is_withdrawn(state: FilingState) -> bool:
    return state.unpublished is not None and state.examiner_view is None
