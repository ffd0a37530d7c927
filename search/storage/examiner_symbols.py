"""Copies examiners' symbols from the feedback to the documents, where search can find them."""

from collections.abc import Iterable

from search.document import Document
from search.index import Index
from search.storage.feedback import feedback_records
from search.storage.revisions import FilingState, read_states
from search.storage.writing import write_until_consistent


def copy_symbols_to_documents(index: Index, keys: Iterable[str]) -> None:
    def plan(key: str, state: FilingState) -> Document | None:
        # Read again each round, as another examiner may have changed the symbols meanwhile.
        symbols = feedback_records(index).read(key).symbols
        for document in state.documents:
            reviewed = document.reviewed_as(symbols)
            if _review_of(reviewed) != _review_of(document):
                return reviewed
        return None

    write_until_consistent(index, read_states(index, keys), plan)


def _review_of(document: Document) -> tuple[bool, list[str], list[str]]:
    return document.reviewed, document.examiner_symbols, document.rejected_symbols
