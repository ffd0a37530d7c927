"""Real RabbitMQ and Elasticsearch, started on first use. Those that the environment names are never used."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import pytest

from benchmarks.servers import MissingToolError, Servers


@pytest.fixture(scope="session")
def servers(tmp_path_factory) -> Iterator[Servers]:
    """The session's own pair. A test that stops one starts it again."""
    pair = Servers(tmp_path_factory.mktemp("servers"))
    yield pair
    pair.remove()


@contextmanager
def needing_tools() -> Iterator[None]:
    try:
        yield
    except MissingToolError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


def started(servers: Servers, name: str) -> str:
    with needing_tools():
        return servers.start(name)


@pytest.fixture(scope="session")
def elasticsearch_url(servers) -> str:
    return started(servers, "elasticsearch")


@pytest.fixture(scope="session")
def broker_url(servers) -> str:
    return started(servers, "rabbitmq")
