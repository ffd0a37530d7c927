"""Compare-and-set loops, by which workers, the keeper and the desk share documents without locks."""

from collections.abc import Callable, Iterable, Mapping

from schemas.errors import UnavailableError
from search.document import SIDES, Document
from search.index import Index
from search.storage.revisions import FilingState

MOST_ROUNDS = 100
_CONTENDED = "another process keeps rewriting the same filings: try again"


def write_until_consistent(
    index: Index,
    states: Mapping[str, FilingState],
    plan: Callable[[str, FilingState], Document | None],
    *,
    refresh: bool = True,
) -> dict[str, FilingState]:
    """Write what `plan` asks for each filing until it asks for nothing, and return the final states.

    No write spans both sides. So each is followed by a fresh look at the other side: of two workers that
    write one side each, at least one then sees both, and its plan puts them in order.
    """
    states = dict(states)
    active = list(states)
    for _ in range(MOST_ROUNDS):
        writes = {key: document for key in active if (document := plan(key, states[key]))}
        if not writes:
            return states
        stored = index.write(list(writes.values()), refresh=refresh)
        known = {
            (document.side, key): document
            for (key, document), is_stored in zip(writes.items(), stored, strict=True)
            if is_stored
        }
        known |= index.get([(side, key) for key in writes for side in SIDES if (side, key) not in known])
        for key in writes:
            states[key] = FilingState(known.get(("published", key)), known.get(("pending", key)))
        active = list(writes)
    raise UnavailableError(_CONTENDED)


def update_with_retry(
    index: Index, documents: Iterable[Document], change: Callable[[Document], Document | None]
) -> None:
    """Store `change` of each document, reading it again after a conflict. None leaves it as it is."""
    for _ in range(MOST_ROUNDS):
        changed = [new for document in documents if (new := change(document))]
        stored = index.write(changed)
        lost = [
            document.address for document, is_stored in zip(changed, stored, strict=True) if not is_stored
        ]
        if not lost:
            return
        documents = index.get(lost).values()
    raise UnavailableError(_CONTENDED)
