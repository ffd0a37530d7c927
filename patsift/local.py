"""The pipeline as the in-process commands drive it: with progress, and with the workers' upkeep."""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice

from patsift.progress import say, with_progress
from schemas.batches import batched_by_weight
from schemas.errors import UnavailableError
from schemas.event import Event
from schemas.result import Result
from search.document import NEEDS_RESULT
from search.index import Index
from search.storage.backlog import refresh_backlog
from tasks.batch import Outcome
from tasks.pipeline import RESULTS_PER_REFRESH, Pipeline
from tasks.upkeep.cluster_keeper import ClusterKeeper

# Nobody waits for one patent of a back file, and each batch costs a commit.
LOAD_BATCH = 256
MIN_MERGED_LOAD = 10_000
# Memory follows a batch's text, and one description can be a thousand times an abstract.
BATCH_CHARACTERS = 4_000_000


def load_back_file(pipeline: Pipeline, events: Iterable[Event]) -> Iterator[Outcome]:
    keeper = ClusterKeeper(pipeline.index, pipeline.effects)
    held_filings = pipeline.holds_filings()
    for batch in _batches(with_progress(events, "Loading", "patents"), LOAD_BATCH):
        yield from pipeline.load(batch, make_searchable=False)
        keeper.drain()
    pipeline.index.refresh()
    keeper.drain()  # It finds the documents of changed clusters by a search.
    if not held_filings:
        # The first filings may have come meanwhile, when the last patents were not searchable yet.
        refresh_backlog(pipeline.index).add(filing.key for filing in pipeline.index.scan(NEEDS_RESULT))


def merge_after_load(index: Index, loaded: int) -> None:
    """A merge rewrites much of the index, so only a load that is a large part of it gets one."""
    status = index.status()
    if status.kind == "embedded" or loaded < max(MIN_MERGED_LOAD, status.documents["published"] // 10):
        return
    say("Merging the index. Everything is loaded and searchable, so you may stop waiting with Ctrl-C.")
    try:
        index.merge()
    except UnavailableError as error:
        say(f"patsift: the merge did not finish, so searches may be slower. {error}")


def run_filings(pipeline: Pipeline, events: Iterable[Event], batch_size: int) -> Iterator[Result]:
    """One result for each event but a withdrawal, in order. Each has been matched against all the others."""
    keeper = ClusterKeeper(pipeline.index, pipeline.effects)
    total = 0
    # The input is read twice, and may be a pipe or too large for memory. This file has no name to leak.
    with tempfile.TemporaryFile() as spool:
        for batch in _batches(with_progress(events, "Reading", "filings"), batch_size):
            for outcome in pipeline.store_only(batch):
                if outcome.reason:
                    say(f"patsift: {outcome.id}: {outcome.reason}")
            keeper.drain()
            filings = [event for event in batch if event.type != "withdrawn"]
            spool.writelines(f"{event.to_json()}\n".encode() for event in filings)
            total += len(filings)
        spool.seek(0)
        batches = _batches(map(Event.model_validate_json, spool), batch_size)
        results = (result for batch in batches for result in pipeline.rank_stored(batch))
        yield from with_progress(results, "Matching", "filings", total)


def refresh_all(pipeline: Pipeline) -> None:
    """Bring earlier results up to date with what has just arrived. It ends even while filings flow."""
    # Twice as many steps as there is work for, since what an interrupted command left can add more.
    steps = 2 * (refresh_backlog(pipeline.index).size() // RESULTS_PER_REFRESH + 2)
    for _ in with_progress(islice(iter(pipeline.refresh, 0), steps), "Refreshing earlier results", "batches"):
        pass


def _batches(events: Iterable[Event], size: int) -> Iterator[list[Event]]:
    return batched_by_weight(events, size, lambda event: sum(map(len, event.texts)), BATCH_CHARACTERS)
