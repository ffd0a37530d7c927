"""The exchanges and queues. Publishers can reach `patsift` alone, so none can send a Celery task."""

from typing import Any

from amqp.exceptions import InternalError
from kombu import Exchange, Queue

from schemas.errors import UnavailableError

PUBLIC = Exchange("patsift", "direct")
INTERNAL = Exchange("patsift.internal", "direct")
OUTCOMES = Exchange("patsift.outcomes", "topic")

# RabbitMQ's own limit on deliveries counts outages and every look at a dead letter against a message.
# patsift counts only what the message itself may have caused: see workers/batches.py.
_KEPT = {"x-queue-type": "quorum", "x-delivery-limit": -1}
# What the broker itself gives up, such as a message that its publisher set to expire, is kept too.
_NEVER_DROPPED = {
    **_KEPT,
    "x-dead-letter-exchange": INTERNAL.name,
    "x-dead-letter-routing-key": "dead",
    "x-dead-letter-strategy": "at-least-once",
    "x-overflow": "reject-publish",
}
# Every refresh message means the same, so more are refused while one waits. Dropping the oldest instead
# would lose the returned message that shows a crash.
_NO_BACKLOG = {**_KEPT, "x-max-length": 1, "x-overflow": "reject-publish"}

DEAD = Queue("patsift.dead", INTERNAL, "dead", queue_arguments=_KEPT)
WORK = Queue("patsift.work", INTERNAL, "work", queue_arguments=_NEVER_DROPPED)
REFRESH = Queue("patsift.refresh", INTERNAL, "refresh", queue_arguments=_NO_BACKLOG)
INTAKE = Queue("patsift.intake", PUBLIC, "filings", queue_arguments=_NEVER_DROPPED)

# The queues that hold filings. The dead queue is declared first, since the others send to it.
QUEUES = {"dead": DEAD, "work": WORK, "intake": INTAKE}


def declare(channel: Any) -> None:
    OUTCOMES(channel).declare()
    for queue in (*QUEUES.values(), REFRESH):
        queue(channel).declare()


def depths(channel: Any) -> dict[str, int]:
    """Messages that wait in each queue. Those in a consumer's hands are not counted."""
    return {name: depth(channel, queue) for name, queue in QUEUES.items()}


def depth(channel: Any, queue: Queue) -> int:
    counts = channel.queue_declare(queue.name, passive=True)
    if not counts.message_count and not counts.consumer_count:
        _check_leader(channel, queue)
    return int(counts.message_count)


def _check_leader(channel: Any, queue: Queue) -> None:
    """A quorum queue with no leader also counts no messages and no consumers. Only a read tells."""
    try:
        message = channel.basic_get(queue.name)
    except (InternalError, TimeoutError):
        raise UnavailableError(
            f"RabbitMQ's queue {queue.name} has no leader: start the broker's other nodes, "
            f"and see `rabbitmq-queues quorum_status {queue.name}`"
        ) from None
    if message:  # It arrived just now.
        channel.basic_reject(message.delivery_tag, requeue=True)


def consumers(channel: Any, queue: Queue) -> int:
    return int(channel.queue_declare(queue.name, passive=True).consumer_count)
