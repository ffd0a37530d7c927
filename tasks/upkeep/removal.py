"""Takes withdrawn and erased documents out of the index and out of other filings' results."""

from collections.abc import Sequence
from dataclasses import replace

from schemas.batches import batched
from schemas.event import Event
from schemas.patents.numbers import document_key
from schemas.result import Hit
from search.document import SIDES, Document
from search.filters import OneOf
from search.index import Index
from search.storage.writing import update_with_retry
from tasks.clock import Clock

_WRITE_BATCH = 256


def erase_documents(index: Index, events: Sequence[Event]) -> None:
    """Delete the documents, with no tombstone. After an interruption, do it again."""
    remove_from_results(index, events)
    index.delete([(side, event.key) for event in events for side in SIDES])
    # A result that was being ranked meanwhile may name them again.
    remove_from_results(index, events)
    Clock(index).tick()


def remove_from_results(index: Index, events: Sequence[Event]) -> None:
    """Take these documents out of the stored results at once. The refresh fills the lists again later."""
    gone = {event.key for event in events}
    family_keys = {key for event in events for key in event.family_keys}

    def without(document: Document) -> Document | None:
        if document.result is None:
            return None
        hits = [_without(hit, gone) for hit in document.result.prior_art if document_key(hit.id) not in gone]
        if hits == document.result.prior_art:
            return None
        freshness = document.freshness._replace(
            due=max(document.freshness.due, document.freshness.seen + 1),
            rests_on=tuple(key for key in document.freshness.rests_on if key not in family_keys),
        )
        result = document.result.model_copy(update={"prior_art": hits})
        return replace(document, result=result, freshness=freshness)

    for documents in batched(index.scan(OneOf("rests_on", sorted(family_keys))), _WRITE_BATCH):
        update_with_retry(index, documents, without)


def _without(hit: Hit, gone: set[str]) -> Hit:
    family = [id for id in hit.family if document_key(id) not in gone]
    cited_by = [id for id in hit.cited_by if document_key(id) not in gone]
    return hit.model_copy(update={"family": family, "cited_by": cited_by})
