"""`load`, `run` and `show`: the pipeline in this process."""

import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from patsift.commands import Commands
from patsift.commands.reading import Check, Column, DateOrder, Encoding, Files
from patsift.output import private_file
from schemas.errors import InvalidInputError, PatsiftError


def register(commands: Commands) -> None:
    for command in (load, run, show):
        commands.root.command()(command)


def load(
    files: Files,
    encoding: Encoding = "utf-8",
    column: Column = None,
    date_order: DateOrder = None,
    check: Check = False,
) -> None:
    """Add published patents: the back file. Run it again to resume."""
    from patsift.readers.input_files import InputFiles
    from schemas.settings import Settings

    records = InputFiles(files, encoding, column, date_order)
    if check:
        records.check()
        return
    settings = Settings()  # Before the slow imports, so that a wrong setting is refused at once.
    from patsift.local import load_back_file, merge_after_load, refresh_all
    from patsift.progress import say
    from tasks.wiring import open_pipeline

    counts = Counter[str]()
    with closing(open_pipeline(settings)) as pipeline:
        for outcome in load_back_file(pipeline, records):
            counts[outcome.status] += 1
            if outcome.status == "refused":
                records.refuse(outcome.id, str(outcome.reason))
            elif outcome.reason:
                say(f"patsift: {outcome.id}: {outcome.reason}")
        refresh_all(pipeline)
        # A resumed load has not been merged either.
        merge_after_load(pipeline.index, counts["indexed"] + counts["duplicate"])
    others = {"duplicate": "already there", "superseded": "superseded", "withdrawn": "withdrawn"}
    notes = [f"{count:,} {others[status]}" for status, count in counts.items() if status in others]
    print("; ".join([f"Loaded {counts['indexed']:,}", *notes]) + ".")
    records.finish()


def run(
    files: Files,
    top: Annotated[
        int | None, Option(min=1, max=500, help="Hits for each filing.", show_default="PATSIFT_TOP, or 20")
    ] = None,
    output: Annotated[
        Path | None, Option(dir_okay=False, help="Write the results here, not to stdout.")
    ] = None,
    encoding: Encoding = "utf-8",
    column: Column = None,
    date_order: DateOrder = None,
    check: Check = False,
) -> None:
    """Process filings here, with no queue, and print one JSON result a line."""
    from patsift.readers.input_files import InputFiles
    from schemas.settings import Settings

    records = InputFiles(files, encoding, column, date_order)
    if check:
        records.check()
        return
    settings = Settings()
    if output:
        _refuse_to_overwrite(output, files)
    from patsift.local import refresh_all, run_filings
    from tasks.wiring import open_pipeline

    with closing(open_pipeline(settings)) as pipeline:
        pipeline.top = top or settings.top
        # Bytes, because JSON is UTF-8 whatever the terminal's encoding.
        with private_file(output) if output else nullcontext(sys.stdout.buffer) as lines:
            for result in run_filings(pipeline, records, settings.batch_size):
                lines.write(f"{result.model_dump_json()}\n".encode())
            lines.flush()
        refresh_all(pipeline)
    records.finish()


def show(id: Annotated[str, Argument(metavar="ID", help="The filing's id, in any spelling.")]) -> None:
    """Print a filing's stored result as JSON."""
    from schemas.settings import Settings
    from search import open_index
    from search.storage.backlog import refresh_backlog
    from search.storage.revisions import current

    id = id.encode(errors="surrogateescape").decode(errors="replace")  # As an ASCII locale passes it.
    settings = Settings()
    with closing(open_index(settings)) as index:
        document = current(index, id)
        if document and document.result and refresh_backlog(index).read([document.key]):
            # Only a stale result pays for these slow imports.
            from models.encoder import load_encoder
            from models.reranker.reranker import load_reranker
            from tasks.upkeep.refresh import refreshed

            document = refreshed(index, document, load_encoder(settings), load_reranker(settings), settings)
    if document is None:
        raise PatsiftError(f"no result for {id}: it has not arrived, or was withdrawn")
    if document.unfinished:
        raise PatsiftError(
            f"no result for {id} yet: it is being processed, or its processing was interrupted"
        )
    if document.shown_result is None:
        raise PatsiftError(f"no result for {id}: it is in the back file, and `patsift run` would give it one")
    sys.stdout.buffer.write(f"{document.shown_result.model_dump_json(indent=2)}\n".encode())


def _refuse_to_overwrite(output: Path, files: Sequence[Path]) -> None:
    if output.is_file() and any(output.samefile(file) for file in files):
        raise InvalidInputError(f"--output {output} is also an input, and would be lost: name another file")
