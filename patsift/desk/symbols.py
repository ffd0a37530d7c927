"""The symbols that examiners accept or correct."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from patsift.desk.feedback import read_feedback, sign, update_feedback
from schemas.errors import InvalidInputError
from schemas.event import Event
from schemas.feedback import Feedback
from schemas.patents.ipc import is_ipc, symbol_path
from schemas.patents.typed_symbols import read_symbols
from search.document import Document
from search.index import Index
from search.storage.revisions import FilingState, read_states
from search.storage.writing import write_until_consistent

MAX_SYMBOLS = 50


def set_symbols(index: Index, filing: Event, texts: Sequence[str], examiner: str | None) -> Feedback:
    """Replace the examiner's symbols. Having any takes the filing off the work list."""
    symbols = _read_ipc(texts)
    return _change_symbols(index, filing, lambda _: symbols, examiner)


def accept_symbol(
    index: Index, filing: Event, text: str, examiner: str | None, *, accepted: bool = True
) -> Feedback:
    """Add one symbol to the examiner's, or take it out again."""
    symbols = _read_ipc([text])

    def change(present: list[str]) -> list[str]:
        if not accepted:
            return [symbol for symbol in present if symbol not in symbols]
        # A narrower symbol replaces its broader one: H01M10/00 takes the place of H01M.
        narrower = {broader: symbol for symbol in symbols for broader in symbol_path(symbol)[:3]}
        return [*(narrower.get(symbol, symbol) for symbol in present), *symbols]

    return _change_symbols(index, filing, change, examiner)


def _read_ipc(texts: Sequence[str]) -> list[str]:
    symbols = read_symbols(texts)
    if not all(map(is_ipc, symbols)):
        raise InvalidInputError("That symbol belongs to the CPC, not the IPC.")
    return symbols


def _change_symbols(
    index: Index, filing: Event, change: Callable[[list[str]], list[str]], examiner: str | None
) -> Feedback:
    def apply(feedback: Feedback) -> None:
        feedback.symbols = list(dict.fromkeys(change(feedback.symbols)))
        feedback.symbols_signed = sign(filing, examiner)
        if len(feedback.symbols) > MAX_SYMBOLS:
            raise InvalidInputError("A filing can have at most 50 symbols.")

    feedback = update_feedback(index, filing.id, apply)

    def sync_reviewed_flag(_: str, state: FilingState) -> Document | None:
        # Read again each round, as another examiner may have changed the symbols meanwhile.
        reviewed = bool(read_feedback(index, filing).symbols)
        for document in state:
            if document and document.reviewed != reviewed:
                return replace(document, reviewed=reviewed)
        return None

    write_until_consistent(index, read_states(index, [filing.key]), sync_reviewed_flag)
    return feedback
