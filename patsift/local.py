"""The pipeline as the in-process commands drive it: with progress, and with the workers' upkeep."""

import tempfile
from collections.abc import Iterable, Iterator

from patsift.progress import say, with_progress
from schemas.batches import batched
from schemas.event import Event
from schemas.result import Result
from tasks.clock import Clock
from tasks.pipeline import Outcome, Pipeline
from tasks.upkeep.cluster_keeper import ClusterKeeper

# Nobody waits for one patent of a back file, and each batch costs a commit.
LOAD_BATCH = 256


def load_back_file(pipeline: Pipeline, events: Iterable[Event]) -> Iterator[Outcome]:
    for batch in _keeping_clusters(pipeline, with_progress(events, "Loading", "patents"), LOAD_BATCH):
        yield from pipeline.load(batch)


def run_filings(pipeline: Pipeline, events: Iterable[Event], batch_size: int) -> Iterator[Result]:
    """One result for each event but a withdrawal, in order. Each has been matched against all the others."""
    total = 0
    # The input is read twice, and may be a pipe or too large for memory. This file has no name to leak.
    with tempfile.TemporaryFile() as spool:
        for batch in _keeping_clusters(pipeline, with_progress(events, "Reading", "filings"), batch_size):
            for outcome in pipeline.admit(batch):
                if outcome.reason:
                    say(f"patsift: {outcome.id}: {outcome.reason}")
            filings = [event for event in batch if event.type != "withdrawn"]
            spool.writelines(f"{event.to_json()}\n".encode() for event in filings)
            total += len(filings)
        arrived = Clock(pipeline.index).tick()
        spool.seek(0)
        batches = batched(map(Event.model_validate_json, spool), batch_size)
        results = (result for batch in batches for result in pipeline.report(batch, arrived))
        yield from with_progress(results, "Matching", "filings", total)


def catch_up(pipeline: Pipeline, batch_size: int) -> None:
    """Bring earlier results up to date with what has just arrived."""
    for _ in with_progress(pipeline.catch_up(batch_size), "Refreshing earlier results", "batches"):
        pass


def _keeping_clusters(pipeline: Pipeline, events: Iterable[Event], size: int) -> Iterator[list[Event]]:
    """Cut batches. The keeper learns from each once the caller has stored it and asks for the next."""
    keeper = ClusterKeeper(pipeline.index, pipeline.effects)
    for batch in batched(events, size):
        yield batch
        keeper.drain()
