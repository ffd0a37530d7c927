"""patsift beside a plain hybrid search, through every interface: python -m benchmarks.speed DATA FOLDER"""

import random
import subprocess
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import count, cycle, islice
from pathlib import Path
from typing import Annotated

import numpy as np
import psutil
import typer

from benchmarks.peer import peer_filings_per_second, seconds_of, stock_embedder
from benchmarks.stack import PATSIFT, Stack, stack_with_servers, wait_until
from models.encoder import load_encoder
from patsift.commands.options import training_events
from schemas.batches import batched
from schemas.event import Event
from schemas.settings import Settings
from search import open_index
from search.storage.backlog import cluster_backlog, refresh_backlog
from tasks.pipeline import STAGES

LANGUAGES = ("zh", "en")
LONG_CLAIMS = 30


class Inputs:
    """The back file in a fixed shuffle of both languages, and new filings that are never sent twice."""

    def __init__(self, data: Path, folder: Path) -> None:
        self.folder = folder
        self.back_file = training_events([data / language / "backfile.jsonl.gz" for language in LANGUAGES])
        random.Random(0).shuffle(self.back_file)
        self._new = {side: cycle(training_events([data / side / "incoming.jsonl.gz"])) for side in LANGUAGES}
        self._numbers = count()

    def filings(self, language: str, how_many: int, *, long: bool = False) -> list[Event]:
        """With `long`, each borrows claims from the back file."""
        claims = cycle(claim for old in self.back_file if old.language == language for claim in old.claims)
        return [
            event.model_copy(
                update={"id": f"BENCH-{next(self._numbers)}", "application_number": None, "family_id": None}
                | ({"claims": list(islice(claims, LONG_CLAIMS))} if long else {})
            )
            for event in islice(self._new[language], how_many)
        ]

    def workloads(self, how_many: int, *, long_claims: bool = False) -> Iterator[tuple[str, list[Event]]]:
        for long in (False, True) if long_claims else (False,):
            for language in LANGUAGES:
                yield (
                    f"{language}, {'long' if long else 'short'} claims",
                    self.filings(language, how_many, long=long),
                )

    def file_of(self, events: Sequence[Event]) -> Path:
        return write_events(self.folder / f"input-{next(self._numbers)}.jsonl", events)


def write_events(path: Path, events: Iterable[Event]) -> Path:
    path.write_text("".join(f"{event.to_json()}\n" for event in events), encoding="utf-8")
    return path


def say(line: str) -> None:
    print(line, flush=True)


def command(environment: dict[str, str], *arguments: str | Path) -> tuple[float, float]:
    """The seconds and peak megabytes of one command, start-up included."""
    quiet, start, peak = subprocess.DEVNULL, time.perf_counter(), 0
    process = psutil.Popen([PATSIFT, *arguments], env=environment, stdout=quiet, stderr=quiet)
    while (status := process.poll()) is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    if status:
        raise RuntimeError(f"patsift {arguments[0]} failed")
    return time.perf_counter() - start, peak / 2**20


def copy_patents(source: Path, target: Settings, events: Sequence[Event]) -> None:
    """From the embedded index in the home `source`, since encoding the back file once is enough."""
    with closing(open_index(Settings(home=source, elasticsearch_url=None))) as old:
        encoder = load_encoder(target)
        with closing(open_index(target, encoder=encoder.name, dimensions=encoder.dimensions)) as new:
            for batch in batched(events, 1000):
                found = old.get([("published", event.key) for event in batch]).values()
                new.write([replace(document, version=None) for document in found], refresh=False)
            new.refresh()


def time_queue(stack: Stack, name: str, filings: Sequence[Event]) -> None:
    """The rate until every filing has its result, and until the refresh has caught up too."""
    up = stack.up

    def stage_seconds() -> list[float]:
        return [up.metric("patsift_stage_seconds_sum", stage=stage) for stage in STAGES]

    def through_the_queue() -> None:
        done = up.metric("patsift_filings_total")
        stack.send(event.to_json().encode() for event in filings)
        up.wait_for_filings(done + len(filings), 3600)

    before = stage_seconds()
    seconds = seconds_of(through_the_queue)
    with_upkeep = seconds + seconds_of(lambda: wait_for_upkeep(stack))
    stages = zip(STAGES, 1000 * np.subtract(stage_seconds(), before) / len(filings), strict=True)
    child = up.find("child")
    say(
        f"  queue, {name}: {len(filings) / seconds:.1f}/s, {len(filings) / with_upkeep:.1f}/s with upkeep; "
        f"worker {child.memory_info().rss >> 20 if child else 0} MB; "
        + ", ".join(f"{stage} {milliseconds:.1f}" for stage, milliseconds in stages)
        + " ms a filing"
    )


def wait_for_upkeep(stack: Stack) -> None:
    """Until every stored result is fresh, and the effect map has learned from every filing."""
    with closing(open_index(stack.settings)) as index:
        wait_until(
            lambda: not (refresh_backlog(index).size() or cluster_backlog(index).size()), "the refresh", 3600
        )


def time_lone_filings(stack: Stack, inputs: Inputs) -> None:
    filings = [event for language in LANGUAGES for event in inputs.filings(language, 15)]
    for event in filings:
        wait_for_upkeep(stack)
        done = stack.up.metric("patsift_filings_total")
        stack.send([event.to_json().encode()])
        stack.up.wait_for_filings(done + 1)
    ids = {event.id for event in filings}
    seconds = [line["seconds"] for line in stack.up.lines() if line.get("id") in ids and "seconds" in line]
    median, slow = np.percentile(seconds, [50, 95])
    say(f"  one filing, idle: p50 {median:.2f} s, p95 {slow:.2f} s")


def main(
    data: Annotated[
        Path, typer.Argument(help="Holds zh/ and en/, each with a backfile and incoming filings.")
    ],
    folder: Annotated[Path, typer.Argument(help="A new folder for the servers, indexes and logs.")],
    long_claims: Annotated[bool, typer.Option(help="Also time filings with 30 claims.")] = True,
    sizes: Annotated[list[int], typer.Option("--size")] = [3000, 30000],  # noqa: B006
    filings: int = 256,
    long_run: Annotated[int, typer.Option(help="Filings over which to watch the worker's memory.")] = 5000,
    encoded: Annotated[Path | None, typer.Option(help="A loaded home to copy the patents from.")] = None,
) -> None:
    folder.mkdir(parents=True)
    inputs = Inputs(data, folder)
    embedder = stock_embedder()

    with stack_with_servers(folder) as stack:
        encoder = load_encoder(stack.settings)
        local = {name: value for name, value in stack.environment.items() if not name.endswith("_URL")}
        say(f"--help: {command(local, '--help')[0]:.2f} s; demo: {command(local, 'demo')[0]:.1f} s")
        for loaded, size in zip([0, *sizes], sizes, strict=False):
            say(f"{size:,} patents")
            more, settings = inputs.back_file[loaded:size], stack.settings
            if encoded:
                copy_patents(encoded, settings.model_copy(update={"elasticsearch_url": None}), more)
            else:
                seconds, megabytes = command(local, "load", inputs.file_of(more))
                say(f"  load, embedded: {len(more) / seconds:.0f}/s, peak {megabytes:.0f} MB")
            copy_patents(settings.home, settings, more)
            stack.up = stack.start("up")
            say(f"  up is ready in {seconds_of(stack.up.wait_until_ready):.1f} s")
            # Java compiles its hot paths only once they have run for a while.
            time_queue(stack, "warming up", inputs.filings("zh", filings))
            for name, sample in inputs.workloads(filings, long_claims=long_claims):
                with closing(
                    open_index(settings, encoder=encoder.name, dimensions=encoder.dimensions)
                ) as index:
                    say(f"  peer, {name}: {peer_filings_per_second(index, embedder, sample):.1f}/s")
                time_queue(stack, name, sample)
            time_lone_filings(stack, inputs)
            for part in range(long_run // 1000 if size == sizes[-1] else 0):
                language = LANGUAGES[part % 2]
                time_queue(stack, f"long run, {language}", inputs.filings(language, 1000))
            stack.up.stop()
            for name, sample in inputs.workloads(filings):
                seconds, megabytes = command(local, "run", inputs.file_of(sample))
                say(f"  run, embedded, {name}: {filings / seconds:.1f}/s, peak {megabytes:.0f} MB")
            say(f"  show: {command(local, 'show', sample[0].id)[0]:.2f} s")


if __name__ == "__main__":
    typer.run(main)
