"""Publishes outcomes at least once, without making the worker wait for the broker.

Under a memory or disk alarm RabbitMQ takes no messages until the workers have emptied its queues. So outcomes
that it does not confirm are saved in the index, and sent later.
"""

import time
import uuid
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel

from schemas.errors import UnavailableError
from workers.logs import log
from workers.queue.outcomes import OutcomeMessage
from workers.queue.publisher import Publisher

if TYPE_CHECKING:
    from search.index import Records

NAMESPACE = "unsent_outcomes"
_BATCHES_PER_SEND = 100


class _Saved(BaseModel):
    format: Literal[1] = 1
    outcomes: Sequence[OutcomeMessage]


class Outbox:
    def __init__(self, publisher: Publisher) -> None:
        self._publisher = publisher
        self._retry_at = 0.0

    def send(self, index: "Records", outcomes: Sequence[OutcomeMessage]) -> None:
        if not self._publish(outcomes):
            index.put_records(NAMESPACE, {uuid.uuid4().hex: _Saved(outcomes=outcomes).model_dump_json()})

    def send_saved(self, index: "Records") -> None:
        """Send some of what any worker has saved."""
        sent = {}
        for key, record in index.sample_records(NAMESPACE, _BATCHES_PER_SEND).items():
            if self._publish(_Saved.model_validate_json(record.body).outcomes):
                sent[key] = record.version
        index.delete_records(NAMESPACE, sent)

    def _publish(self, outcomes: Sequence[OutcomeMessage]) -> bool:
        started = time.monotonic()
        if started < self._retry_at:
            return False
        try:
            self._publisher.send([outcome.outgoing() for outcome in outcomes])
        except UnavailableError as error:
            log.warning("outcomes will be sent later", error=str(error))
            # A failure may cost a whole time-out. This keeps such waits to a fifth of the worker's time.
            self._retry_at = started + 5 * (time.monotonic() - started)
            return False
        return True
