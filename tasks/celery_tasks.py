"""The two Celery tasks. Each is one call to the pipeline.

workers/batches.py and workers/refresh.py extend them with what the queue needs: retries, outcomes, metrics.
"""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from celery import Task

from schemas.event import Event
from schemas.settings import Settings

if TYPE_CHECKING:
    from tasks.batch import Outcome
    from tasks.pipeline import Observer, Pipeline


class PipelineTask(Task):  # type: ignore[misc]
    def __init__(self, observe: "Observer") -> None:
        self.observe = observe


class ProcessBatch(PipelineTask):
    name = "patsift.process_batch"

    def run(self, events: Sequence[Event]) -> list["Outcome"]:
        return loaded_pipeline(self.observe).process(events)


class RefreshResults(PipelineTask):
    name = "patsift.refresh_results"

    def run(self) -> int:
        return loaded_pipeline(self.observe).refresh()


@cache
def loaded_pipeline(observe: "Observer") -> "Pipeline":
    """This process's pipeline, opened on first use. `observe` is told the seconds of each stage."""
    from tasks.wiring import open_pipeline  # Imported late, so that only the worker's child loads torch.

    return open_pipeline(Settings(), download=False, observe=observe)
