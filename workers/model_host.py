"""Watches over the pipeline in the worker's child: loads it, reports its health, and reloads it if needed."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from schemas.errors import FormatError, ModelError, UnavailableError
from schemas.settings import Settings
from tasks.celery_tasks import loaded_pipeline
from workers import metrics
from workers.logs import describe, log
from workers.supervisor.heartbeat import Heartbeat

if TYPE_CHECKING:
    from tasks.pipeline import Pipeline

# The models do not load, or do not fit the index.
MISMATCHES = (FormatError, ModelError)
# Failures that no event is to blame for.
OUTAGES = (UnavailableError, OSError, *MISMATCHES)

RELOAD_SECONDS = 15.0


class ModelHost:
    def __init__(self, settings: Settings, heartbeat: Heartbeat) -> None:
        self.heartbeat, self._device = heartbeat, settings.device
        self._pipeline: Pipeline | None = None
        self._failure: Exception | None = None
        self._failed_at = 0.0

    def preload(self, **_: Any) -> None:
        """Load the models before the first task. A failure shows in /readyz, and each task tries again."""
        metrics.UPKEEP_TIME.labels("refresh")
        with self.heartbeat.working(), suppress(*OUTAGES):
            self.load()

    def load(self) -> "Pipeline":
        """The pipeline that the tasks use. Loading is slow, so a failure is remembered for a while."""
        if self._pipeline:
            return self._pipeline
        if self._failure and time.monotonic() - self._failed_at < RELOAD_SECONDS:
            raise self._failure.with_traceback(None)
        try:
            from tasks.pipeline import STAGES  # Imported late, so that only the child loads torch.

            for stage in STAGES:
                metrics.STAGE_SECONDS.labels(stage)
            pipeline = loaded_pipeline(metrics.observe_stage)
            pipeline.encoder.embed(["warm up"])
        except Exception as error:
            cause = error if isinstance(error, OUTAGES) else ModelError(f"no models: {describe(error)}")
            self._unload(cause)
            raise cause from None
        self._pipeline, self._failure = pipeline, None
        self.heartbeat.beat()
        log.info("models loaded", models=pipeline.models, device=self._device)
        return pipeline

    @contextmanager
    def watching(self) -> Iterator["Pipeline"]:
        """Wraps each use of the pipeline, and passes its errors on."""
        pipeline = self.load()
        try:
            yield pipeline
        except MISMATCHES as error:
            # After a reindex, the models folder holds the encoder that the index now needs.
            self._unload(error)
            pipeline.close()
            raise
        except OUTAGES as error:
            self.heartbeat.beat(describe(error))
            raise
        except Exception:
            _exit_if_broken(pipeline)
            raise
        self.heartbeat.beat()

    def _unload(self, cause: Exception) -> None:
        loaded_pipeline.cache_clear()
        self._pipeline, self._failure, self._failed_at = None, cause, time.monotonic()
        self.heartbeat.beat(describe(cause))


def _exit_if_broken(pipeline: "Pipeline") -> None:
    """After a fault on a GPU every call fails, and only a new process helps. No filing is to blame."""
    try:
        pipeline.encoder.embed(["self check"])
    except Exception as error:
        log.error("the models no longer work", error=describe(error))
        os._exit(1)
