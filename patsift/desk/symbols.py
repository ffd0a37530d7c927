"""The symbols that examiners accept or correct."""

from collections.abc import Callable, Sequence

from patsift.desk.feedback import sign, update_feedback
from patsift.desk.wording import spaced_symbol
from schemas.errors import ConflictError, InvalidInputError, NamedInputError
from schemas.event import Event
from schemas.feedback import Change, Feedback
from schemas.marks import Edit
from schemas.patents import scheme
from schemas.patents.ipc import is_ipc
from schemas.patents.typed_symbols import read_symbols
from search.index import Index
from search.storage.examiner_symbols import copy_symbols_to_documents

MAX_SYMBOLS = 50


def set_symbols(
    index: Index, filing: Event, texts: Sequence[str], examiner: str | None, edit: Edit | None = None
) -> Feedback:
    """Replace the examiner's symbols. Having any takes the filing off the work list."""
    symbols = read_symbols(texts)
    return _change_symbols(index, filing, lambda _: symbols, examiner, edit or Edit())


def accept_symbol(
    index: Index,
    filing: Event,
    text: str,
    examiner: str | None,
    edit: Edit | None = None,
    *,
    accepted: bool = True,
) -> Feedback:
    """Add one symbol to the examiner's, or take it out again."""
    symbols = read_symbols([text])

    def change(present: list[str]) -> list[str]:
        if not accepted:
            return [symbol for symbol in present if symbol not in symbols]
        # A narrower symbol replaces its broader one: H01M10/00 takes the place of H01M.
        narrower = {broader: symbol for symbol in symbols for broader in scheme.ancestors(symbol)}
        return [*(narrower.get(symbol, symbol) for symbol in present), *symbols]

    return _change_symbols(index, filing, change, examiner, edit or Edit())


def _change_symbols(
    index: Index, filing: Event, change: Callable[[list[str]], list[str]], examiner: str | None, edit: Edit
) -> Feedback:
    def apply(feedback: Feedback) -> None:
        symbols = list(dict.fromkeys(change(feedback.symbols)))
        if len(symbols) > MAX_SYMBOLS:
            raise InvalidInputError("A filing can have at most 50 symbols.")
        for symbol in symbols:
            # One that was saved under an earlier edition may stay.
            if symbol not in feedback.symbols:
                _check_current(symbol)
        is_same, old = symbols == feedback.symbols, feedback.symbols_signed
        is_sent_twice = is_same and not edit.editor and old is not None and old.examiner == examiner
        if not is_sent_twice:
            _refuse_if_unseen(feedback, edit)
        if is_same and (old is None or old.revision == filing.revision):
            return
        signed = sign(filing, examiner)
        feedback.symbols, feedback.symbols_signed = symbols, signed
        feedback.record(Change(action="symbols", symbols=symbols, editor=edit.editor, signed=signed))

    feedback = update_feedback(index, filing.id, apply)
    copy_symbols_to_documents(index, [filing.key])
    return feedback


def _check_current(symbol: str) -> None:
    if scheme.is_current(symbol):
        return
    if not is_ipc(symbol):
        raise NamedInputError("That symbol belongs to the CPC, not the IPC:", spaced_symbol(symbol))
    if not scheme.is_retired(symbol):
        raise NamedInputError("The current IPC has no such symbol:", spaced_symbol(symbol))
    if successors := scheme.successors(symbol):
        names = f"{spaced_symbol(symbol)} → {'; '.join(map(spaced_symbol, successors))}"
        raise NamedInputError("That symbol has been retired. Its likely successors follow it:", names)
    raise NamedInputError("That symbol has been retired, and no successor is known:", spaced_symbol(symbol))


def _refuse_if_unseen(feedback: Feedback, edit: Edit) -> None:
    last = next((change for change in reversed(feedback.history) if change.action == "symbols"), None)
    if last and last.symbols and edit.conflicts_with(last.version, last.editor):
        parts = ["; ".join(map(spaced_symbol, last.symbols)), last.signed.examiner]
        theirs = " · ".join(filter(None, parts))
        raise ConflictError("This filing's symbols have been settled since you opened the page:", theirs)
