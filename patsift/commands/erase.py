"""`erase`: the one way to undo a publication."""

from contextlib import closing
from typing import Annotated

from typer import Argument, Option, confirm

from patsift.commands import Commands
from schemas.errors import InvalidInputError


def register(commands: Commands) -> None:
    commands.root.command()(erase)


def erase(
    ids: Annotated[list[str], Argument(metavar="ID...", help="Each document's id, in any spelling.")],
    yes: Annotated[bool, Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Remove every trace of a document, on both sides and from others' results."""
    from patsift.desk.search.saved import erase_searches
    from schemas.patents.numbers import document_key
    from schemas.settings import Settings
    from search import open_index
    from search.storage.feedback_removal import erase_feedback
    from search.storage.removal import erase_documents
    from search.storage.revisions import read_states
    from tasks.upkeep.effect_map import forget_filings

    settings = Settings()
    with closing(open_index(settings)) as index:
        states = read_states(index, map(document_key, ids))
        if missing := [id for id in ids if not any(states[document_key(id)])]:
            raise InvalidInputError(f"nothing was erased: the index has no {', '.join(missing)}")
        if not yes:
            confirm(f"Erase {', '.join(ids)}, with results and feedback, for good?", abort=True, err=True)
        erase_feedback(index, list(states))
        erase_searches(index, [document.event for state in states.values() for document in state.documents])
        forget_filings(index, list(states))
        erase_documents(
            index, [document.summary for state in states.values() for document in state.documents]
        )
    print(f"Erased {len(states):,}.", flush=True)

    # Only now, so that the erasure waits for no model.
    from patsift.local import refresh_all
    from tasks.wiring import open_pipeline

    with closing(open_pipeline(settings)) as pipeline:
        refresh_all(pipeline)
