"""Examiners' feedback. It is stored apart from the documents, so reprocessing cannot change it."""

import json
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime

from schemas.batches import batched
from schemas.errors import FormatError, InvalidInputError, UnavailableError
from schemas.event import Event
from schemas.feedback import Feedback, Judgement, Mark, Signature
from schemas.patents.numbers import document_key
from search.document import Document
from search.index import Index, Record
from search.prior_art.rules import PriorArtRules
from search.storage.revisions import read_states
from search.storage.writing import MOST_ROUNDS

NAMESPACE = "feedback"
FORMAT = 1
MAX_MARKS = 500

_FILINGS_PER_REQUEST = 100


def read_feedback(index: Index, filing: Event) -> Feedback:
    return _decode(index.read_records(NAMESPACE, [filing.key]).get(filing.key), filing.id)


def mark_document(
    index: Index,
    filing: Event,
    rules: PriorArtRules,
    document_id: str,
    mark: Mark | None,
    examiner: str | None,
) -> Feedback:
    """Mark a hit, or any other indexed document that the rules allow. None takes the mark away."""
    key = document_key(document_id)
    added = []
    if mark is not None:
        document = as_prior_art(index, [key]).get(key)
        if document is None:
            raise InvalidInputError("No document has this number.")
        citability = rules.citability(document.summary)
        if citability is None:
            raise InvalidInputError("This document is too late to cite, or is of the filing's own family.")
        if mark == "Y" and not citability.combinable:
            raise InvalidInputError("What may not have been public in time is never half of a combination.")
        added = [Judgement(id=document.event.id, mark=mark, signed=sign(filing, examiner))]

    def change(feedback: Feedback) -> None:
        feedback.marks = [other for other in feedback.marks if document_key(other.id) != key] + added
        if len(feedback.marks) > MAX_MARKS:
            raise InvalidInputError("A filing can have at most 500 marks.")

    return update_feedback(index, filing.id, change)


def as_prior_art(index: Index, keys: Sequence[str]) -> dict[str, Document]:
    """Each live document as others may cite it: the published text, not a later amendment."""
    states = read_states(index, keys).items()
    return {key: document for key, state in states if (document := state.published or state.examiner_view)}


def erase_feedback(index: Index, keys: Sequence[str]) -> None:
    """Delete the feedback on these documents, and the marks that other filings have on them."""
    index.delete_records(NAMESPACE, dict.fromkeys(keys))

    def drop_marks(feedback: Feedback) -> None:
        feedback.marks = [mark for mark in feedback.marks if document_key(mark.id) not in keys]

    for record in index.read_records(NAMESPACE).values():
        feedback = Feedback.model_validate_json(record.body)
        if any(document_key(mark.id) in keys for mark in feedback.marks):
            update_feedback(index, feedback.id, drop_marks)


def all_feedback(index: Index) -> Iterator[tuple[Feedback, Document]]:
    """All feedback, each with its filing's latest text. Withdrawn filings are left out."""
    records = index.read_records(NAMESPACE)
    for keys in batched(sorted(records), _FILINGS_PER_REQUEST):
        for key, state in read_states(index, keys).items():
            if filing := state.examiner_view:
                yield _decode(records[key], filing.event.id), filing


def update_feedback(index: Index, filing_id: str, change: Callable[[Feedback], None]) -> Feedback:
    key = document_key(filing_id)
    for _ in range(MOST_ROUNDS):
        record = index.read_records(NAMESPACE, [key]).get(key)
        feedback = _decode(record, filing_id)
        change(feedback)
        body = json.dumps({"format": FORMAT, **feedback.model_dump(mode="json")}, ensure_ascii=False)
        if index.write_record(NAMESPACE, key, Record(body, record.version if record else None)):
            return feedback
    raise UnavailableError("Others are changing this filing's feedback. Save again.")


def _decode(record: Record | None, filing_id: str) -> Feedback:
    if record is None:
        return Feedback(id=filing_id)
    fields = json.loads(record.body)
    if fields.get("format") != FORMAT:
        raise FormatError("The stored feedback has a format that this patsift cannot read: upgrade it.")
    return Feedback.model_validate(fields | {"id": filing_id})


def sign(filing: Event, examiner: str | None) -> Signature:
    now = datetime.now(UTC).replace(microsecond=0)
    return Signature(examiner=examiner or None, time=now, revision=filing.revision)
