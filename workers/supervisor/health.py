"""The supervisor's HTTP endpoints: /metrics, /healthz and /readyz."""

import errno
import json
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from prometheus_client import CollectorRegistry
from prometheus_client.core import Metric
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from schemas.errors import InvalidInputError
from schemas.settings import Settings
from workers.logs import log
from workers.metrics import observed
from workers.supervisor.children import Child
from workers.supervisor.probes import SERVERS, Probe


class Health:
    def __init__(self, children: Sequence[Child], probes: Mapping[str, Probe], folder: Path) -> None:
        self._children, self._probes = children, probes
        self.draining = False
        self._registry = CollectorRegistry()
        self._registry.register(self)
        MultiProcessCollector(self._registry, str(folder))  # type: ignore[no-untyped-call]

    def collect(self) -> Iterator[Metric]:
        for server, name in (("broker", "patsift_queue_depth"), ("index", "patsift_upkeep_backlog")):
            if probe := self._probes.get(server):
                yield observed(name, probe.figures.items())
        yield observed("patsift_server_up", ((s, not probe.problem) for s, probe in self._probes.items()))

        ready: dict[str, bool] = {}
        memory, restarts = Counter[str](), Counter[str]()
        for child in self._children:
            ready[child.role] = ready.get(child.role, True) and self._can_work(child)
            memory[child.role] += child.memory
            restarts[child.role] += child.restarts
        yield observed("patsift_process_ready", ready.items())
        yield observed("patsift_process_memory_bytes", memory.items())
        yield observed("patsift_process_restarts_total", restarts.items())

    def _can_work(self, child: Child) -> bool:
        """An idle process may not have noticed that a server fails, so the probes count too."""
        return not child.problem and not any(self._probes[server].problem for server in SERVERS[child.role])

    def answer(self, path: str) -> tuple[int, str, bytes]:
        if path == "/metrics":
            return 200, CONTENT_TYPE_PLAIN_0_0_4, generate_latest(self._registry)
        if path == "/healthz":
            problems = {child.role: "stuck" for child in self._children if child.stuck}
        elif path == "/readyz":
            problems = {child.role: problem for child in self._children if (problem := child.problem)}
            problems |= {
                probe.server: problem for probe in self._probes.values() if (problem := probe.problem)
            }
            problems |= {"supervisor": "draining"} if self.draining else {}
        else:
            return 404, "text/plain", b"Try /metrics, /healthz or /readyz.\n"
        return 503 if problems else 200, "application/json", json.dumps({"problems": problems}).encode()


def serve(settings: Settings, health: Health) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            status, content_type, body = health.answer(self.path.partition("?")[0])
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            """Probes and scrapes would drown the log."""

    class Server(ThreadingHTTPServer):
        def handle_error(self, *_: object) -> None:
            """A scraper that hangs up early is not worth a traceback."""

    host, port = settings.metrics_host, settings.metrics_port
    try:
        server = Server((host, port), Handler)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise InvalidInputError(
                f"cannot serve metrics on {host}:{port} ({error.strerror}): "
                "correct PATSIFT_METRICS_HOST or PATSIFT_METRICS_PORT"
            ) from None
        # A second command on the same machine has the same settings, and should still work.
        log.warning("the metrics port is taken, so another is used: set PATSIFT_METRICS_PORT", port=port)
        server = Server((host, 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server
