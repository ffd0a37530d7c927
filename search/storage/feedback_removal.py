"""Takes withdrawn and erased documents out of examiners' feedback and searches."""

import re
from collections.abc import Iterable, Sequence
from functools import partial

from schemas.event import Event
from schemas.feedback import Feedback, SearchHistory
from schemas.patents.numbers import document_key, invention_key
from schemas.text.normalise import normalise
from search.document import DocumentSummary
from search.index import Index
from search.storage.applications import same_application
from search.storage.feedback import MarkedIn, feedback_records, marked_in_records, search_records
from search.storage.revisions import read_states

# Fewer characters in common are a coincidence, and not a quotation.
_SHORTEST_QUOTATION = 40
# In typed text, an id such as "12" or "old" is far more likely to mean something else.
_DISTINCTIVE = re.compile(r"\d{6,}|(?=.*\d)(?=.*\D).{4,}")
_NOTHING = "(?!)"


def note_marked_in(index: Index, pending_key: str, filing_key: str) -> None:
    """Call it before feedback speaks of a pending filing, so that a withdrawal finds that feedback."""

    def add(record: MarkedIn) -> None:
        record.filings = sorted({*record.filings, filing_key})

    marked_in_records(index).update_key(pending_key, add)


def withdraw_from_feedback(index: Index, withdrawn: Sequence[DocumentSummary]) -> None:
    """Remove what may quote these unpublished filings. Marks on them stay, bare, to show why they lapsed.

    The feedback of one that was published under another number goes to that publication instead.
    """
    feedback, searches, marked_in = feedback_records(index), search_records(index), marked_in_records(index)
    keys = [each.key for each in withdrawn]
    own, citing = feedback.read_keys(keys), marked_in.read_keys(keys)
    concerned = {*own, *citing, *searches.read_keys(keys)}
    for key, publications in same_application(
        index, [each for each in withdrawn if each.key in concerned]
    ).items():
        for filing_key in citing[key].filings if key in citing else ():
            if publications:
                feedback.update(filing_key, partial(Feedback.rename, old_key=key, new_id=publications[0].id))
            else:
                feedback.update(filing_key, partial(_drop_texts_on, key=key))
        if publications:
            feedback.move(key, publications[0].key)
            searches.move(key, publications[0].key)
        else:
            feedback.update_key(key, _drop_own_features)
            searches.delete([key])
    marked_in.delete(citing)


def _drop_texts_on(feedback: Feedback, key: str) -> None:
    for mark in feedback.judgements:
        if mark.key == key:
            mark.passages, mark.note = [], ""
    for cell in feedback.corrections:
        if document_key(cell.id) == key:
            cell.passage = ""


def _drop_own_features(feedback: Feedback) -> None:
    feedback.cells = []
    feedback.history = [change for change in feedback.history if change.action != "cell"]


def erase_feedback(index: Index, keys: Sequence[str]) -> None:
    """Delete these documents' own records, and every trace of them in others'. They must still be indexed."""
    events = [document.event for state in read_states(index, keys).values() for document in state.documents]
    traces = _Traces(keys, events)
    feedback, searches, marked_in = feedback_records(index), search_records(index), marked_in_records(index)
    for records in (feedback, searches, marked_in):
        records.delete(keys)
    for key, value in feedback.read_keys().items():
        if traces.remove_from_feedback(value):
            feedback.update_key(key, traces.remove_from_feedback)
    for key, history in searches.read_keys().items():
        if traces.remove_from_searches(history):
            searches.update_key(key, traces.remove_from_searches)
    for key, citing in marked_in.read_keys().items():
        if traces.remove_from_marked_in(citing):
            marked_in.update_key(key, traces.remove_from_marked_in)


class _Traces:
    """Finds erased documents by key, and in typed text by number or quotation. Each method says if it did."""

    def __init__(self, keys: Iterable[str], events: Sequence[Event]) -> None:
        self._keys = set(keys)
        numbers = self._keys.union(*({each.id, invention_key(each.id)} for each in events))
        numbers.update(each.application_number for each in events if each.application_number)
        # A number is found however it is spaced, the longest first so that a kind code goes with it.
        squeezed = sorted(filter(_DISTINCTIVE.fullmatch, map(_squeezed, numbers)), key=len, reverse=True)
        spellings = "|".join(r"[\W_]{0,2}".join(number) for number in squeezed) or _NOTHING
        self._number = re.compile(rf"(?<![0-9A-Z])(?:{spellings})(?![0-9A-Z])", re.IGNORECASE)
        self._text = _squeezed(" ".join(text for each in events for text in _texts(each)))

    def remove_from_feedback(self, feedback: Feedback) -> bool:
        before = feedback.model_copy(deep=True)
        # Patents share stock sentences, so only feedback that concerns the document is taken to quote it.
        may_quote = not all(self._stays(change.id or "") for change in feedback.history)
        feedback.marks = [mark for mark in feedback.marks if self._stays(mark.id)]
        feedback.earlier_marks = [mark for mark in feedback.earlier_marks if self._stays(mark.id)]
        feedback.cells = [cell for cell in feedback.cells if self._stays(cell.id)]
        feedback.history = [change for change in feedback.history if self._stays(change.id or "")]
        for mark in feedback.judgements:
            mark.partners = list(filter(self._stays, mark.partners))
            if may_quote or self._number.search(mark.note):
                mark.note = self._cleaned(mark.note)
            mark.passages = [self._unnamed(each) if isinstance(each, str) else each for each in mark.passages]
        for cell in feedback.corrections:
            cell.passage = self._unnamed(cell.passage)
        return feedback != before

    def remove_from_searches(self, history: SearchHistory) -> bool:
        before = history.searches
        history.searches = [
            each for each in before if not (self._number.search(each.q) or self._is_quotation(each.q))
        ]
        return history.searches != before

    def remove_from_marked_in(self, record: MarkedIn) -> bool:
        before = record.filings
        record.filings = list(filter(self._stays, before))
        return record.filings != before

    def _stays(self, id: str) -> bool:
        return document_key(id) not in self._keys

    def _unnamed(self, text: str) -> str:
        return self._number.sub("[…]", text)

    def _cleaned(self, text: str) -> str:
        """Without the sentences that quote an erased document, and without its numbers."""
        sentences = re.split(r"(?<=[.;:\n。；：\"“”])", text)
        return self._unnamed("".join("[…]" if self._is_quotation(each) else each for each in sentences))

    def _is_quotation(self, sentence: str) -> bool:
        squeezed = _squeezed(sentence)
        # In bytes, so that a Chinese character counts as three letters.
        return len(squeezed.encode()) >= _SHORTEST_QUOTATION and squeezed in self._text


def _texts(event: Event) -> list[str]:
    return [event.title, event.abstract, *event.claims, *(each.text for each in event.description)]


def _squeezed(text: str) -> str:
    return re.sub(r"[\W_]", "", normalise(text)).casefold()
