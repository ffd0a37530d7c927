"""The refresh task as a worker runs it.

The index holds the backlog of results to rank again. A refresh message only asks for one slice of it, so it
may be lost or repeated. A worker holds at most one batch and one refresh, and so the two take turns.
"""

import time

from tasks.celery_tasks import RefreshResults
from workers import metrics
from workers.logs import describe, log
from workers.model_host import OUTAGES, ModelHost
from workers.outbox import Outbox
from workers.queue.messages import refresh_message
from workers.queue.publisher import Publisher

# After a refresh has failed or killed the worker, the next may too. Batches have the worker for this long.
PAUSE_SECONDS = 30.0


class RefreshTask(RefreshResults):
    def __init__(self, host: ModelHost, publisher: Publisher, outbox: Outbox) -> None:
        super().__init__(metrics.observe_stage)
        self._host, self._publisher, self._outbox = host, publisher, outbox
        self._paused_until = 0.0

    def __call__(self) -> None:
        """Celery calls this. No error escapes, since the supervisor soon asks for another refresh."""
        if self.request.delivery_info["redelivered"]:
            self._pause("the worker or its connection was lost")
        try:
            with self._host.heartbeat.working():
                self._refresh()
        except OUTAGES:
            pass  # /readyz and the log already give the cause.
        except Exception as error:
            self._pause(describe(error))

    def _refresh(self) -> None:
        with self._host.watching() as pipeline:
            self._outbox.send_saved(pipeline.index)
            if self._host.heartbeat.draining or time.monotonic() < self._paused_until:
                return
            handled = self.run()
        metrics.UPKEEP.labels("refresh").inc(handled)
        metrics.UPKEEP_TIME.labels("refresh").set_to_current_time()
        if handled:
            self._publisher.send([refresh_message()])

    def _pause(self, cause: str) -> None:
        log.warning("refresh failed", error=cause)
        self._paused_until = time.monotonic() + PAUSE_SECONDS
