"""Asks the servers how they are, in the background, so that a scrape never waits for one."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing

from schemas.settings import Settings
from workers.logs import describe
from workers.queue import topology
from workers.queue.broker import connected

PROBE_SECONDS = 2.0


def ask_broker(settings: Settings) -> Iterator[dict[str, int]]:
    """The depth of each queue, as often as it is asked for, on one connection."""
    with connected(settings) as channel:
        topology.declare(channel)
        while True:
            yield topology.depths(channel)


def ask_index(settings: Settings) -> Iterator[dict[str, int]]:
    """The size of each backlog, as long as the index takes writes."""
    # Imported late, since intake needs no index.
    from search import open_index
    from search.storage.backlog import cluster_backlog, refresh_backlog

    with closing(open_index(settings, encoder=None, dimensions=None)) as index:
        while True:
            index.check_writable()
            yield {"refresh": refresh_backlog(index).size(), "clusters": cluster_backlog(index).size()}


_ASK = {"broker": ask_broker, "index": ask_index}
# The servers that each kind of process needs.
SERVERS = {"intake": ["broker"], "worker": ["broker", "index"], "keeper": ["index"]}


class Probe:
    def __init__(self, settings: Settings, server: str) -> None:
        self.server, self._settings = server, settings
        self.problem: str | None = "not probed yet"
        self.figures: dict[str, int] = {}

    def check(self) -> None:
        """Raise the error that names the fix, unless the server answers."""
        next(_ASK[self.server](self._settings))

    def start(self) -> None:
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while True:
            try:
                for figures in _ASK[self.server](self._settings):
                    self.problem, self.figures = None, figures
                    time.sleep(PROBE_SECONDS)
            except Exception as error:
                self.problem, self.figures = describe(error), {}
            time.sleep(PROBE_SECONDS)
