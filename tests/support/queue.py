"""Fixtures for the queue: an empty broker, and one running patsift that the slow tests share."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

# A message on the work queue, as version 0.1.0 wrote it.
RELEASED_BATCH = Path(__file__).parents[1] / "workers/data/batch-0.1.json"


@contextmanager
def plain_channel(url):
    """A confirming AMQP channel with none of patsift's code behind it."""
    import amqp

    parts = urlsplit(url)
    address = f"{parts.hostname}:{parts.port}"
    with amqp.Connection(address, parts.username, parts.password, confirm_publish=True) as connection:
        yield connection.channel()


@contextmanager
def subscribed(url, **arguments):
    """Binds a queue to the outcomes as docs/publishing.md says. Yields a function that lists all so far."""
    outcomes = []

    def read():
        while message := channel.basic_get("outcomes.registry", no_ack=True):
            outcomes.append(json.loads(message.body))
        return outcomes

    with plain_channel(url) as channel:
        channel.queue_declare("outcomes.registry", durable=True, auto_delete=False, arguments=arguments)
        channel.queue_bind("outcomes.registry", "patsift.outcomes", "#")
        yield read
        channel.queue_delete("outcomes.registry")


@pytest.fixture
def queue_settings(broker_url, home, monkeypatch):
    """Settings for a broker on which patsift has declared nothing yet."""
    from schemas.settings import Settings
    from workers.queue import topology
    from workers.queue.broker import connected

    monkeypatch.setenv("PATSIFT_BROKER_URL", broker_url)
    with connected(Settings()) as channel:
        for queue in topology.QUEUES.values():
            channel.queue_delete(queue.name)
            channel.exchange_delete(queue.exchange.name)
        channel.queue_delete(topology.REFRESH.name)
        channel.exchange_delete(topology.OUTCOMES.name)
    return Settings()


@pytest.fixture(scope="session")
def stack(tmp_path_factory) -> Iterator:
    """`patsift up` on servers of its own, in a folder that holds a stranger's modules."""
    from benchmarks.faults import POISON_PATH
    from benchmarks.stack import running_stack
    from tests.support.servers import needing_tools

    folder = tmp_path_factory.mktemp("stack")
    for name in ("tasks", "models", "workers", "schemas", "search", "celeryconfig"):
        (folder / f"{name}.py").write_text("raise SystemExit('a stranger was imported')\n")
    with ExitStack() as cleanup:
        with needing_tools():
            running = cleanup.enter_context(
                running_stack(folder, PYTHONPATH=POISON_PATH, PATSIFT_BATCH_SIZE="8")
            )
        yield running
