"""The batch task as a worker runs it: it reads the message, processes the events, and handles failures.

A batch that failed, or whose worker died, is queued again one event at a time, with its attempts counted.
An event becomes a dead letter after four failed attempts in a row. An outage resets the count.
"""

import time
from typing import TYPE_CHECKING

from celery.exceptions import Reject

from schemas.errors import FormatError, InvalidInputError
from schemas.event import Event, parse_event
from tasks.celery_tasks import ProcessBatch
from workers import metrics
from workers.logs import describe, log
from workers.model_host import MISMATCHES, OUTAGES, ModelHost
from workers.outbox import Outbox
from workers.queue.messages import QueuedBatch, QueuedEvent, Reason, dead_letter, filing_id
from workers.queue.outcomes import dead_outcome, processed_outcome
from workers.queue.publisher import Publisher

if TYPE_CHECKING:
    from tasks.batch import Outcome

MAX_ATTEMPTS = 4
# How long a batch keeps its place in the queue in an outage. The task's time limit is well above it.
HOLD_SECONDS = 240
# An outage shows at once. A try that fails only after this long has timed out, perhaps for its size.
TIMED_OUT_SECONDS = 30
MAX_PAUSE_SECONDS = 5.0

_CRASHED = "the worker died, or ran out of time, each time that it held this event"


class BatchTask(ProcessBatch):
    def __init__(self, host: ModelHost, publisher: Publisher, outbox: Outbox) -> None:
        super().__init__(metrics.observe_stage)
        self._host, self._publisher, self._outbox = host, publisher, outbox
        self._heartbeat = host.heartbeat

    def __call__(self, message: str) -> None:
        """Celery calls this, and acknowledges the message when it returns.

        Only Reject may escape. Celery would log any other error, which may quote a filing.
        """
        try:
            batch = QueuedBatch.read(message)
        except FormatError as error:
            metrics.DEAD_LETTERS.labels("invalid").inc()
            log.error("dead letter", reason="invalid", detail=str(error))
            raise Reject(requeue=False) from None
        try:
            with self._heartbeat.working():
                self._process_or_requeue(batch, self.request.delivery_info["redelivered"])
        except Exception as error:
            log.warning("batch returned to the queue", error=describe(error))
            self._heartbeat.pause(MAX_PAUSE_SECONDS)
            raise Reject(requeue=True) from None

    def _process(self, batch: QueuedBatch) -> None:
        events = [parse_event(queued.body) for queued in batch.events]
        with self._host.watching() as pipeline:
            outcomes = self.run(events)
        self._outbox.send(pipeline.index, list(map(processed_outcome, events, outcomes)))
        metrics.BATCH_SIZE.observe(len(events))
        for queued, event, outcome in zip(batch.events, events, outcomes, strict=True):
            _count_and_log(queued, event, outcome)

    def _process_or_requeue(self, batch: QueuedBatch, redelivered: bool) -> None:
        deadline, pause = time.monotonic() + HOLD_SECONDS, 0.5
        while True:
            started = time.monotonic()
            try:
                # First, so that no event is blamed for a worker that cannot load its models.
                self._host.load()
                if redelivered:
                    break
                return self._process(batch)
            except MISMATCHES:
                # Another worker may have the right models.
                metrics.RETRIES.labels("mismatch").inc()
                if not batch.attempts:
                    self._heartbeat.pause(MAX_PAUSE_SECONDS)
                return self._requeue(batch.events)
            except OUTAGES:
                metrics.RETRIES.labels("unavailable").inc()
            except Exception as error:
                reason: Reason = "invalid" if isinstance(error, InvalidInputError) else "failed"
                return self._count_attempt(batch, reason, describe(error))

            if time.monotonic() - started > TIMED_OUT_SECONDS or time.monotonic() > deadline:
                log.warning("timed out, and queued again in halves", events=len(batch.events))
                half = len(batch.events) // 2
                return self._requeue(batch.events[:half], batch.events[half:])
            if batch.attempts or self._heartbeat.draining:
                return self._requeue(batch.events)
            self._heartbeat.pause(pause)
            pause = min(2 * pause, MAX_PAUSE_SECONDS)
        return self._count_attempt(batch, "crashed", _CRASHED)

    def _requeue(self, *parts: list[QueuedEvent]) -> None:
        """Put each part at the back of the queue as a new batch, with no attempts counted."""
        self._publisher.send([QueuedBatch(events=events).task() for events in parts if events])

    def _count_attempt(self, batch: QueuedBatch, reason: Reason, detail: str) -> None:
        attempts = batch.attempts + 1
        if len(batch.events) == 1 and (attempts >= MAX_ATTEMPTS or reason == "invalid"):
            letter = dead_letter(batch.events[0].body, reason, detail)
            self._publisher.send([letter, *dead_outcome(letter)])
            metrics.record_dead_letter(letter)
            return
        self._publisher.send(
            [QueuedBatch(events=[queued], attempts=attempts).task() for queued in batch.events]
        )
        metrics.RETRIES.labels("interrupted").inc()
        ids = [filing_id(queued.body) for queued in batch.events]
        error = "the worker or its connection was lost" if reason == "crashed" else detail
        log.warning("retrying one at a time", ids=ids, attempts=attempts, error=error)


def _count_and_log(queued: QueuedEvent, event: Event, outcome: "Outcome") -> None:
    seconds = max(time.time() - queued.sent, 0)
    metrics.PUBLISH_TO_INDEX.observe(seconds)
    metrics.FILINGS.labels(outcome.status).inc()
    facts = {"id": event.id, "revision": event.revision, "seconds": round(seconds, 3)}
    if outcome.reason:
        log.warning(outcome.status, reason=outcome.reason, **facts)
    else:
        log.info(outcome.status, **facts)
