"""Takes withdrawn and erased documents out of the index and out of other filings' results."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from schemas.batches import batched
from schemas.patents.numbers import document_key, family_key
from schemas.result import Hit
from search.document import SIDES, Document, DocumentSummary, depending_on
from search.index import Index
from search.storage.backlog import refresh_backlog
from search.storage.writing import update_with_retry

_WRITE_BATCH = 256


class NamedPatent(NamedTuple):
    """A patent that a classification names by its id alone."""

    id: str

    @property
    def key(self) -> str:
        return document_key(self.id)

    @property
    def related_keys(self) -> tuple[str, ...]:
        return (family_key(self.id),)


def erase_documents(index: Index, documents: Sequence[DocumentSummary]) -> None:
    """Delete the documents on both sides, with no tombstone. After an interruption, do it again."""
    remove_from_results(index, documents)
    index.delete([(side, document.key) for document in documents for side in SIDES])
    # A result that was ranked meanwhile may name them again.
    remove_from_results(index, documents)
    refresh_backlog(index).remove(dict.fromkeys(document.key for document in documents))


def remove_from_results(index: Index, documents: Sequence[DocumentSummary | NamedPatent]) -> None:
    """Take these documents out of the stored results at once. The refresh fills the lists again later."""
    if not documents:
        return
    gone = {document.key for document in documents}
    related_keys = {key for document in documents for key in document.related_keys}

    def without_them(filing: Document) -> Document | None:
        if filing.result is None:
            return None
        hits = [_without(hit, gone) for hit in filing.result.prior_art if document_key(hit.id) not in gone]
        depends_on = [key for key in filing.depends_on if key not in related_keys]
        result = filing.result.model_copy(update={"prior_art": hits}, deep=True)
        for suggestion in (*result.classification.main_group, *result.classification.subgroup):
            suggestion.nearest = [id for id in suggestion.nearest if document_key(id) not in gone]
        return replace(filing, result=result, depends_on=depends_on)

    for filings in batched(index.scan(depending_on(related_keys)), _WRITE_BATCH):
        refresh_backlog(index).add(filing.key for filing in filings)
        update_with_retry(index, filings, without_them)


def _without(hit: Hit, gone: set[str]) -> Hit:
    family = [id for id in hit.family if document_key(id) not in gone]
    cited_by = [id for id in hit.cited_by if document_key(id) not in gone]
    return hit.model_copy(update={"family": family, "cited_by": cited_by})
