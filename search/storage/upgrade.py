"""Takes over an index of format 1 where it is, the first time that it is opened.

Format 1 kept unfinished work as flags in its documents, and knew fewer spellings of a number. Every step can
be repeated, so an upgrade may be interrupted, and several processes may run it at once.
"""

from dataclasses import replace
from datetime import date

from schemas.batches import batched
from search.document import NEEDS_RESULT, Document
from search.filters import AllOf, Between, Not
from search.generations import Format1Document, Store
from search.index import Index, Record
from search.prior_art.rules import citable_from
from search.storage.backlog import cluster_backlog, refresh_backlog
from search.storage.examiner_symbols import copy_symbols_to_documents
from search.storage.feedback import feedback_records
from search.storage.revisions import precedence

_BATCH = 256
_FEEDBACK = "feedback"


def upgrade(index: Index, store: Store) -> None:
    marked_since = date.max
    for olds in batched(store.format_1_documents(), _BATCH):
        refresh_backlog(index).add(old.document.key for old in olds if _needs_refresh(old))
        cluster_backlog(index).add(old.document.key for old in olds if _needs_clustering(old))
        arrivals = [old.document for old in olds if old.state["news"] and old.document.result]
        if (first := min(map(_citable_from, arrivals), default=date.max)) < marked_since:
            _mark_results_since(index, first)
            marked_since = first
        for old in olds:
            if old.stored_key != old.document.key:
                _move_to_new_key(index, store, old)
        # Written again, a document has the family keys of today's spellings. One that loses is newer.
        index.write([old.document for old in olds if old.stored_key == old.document.key], refresh=False)
    # Format 1 kept examiners' symbols only in the feedback.
    reviewed = [key for key, feedback in feedback_records(index).read_keys().items() if feedback.symbols]
    for keys in batched(reviewed, _BATCH):
        copy_symbols_to_documents(index, keys)
    store.mark_upgraded()


def _needs_refresh(old: Format1Document) -> bool:
    freshness = old.state["freshness"]
    is_stale = old.document.result is not None and freshness["due"] > freshness["seen"]
    return is_stale or old.document.unfinished or old.state["news"] or old.stored_key != old.document.key


def _needs_clustering(old: Format1Document) -> bool:
    return old.document.effects.cluster is not None and not old.document.in_cluster_map


def _citable_from(document: Document) -> date:
    return citable_from(document.event.dates, published=document.side == "published")


def _mark_results_since(index: Index, first: date) -> None:
    """For filings whose arrival had yet to reach other results: every result that could cite one."""
    filed_earlier = AllOf([Between("filing_date"), Not(Between("filing_date", first=first))])
    for results in batched(index.scan(AllOf([NEEDS_RESULT, Not(filed_earlier)])), _BATCH):
        refresh_backlog(index).add(result.key for result in results)


def _move_to_new_key(index: Index, store: Store, old: Format1Document) -> None:
    """Two spellings of one number were two documents. The later revision stays."""
    document = old.document
    while True:
        twin = index.get([document.address]).get(document.address)
        if twin and (precedence(twin.event), twin.needs_result) >= (
            precedence(document.event),
            document.needs_result,
        ):
            break
        if all(store.write([replace(document, version=twin.version if twin else None)])):
            break
    # Feedback under both spellings is kept under both, and the one that was already under the new key shows.
    for feedback in index.read_records(_FEEDBACK, [old.stored_key]).values():
        if index.write_record(_FEEDBACK, document.key, Record(feedback.body)):
            index.delete_records(_FEEDBACK, {old.stored_key: None})
    index.delete([(document.side, old.stored_key)])
