"""Holds the models in the worker's child, and keeps stored results fresh between batches."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from schemas.errors import FormatError, ModelError, UnavailableError
from schemas.event import Event
from schemas.settings import Settings
from tasks.batch import Outcome
from tasks.pipeline import STAGES, Pipeline
from tasks.wiring import open_pipeline
from workers import metrics
from workers.logs import describe, log
from workers.supervisor.heartbeat import Heartbeat

T = TypeVar("T")

# Failures that say nothing about the events in hand.
MISMATCHES = (FormatError, ModelError)
OUTAGES = (UnavailableError, OSError, *MISMATCHES)

# Refresh steps run back to back once no batch has come for QUIET, and every BUSY under load.
# `patsift load` leaves such work too, so an idle worker looks every IDLE.
QUIET_SECONDS, BUSY_SECONDS, IDLE_SECONDS = 0.3, 30.0, 20.0
REOPEN_SECONDS = 15.0
# If the last child died in a refresh, the next may too. Batches get through in between.
AFTER_CRASH_SECONDS = 20.0


class ModelHost:
    def __init__(self, settings: Settings, heartbeat: Heartbeat) -> None:
        self._settings, self._heartbeat = settings, heartbeat
        # One thread does all the work, in turn, so that no model or index is ever used by two.
        self._thread = ThreadPoolExecutor(1)
        self._pipeline: Pipeline | None = None
        self._failure: Exception | None = None
        self._failed_at = 0.0
        self._refreshing = heartbeat.path.with_suffix(".refreshing")
        self._busy = False
        self._last_batch = 0.0
        for stage in STAGES:
            metrics.STAGE_SECONDS.labels(stage)
        metrics.UPKEEP_TIME.labels("refresh")
        threading.Thread(target=self._keep_fresh, daemon=True).start()

    def wait_for_models(self) -> None:
        self._thread.submit(self._open).result()

    def process(self, events: Sequence[Event]) -> list[Outcome]:
        self._busy = True
        try:
            return self._thread.submit(lambda: self._use(lambda ready: ready.process(events))).result()
        finally:
            self._busy, self._last_batch = False, time.monotonic()

    def _open(self) -> Pipeline:
        if self._pipeline:
            return self._pipeline
        if self._failure and time.monotonic() - self._failed_at < REOPEN_SECONDS:
            raise self._failure.with_traceback(None)
        try:
            pipeline = open_pipeline(self._settings, download=False, observe=_observe)
            pipeline.encoder.embed(["warm up"])
        except Exception as error:
            cause = error if isinstance(error, OUTAGES) else ModelError(f"no models: {describe(error)}")
            self._give_up(cause)
            raise cause from None
        self._pipeline, self._failure = pipeline, None
        self._heartbeat.beat()
        log.info("models loaded", models=pipeline.models, device=self._settings.device)
        return pipeline

    def _use(self, work: Callable[[Pipeline], T]) -> T:
        pipeline = self._open()
        try:
            done = work(pipeline)
        except MISMATCHES as error:
            # After a reindex, the models folder holds the encoder that the index now needs.
            self._give_up(error)
            pipeline.close()
            raise
        except OUTAGES as error:
            self._heartbeat.beat(describe(error))
            raise
        except Exception:
            _exit_if_broken(pipeline)
            raise
        self._heartbeat.beat()
        return done

    def _give_up(self, error: Exception) -> None:
        self._pipeline, self._failure, self._failed_at = None, error, time.monotonic()
        self._heartbeat.beat(describe(error))

    def _refresh(self, pipeline: Pipeline) -> int:
        self._refreshing.touch()
        try:
            return pipeline.refresh()
        finally:
            self._refreshing.unlink()

    def _keep_fresh(self) -> None:
        with suppress(Exception):  # The pulse has the cause, and the loop tries again.
            self.wait_for_models()
        if self._refreshing.exists():
            self._heartbeat.pause(AFTER_CRASH_SECONDS)
        last_step, more = -IDLE_SECONDS, True
        while not self._heartbeat.draining:
            now = time.monotonic()
            quiet = not self._busy and now - self._last_batch >= QUIET_SECONDS
            wanted = more or self._last_batch > last_step
            if now - last_step < (0 if quiet and wanted else BUSY_SECONDS if wanted else IDLE_SECONDS):
                time.sleep(0.1)
                continue
            try:
                handled = self._thread.submit(self._use, self._refresh).result()
            except Exception as error:
                if not isinstance(error, OUTAGES):
                    log.error("refresh failed", error=describe(error))
                more = True
                self._heartbeat.pause(2 if isinstance(error, OUTAGES) else IDLE_SECONDS)
            else:
                more = handled > 0
                metrics.UPKEEP.labels("refresh").inc(handled)
                metrics.UPKEEP_TIME.labels("refresh").set_to_current_time()
            last_step = time.monotonic()


def _observe(stage: str, seconds: float) -> None:
    metrics.STAGE_SECONDS.labels(stage).observe(seconds)


def _exit_if_broken(pipeline: Pipeline) -> None:
    """After a fault on a GPU every call fails, and only a new process helps. No filing is to blame."""
    try:
        pipeline.encoder.embed(["self check"])
    except Exception as error:
        log.error("the models no longer work", error=describe(error))
        os._exit(1)
