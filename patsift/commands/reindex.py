"""`reindex`."""

from contextlib import closing
from typing import Annotated

from typer import Option

from patsift.commands import Commands


def register(commands: Commands) -> None:
    commands.root.command()(reindex)


def reindex(
    abandon: Annotated[
        bool, Option("--abandon", help="Delete an unfinished copy, and keep the index as it is.")
    ] = False,
) -> None:
    """Move the index to the current encoder and mapping while filings flow. Resumes if interrupted."""
    from patsift.progress import say, with_progress
    from schemas.settings import Settings
    from search import open_backend

    settings = Settings()
    with closing(open_backend(settings)) as backend:
        backend.generations()  # An unreachable server is reported before the slow imports.
        import tasks.upkeep.reindex
        from models.encoder import load_encoder

        if abandon:
            found = tasks.upkeep.reindex.abandon(backend)
            print("Deleted the unfinished copy." if found else "No reindex was unfinished.")
            return
        encoder = load_encoder(settings)
        job = tasks.upkeep.reindex.Reindex(backend, encoder)
        if job.resumed:
            say("Resuming an unfinished reindex.")
        copied = sum(1 for _ in with_progress(job.run(), "Reindexing", "documents", job.remaining()))
    print(f"Copied {copied:,} documents. The index now uses encoder {encoder.name}.")
