"""`demo`: the whole pipeline on fictional patents, in a folder that is deleted afterwards."""

import signal
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, confirm

from patsift.commands import Commands

if TYPE_CHECKING:
    from schemas.settings import Settings

DATA = Path(__file__).parents[1] / "demo"


def register(commands: Commands) -> None:
    commands.root.command()(demo)


def demo(
    serve: Annotated[
        bool | None,
        Option(help="Open the examiner's desk on the results.", show_default="ask, if in a terminal"),
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="The desk's port.", show_default="any free one")] = 0,
) -> None:
    """Try patsift on a few fictional patents. Needs no server and leaves nothing behind."""
    from schemas.settings import Settings

    # SIGTERM would otherwise end the process without deleting the folder.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="patsift-demo-") as home:
        # Use the office's models, but never its index or servers: these patents are fictional.
        office = Settings(elasticsearch_url=None, broker_url=None)
        settings = office.model_copy(update={"home": Path(home), "models_dir": office.models_folder})
        _process_and_print(settings)
        interactive = sys.stdin.isatty() and sys.stdout.isatty()
        if serve is None and interactive:
            serve = confirm("Open the examiner's desk on these results?", default=True)
        if serve:
            from patsift.desk.web.server import serve as serve_desk

            serve_desk(settings, port=port, open_browser=interactive)
        else:
            print("Next: `patsift demo --serve` opens the desk; `patsift load FILE` adds your patents.")


def _process_and_print(settings: "Settings") -> None:
    from patsift.progress import say

    say("Loading the models. The first time, this downloads the encoder (about 230 MB).")
    from patsift.local import load_back_file, run_filings
    from patsift.readers.input_files import InputFiles
    from patsift.summary import print_summaries
    from tasks.wiring import open_pipeline

    back_file = list(InputFiles([DATA / "backfile.jsonl"], "utf-8"))
    filings = list(InputFiles([DATA / "filings.jsonl"], "utf-8"))
    with closing(open_pipeline(settings)) as pipeline:
        loaded = sum(1 for _ in load_back_file(pipeline, back_file))
        results = list(run_filings(pipeline, filings, settings.batch_size))
    print(f"{len(filings)} new filings against a back file of {loaded} patents, all fictional.")
    print_summaries(results, {event.id: event for event in (*back_file, *filings)})
