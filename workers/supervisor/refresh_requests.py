"""Puts a refresh message on the queue when one is needed. Each worker's supervisor runs this."""

import time
from collections.abc import Sequence

from schemas.errors import UnavailableError
from schemas.settings import Settings
from workers.logs import log
from workers.queue.messages import refresh_message
from workers.queue.publisher import Publisher
from workers.supervisor.children import Child
from workers.supervisor.probes import PROBE_SECONDS, Probe

# An empty refresh is also an idle worker's health check: it retries the models and the index.
IDLE_SECONDS = 15.0


def request_refreshes(settings: Settings, workers: Sequence[Child], broker: Probe, index: Probe) -> None:
    """Runs for ever. The refresh queue refuses requests while some wait, so they cannot pile up."""
    publisher, idle_check_at = Publisher(settings), 0.0
    while True:
        time.sleep(PROBE_SECONDS)
        if broker.problem or index.problem:
            continue
        unready = any(worker.problem for worker in workers)
        if index.figures.get("refresh") or unready or time.monotonic() >= idle_check_at:
            idle_check_at = time.monotonic() + IDLE_SECONDS
            try:
                publisher.send([refresh_message()])
            except UnavailableError as error:
                log.warning("cannot ask for a refresh", error=str(error))
