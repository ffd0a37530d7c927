"""Sets marks and corrects the claim chart. Nothing is overwritten unseen, and the history keeps it all."""

import hashlib
from collections.abc import Callable, Iterable, Sequence

from patsift.desk.feedback import read_feedback, sign, update_feedback
from patsift.desk.references import citability_of, find_document, outside_document, why_not
from schemas.errors import ConflictError, InvalidInputError
from schemas.event import Event
from schemas.feedback import CellCorrection, Change, Feedback, Judgement, Signature, claims_digest
from schemas.marks import Citation, CitedPassage, Correcting, Edit, Marking, OutsideDocument
from schemas.patents.claims import numbered_claims
from schemas.patents.description import paragraph_labels
from schemas.patents.numbers import document_key
from search.document import Document
from search.index import Index
from search.prior_art.rules import PriorArtRules
from search.storage.applications import same_application
from search.storage.feedback_removal import note_marked_in, withdraw_from_feedback
from search.storage.revisions import current

MAX_MARKS = 500


def mark_document(
    index: Index, filing: Event, rules: PriorArtRules, marking: Marking, examiner: str | None
) -> Feedback:
    """Set or take away the mark on a document, indexed or not. An unmarked partner of a Y becomes a Y too."""
    signed = _sign(filing, marking, examiner)
    stored = read_feedback(index, filing)
    id = marking.id or _literature_id(marking.document)
    if marking.mark is None:
        # The mark may be on a document that is gone, or under a number that it no longer goes by.
        indexed = None if _mark_on(stored, id, signed) else find_document(index, id)
        id = indexed.event.id if indexed else id
        return _update(
            index, filing, [indexed], lambda feedback: _set_mark(feedback, id, None, marking, signed)
        )

    document, outside = _cited_document(index, stored, id, marking.document, signed)
    if document.key == filing.key:
        raise InvalidInputError("A filing cannot be cited against itself.")
    if signed.claims_digest == claims_digest(filing):
        _check_claims(filing, marking)
    _check_passages(document, marking.passages)
    partners = [_partner(index, stored, rules, id, signed) for id in marking.partners]
    if any(partner.key == document.key for partner in partners):
        raise InvalidInputError("A document cannot be its own partner.")
    given = {
        name: getattr(marking, name) for name in Citation.model_fields if name in marking.model_fields_set
    }
    given |= {"id": document.event.id, "mark": marking.mark, "signed": signed, "document": outside}
    if partners:
        given["partners"] = list(dict.fromkeys(partner.event.id for partner in partners))

    def change(feedback: Feedback) -> None:
        mark = Judgement.model_validate(
            _carried_over(_mark_on(feedback, document.event.id, signed), signed) | given
        )
        if mark.mark in ("X", "Y", "A"):
            mark.claims = sorted({*mark.claims, *mark.other_claims.pop(mark.mark, [])})
        if "Y" not in (mark.mark, *mark.other_claims):
            if partners:
                raise InvalidInputError("Only a Y has a partner.")
            mark.partners = []
        _check_rules(mark, document, rules)
        _set_mark(feedback, mark.id, mark, marking, signed)
        for partner in partners:
            if _mark_on(feedback, partner.event.id, signed) is None:
                claims = mark.other_claims.get("Y", mark.claims)
                half = Judgement(
                    id=partner.event.id, mark="Y", claims=claims, partners=[mark.id], signed=signed
                )
                _set_mark(feedback, half.id, half, marking, signed)
        if len(feedback.marks) > MAX_MARKS:
            raise InvalidInputError("A filing can have at most 500 marks.")

    return _update(index, filing, [None if outside else document], change)


def correct_cell(
    index: Index,
    filing: Event,
    correcting: Correcting,
    features: Sequence[tuple[int | None, str]],
    examiner: str | None,
) -> Feedback:
    """Overrule the chart on one feature in one document. `features` are the claim's, each with its claim."""
    signed = _sign(filing, correcting, examiner)
    document = find_document(index, correcting.id)
    if document is None:
        raise InvalidInputError("No document has this number.")
    # A form sends line breaks in its own way.
    named = [each for each in features if each[1].split() == correcting.feature.split()]
    if not named and signed.claims_digest != claims_digest(filing):
        raise ConflictError("The claims have been amended, and this feature is no longer in them.")
    if not named:
        raise InvalidInputError("The claim has no such feature.")
    claim, feature = named[-1]
    cell = CellCorrection(
        id=document.event.id,
        claim=claim,
        feature=feature,
        disclosed=correcting.disclosed,
        passage=correcting.passage,
        signed=signed,
    )

    def change(feedback: Feedback) -> None:
        old = next((each for each in feedback.cells if each.address == cell.address), None)
        if (old.disclosed, old.passage) == (cell.disclosed, cell.passage) if old else cell.disclosed is None:
            return
        _refuse_if_unseen(
            correcting, (each for each in feedback.history if each.cell and each.cell.address == cell.address)
        )
        feedback.cells = [each for each in feedback.cells if each is not old]
        if cell.disclosed is not None:
            feedback.cells.append(cell)
        feedback.record(Change(action="cell", id=cell.id, cell=cell, editor=correcting.editor, signed=signed))

    return _update(index, filing, [document], change)


def _sign(filing: Event, edit: Edit, examiner: str | None) -> Signature:
    """For the claims that the examiner had before them, which may have been amended since."""
    shown = edit.model_dump(include={"claims_digest", "revision"}, exclude_none=True)
    if edit.claims_digest is None and edit.revision not in (None, filing.revision):
        shown["claims_digest"] = None
    return sign(filing, examiner).model_copy(update=shown)


def _update(
    index: Index, filing: Event, documents: Sequence[Document | None], change: Callable[[Feedback], None]
) -> Feedback:
    """Change feedback that speaks of these documents, in step with their publication or withdrawal."""
    summaries = [document.summary for document in documents if document]
    pending = [summary for summary in summaries if summary.side == "pending"]
    published = [summary for summary in summaries if summary.side == "published"]
    former = same_application(index, published)
    for summary in pending:
        note_marked_in(index, summary.key, filing.key)

    def follow_and_change(feedback: Feedback) -> None:
        for summary in published:
            for other in former[summary.key]:
                feedback.rename(other.key, summary.id)
        change(feedback)

    feedback = update_feedback(index, filing.id, follow_and_change)
    # A withdrawal that came meanwhile may have cleared this feedback before the change was written.
    for summary in pending:
        if current(index, summary.key) is None:
            note_marked_in(index, summary.key, filing.key)
            withdraw_from_feedback(index, [summary])
    return feedback


def _mark_on(feedback: Feedback, id: str, signed: Signature) -> Judgement | None:
    return feedback.marks_for(signed.claims_digest, signed.revision).get(document_key(id))


def _carried_over(old: Judgement | None, signed: Signature) -> dict[str, object]:
    """Claim numbers, partners and a note were about the old claims. Passages are about the document."""
    if old is None:
        return {}
    if old.signed.is_for(signed.claims_digest, signed.revision):
        return old.model_dump()
    return old.model_dump(include={"passages", "also"})


def _set_mark(feedback: Feedback, id: str, new: Judgement | None, edit: Edit, signed: Signature) -> None:
    key, old = document_key(id), _mark_on(feedback, id, signed)
    same_claims = old is not None and old.signed.is_for(signed.claims_digest, signed.revision)
    if old is new or (old and new and same_claims and new == old.model_copy(update={"signed": signed})):
        return
    changes = (
        each for each in feedback.history if each.action == "mark" and document_key(each.id or "") == key
    )
    _refuse_if_unseen(edit, changes)
    if new is None or same_claims:
        feedback.marks = [mark for mark in feedback.marks if mark is not old]
        feedback.earlier_marks = [mark for mark in feedback.earlier_marks if mark is not old]
    if new is not None:
        feedback.earlier_marks += [mark for mark in feedback.marks if mark.key == key]
        feedback.marks = [*(mark for mark in feedback.marks if mark.key != key), new]
    feedback.record(Change(action="mark", id=id, mark=new, editor=edit.editor, signed=signed))


def _refuse_if_unseen(edit: Edit, changes: Iterable[Change]) -> None:
    unseen = [each for each in changes if edit.conflicts_with(each.version, each.editor)]
    if unseen:
        last = unseen[-1]
        theirs = " · ".join(
            filter(None, (last.id, last.mark.mark if last.mark else None, last.signed.examiner))
        )
        raise ConflictError(
            "A colleague has changed this since you opened the page. Check it, then save again.",
            theirs,
        )


def _literature_id(literature: OutsideDocument | None) -> str:
    """The same for the same literature, so that a repeated request makes no second mark."""
    return f"NPL-{hashlib.sha256(repr(literature).casefold().encode()).hexdigest()[:8].upper()}"


def _cited_document(
    index: Index, feedback: Feedback, id: str, described: OutsideDocument | None, signed: Signature
) -> tuple[Document, OutsideDocument | None]:
    """The indexed document with this number, or else the one that this mark or an earlier one describes."""
    if indexed := find_document(index, id):
        return indexed, None
    old = _mark_on(feedback, id, signed)
    if outside := described or (old and old.document):
        return outside_document(old.id if old else id, outside), outside
    raise InvalidInputError("No document has this number.")


def _partner(index: Index, feedback: Feedback, rules: PriorArtRules, id: str, signed: Signature) -> Document:
    try:
        document, outside = _cited_document(index, feedback, id, None, signed)
    except InvalidInputError:
        raise InvalidInputError("The partner is neither indexed nor cited. Cite it first.") from None
    _check_rules(Judgement(id=id, mark="Y", document=outside, signed=signed), document, rules)
    return document


def _check_rules(mark: Judgement, document: Document, rules: PriorArtRules) -> None:
    reason = why_not(mark.mark, mark, document, rules, citability_of(document, rules, mark.document))
    if reason == "not_combinable":
        raise InvalidInputError("What may not have been public in time is never half of a combination.")
    if reason:
        raise InvalidInputError("This document is too late to cite, or is of the filing's own family.")


def _check_claims(filing: Event, marking: Marking) -> None:
    """A filing that was sent without its claims may have any."""
    named = set(marking.claims).union(*marking.other_claims.values())
    if filing.claims and not named.issubset(numbered_claims(filing.claims)):
        raise InvalidInputError("The filing has no claim of that number.")


def _check_passages(document: Document, passages: Sequence[str | CitedPassage]) -> None:
    paragraphs = {each.paragraph for each in passages if isinstance(each, CitedPassage) and each.paragraph}
    if document.event.description and not paragraphs.issubset(paragraph_labels(document.event.description)):
        raise InvalidInputError("The document has no paragraph of that number.")
