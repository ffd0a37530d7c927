"""The exchanges and queues. Publishers can reach `patsift` alone, so none can send a Celery task."""

from typing import Any

from kombu import Exchange, Queue

PUBLIC = Exchange("patsift", "direct")
INTERNAL = Exchange("patsift.internal", "direct")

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

DEAD = Queue("patsift.dead", INTERNAL, "dead", queue_arguments=_KEPT)
WORK = Queue("patsift.work", INTERNAL, "work", queue_arguments=_NEVER_DROPPED)
INTAKE = Queue("patsift.intake", PUBLIC, "filings", queue_arguments=_NEVER_DROPPED)

# In the order of declaration: the dead queue must exist before anything can be sent to it.
QUEUES = {"dead": DEAD, "work": WORK, "intake": INTAKE}


def declare(channel: Any) -> None:
    for queue in QUEUES.values():
        queue(channel).declare()


def depths(channel: Any) -> dict[str, int]:
    """Messages that wait in each queue. Those in a consumer's hands are not counted."""
    return {name: depth(channel, queue) for name, queue in QUEUES.items()}


def depth(channel: Any, queue: Queue) -> int:
    return int(channel.queue_declare(queue.name, passive=True).message_count)


def consumers(channel: Any, queue: Queue) -> int:
    return int(channel.queue_declare(queue.name, passive=True).consumer_count)
