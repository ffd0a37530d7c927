"""Reads and changes the feedback on a filing."""

from collections.abc import Callable, Iterator

from schemas.batches import batched
from schemas.event import Event
from schemas.feedback import Feedback, Signature
from search.document import Document
from search.index import Index
from search.storage.feedback import feedback_records
from search.storage.revisions import read_states

_FILINGS_PER_REQUEST = 100


def read_feedback(index: Index, filing: Event) -> Feedback:
    return feedback_records(index).read(filing.id)


def update_feedback(index: Index, filing_id: str, change: Callable[[Feedback], None]) -> Feedback:
    return feedback_records(index).update(filing_id, change)


def sign(filing: Event, examiner: str | None) -> Signature:
    return Signature.now(filing, examiner)


def all_feedback(index: Index) -> Iterator[tuple[Feedback, Document]]:
    """All feedback, each with its filing's latest text. Withdrawn filings are left out."""
    stored = feedback_records(index).read_keys()
    for keys in batched(sorted(stored), _FILINGS_PER_REQUEST):
        for key, state in read_states(index, keys).items():
            if filing := state.examiner_view:
                yield stored[key].model_copy(update={"id": filing.event.id}), filing
