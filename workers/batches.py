"""What becomes of a batch: it is indexed, waits out an outage, or is split to find the event at fault.

A batch that failed, or whose worker died, comes back one event at a time, each with a strike.
An event goes to the dead queue on its fourth strike in a row. An outage clears the strikes.
"""

import time

from celery.exceptions import Reject

from schemas.errors import FormatError, InvalidInputError
from schemas.event import parse_event
from workers import metrics
from workers.logs import describe, log
from workers.model_host import MISMATCHES, OUTAGES, ModelHost
from workers.queue.messages import Batch, Reason, dead_letter, filing_id
from workers.queue.publisher import Publisher
from workers.supervisor.heartbeat import Heartbeat

MAX_STRIKES = 4
# How long a batch keeps its place in the queue in an outage. The task's time limit is well above it.
HOLD_SECONDS = 240
MAX_PAUSE_SECONDS = 5.0


class BatchHandler:
    def __init__(self, host: ModelHost, publisher: Publisher, heartbeat: Heartbeat) -> None:
        self._host, self._publisher, self._heartbeat = host, publisher, heartbeat

    def __call__(self, text: str, *, redelivered: bool) -> None:
        """Return when the message may be acknowledged. No other error escapes, as Celery would log it."""
        try:
            batch = Batch.read(text)
        except FormatError as error:
            metrics.DEAD_LETTERS.labels("invalid").inc()
            log.error("dead letter", reason="invalid", detail=str(error))
            raise Reject(requeue=False) from None
        try:
            self._settle(batch, redelivered)
        except Exception as error:
            log.warning("batch returned to the queue", error=describe(error))
            self._heartbeat.pause(MAX_PAUSE_SECONDS)
            raise Reject(requeue=True) from None

    def _settle(self, batch: Batch, redelivered: bool) -> None:
        deadline, pause = time.monotonic() + HOLD_SECONDS, 0.5
        while True:
            try:
                # First, so that a worker that dies while it loads gives no strike each time.
                self._host.wait_for_models()
                if not redelivered:
                    return self._process(batch)
                reason: Reason = "crashed"
                detail = "the worker died, or ran out of time, each time that it held this event"
            except OUTAGES as error:
                mismatch = isinstance(error, MISMATCHES)
                metrics.RETRIES.labels("mismatch" if mismatch else "unavailable").inc()
                if not batch.strikes:
                    self._heartbeat.pause(MAX_PAUSE_SECONDS if mismatch else pause)
                    pause = min(2 * pause, MAX_PAUSE_SECONDS)
                # In a mismatch another worker may have the right models, so the batch goes back soon.
                if batch.strikes or mismatch or self._heartbeat.draining or time.monotonic() > deadline:
                    return self._publisher.send([Batch(parcels=batch.parcels).task()])
                continue
            except Exception as error:
                reason = "invalid" if isinstance(error, InvalidInputError) else "failed"
                detail = describe(error)
            return self._strike(batch, reason, detail)

    def _process(self, batch: Batch) -> None:
        events = [parse_event(queued.body) for queued in batch.parcels]
        outcomes = self._host.process(events)
        now = time.time()
        metrics.BATCH_SIZE.observe(len(events))
        for queued, event, outcome in zip(batch.parcels, events, outcomes, strict=True):
            seconds = max(now - queued.sent, 0)
            metrics.PUBLISH_TO_INDEX.observe(seconds)
            metrics.FILINGS.labels(outcome.status).inc()
            facts = {"id": event.id, "revision": event.revision, "seconds": round(seconds, 3)}
            if outcome.reason:
                log.warning(outcome.status, reason=outcome.reason, **facts)
            else:
                log.info(outcome.status, **facts)

    def _strike(self, batch: Batch, reason: Reason, detail: str) -> None:
        strikes = batch.strikes + 1
        if len(batch.parcels) == 1 and (strikes >= MAX_STRIKES or reason == "invalid"):
            letter = dead_letter(batch.parcels[0].body, reason, detail)
            self._publisher.send([letter])
            metrics.record_dead_letter(letter)
            return
        self._publisher.send([Batch(parcels=[queued], strikes=strikes).task() for queued in batch.parcels])
        metrics.RETRIES.labels("interrupted").inc()
        ids = [filing_id(queued.body) for queued in batch.parcels]
        error = "the worker or its connection was lost" if reason == "crashed" else detail
        log.warning("retrying one at a time", ids=ids, strikes=strikes, error=error)
