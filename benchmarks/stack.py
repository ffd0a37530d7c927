"""A running patsift, seen from outside: its commands, its processes and its /metrics.

with running_stack(folder, back_file=[path]) as stack:
    stack.send(events)
    stack.up.wait_for_filings(len(events))
"""

import json
import os
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import psutil
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.servers import Servers
from schemas.batches import batched
from schemas.settings import Settings
from workers.queue.messages import event_message
from workers.queue.publisher import Publisher

T = TypeVar("T")

PATSIFT = str(Path(sys.executable).with_name("patsift"))
PATIENCE_SECONDS = 600.0
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def wait_until(
    condition: Callable[[], T | None], what: str, seconds: float = PATIENCE_SECONDS, every: float = 0.5
) -> T:
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds:.0f} s for {what}")
        time.sleep(every)
    return found


class Running:
    """A command in the background. Those that serve metrics are up, intake, worker and keeper."""

    def __init__(self, arguments: Sequence[str], environment: Mapping[str, str], log: Path) -> None:
        self.log = log
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                [PATSIFT, *arguments], env=environment, cwd=log.parent, stdout=output, stderr=output
            )

    def lines(self) -> list[dict[str, Any]]:
        whole = self.log.read_text().split("\n")[:-1]
        return [json.loads(line) for line in whole if line.startswith("{")]

    def get(self, path: str) -> tuple[int, str]:
        if not hasattr(self, "_url"):
            self._url = wait_until(self._find_url, "the metrics port")
        try:
            response = DIRECT.open(self._url + path, timeout=60)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, response.read().decode()

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the series that have these labels."""
        samples = [
            s for family in text_string_to_metric_families(self.get("/metrics")[1]) for s in family.samples
        ]
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())

    def wait_until_ready(self) -> None:
        wait_until(lambda: self.get("/readyz")[0] == 200, f"readiness: see {self.log}")

    def wait_for_filings(self, count: float, seconds: float = PATIENCE_SECONDS) -> None:
        """Until this many events, counted from the start, have an outcome."""
        wait_until(lambda: self.metric("patsift_filings_total") >= count, f"{count} filings", seconds)

    def find(self, role: str) -> psutil.Process | None:
        """The process of "intake", "worker" or "keeper", or the worker's "child" that holds the models."""
        word = "--billiard-fork" if role == "child" else role
        for process in psutil.Process(self.process.pid).children(recursive=True):
            with suppress(psutil.Error):
                if word in process.cmdline():
                    return process
        return None

    def kill(self, role: str) -> None:
        with suppress(psutil.NoSuchProcess):
            wait_until(lambda: self.find(role), role).kill()

    def wait(self, seconds: float) -> int | None:
        """Its exit status, or None if it still runs after this long."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)
        return self.process.returncode

    def stop(self) -> int:
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(150)

    def _find_url(self) -> str | None:
        if self.process.poll() is not None:
            raise RuntimeError(f"patsift ended: {self.log.read_text()[-2000:]}")
        urls = [line["metrics"] for line in self.lines() if line["event"] == "serving"]
        return urls[0].removesuffix("/metrics") if urls else None


class Stack:
    """Its own home, servers and ports. Of the caller's settings it keeps only where the models are."""

    up: Running

    def __init__(self, folder: Path, variables: Mapping[str, str]) -> None:
        self.folder, self.servers = folder, Servers(folder / "home")
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("PATSIFT_")},
            "PATSIFT_MODELS_DIR": str(Settings().models_folder.absolute()),
            "PATSIFT_HOME": str(self.servers.home),
            "PATSIFT_METRICS_PORT": "0",
            **variables,
        }
        self.started: list[Running] = []

    @property
    def settings(self) -> Settings:
        own = {k.removeprefix("PATSIFT_").lower(): v for k, v in self.environment.items() if "PATSIFT_" in k}
        return Settings.model_validate(own)

    def run(
        self, *arguments: str | Path, check: bool = True, **variables: str
    ) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(
            [PATSIFT, *arguments],
            env=self.environment | variables,
            cwd=self.folder,
            capture_output=True,
            text=True,
        )
        if check and done.returncode:
            raise RuntimeError(f"patsift {arguments[0]} failed: {done.stderr[-2000:]}")
        return done

    def start(self, *arguments: str, **variables: str) -> Running:
        log = self.folder / f"{arguments[0]}-{len(self.started)}.log"
        self.started.append(Running(arguments, self.environment | variables, log))
        return self.started[-1]

    def send(self, events: Iterable[Mapping[str, object] | bytes]) -> None:
        bodies = (e if isinstance(e, bytes) else json.dumps(e, ensure_ascii=False).encode() for e in events)
        with closing(Publisher(self.settings)) as publisher:
            for batch in batched(bodies, 500):
                publisher.send([event_message(body) for body in batch])

    def stop_all(self) -> None:
        for running in self.started:
            running.process.terminate()
        for running in self.started:
            running.process.wait(150)


@contextmanager
def stack_with_servers(folder: Path, **variables: str) -> Iterator[Stack]:
    """RabbitMQ and Elasticsearch, and no patsift process yet. The logs stay in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    stack = Stack(folder.absolute(), variables)
    with ExitStack() as cleanup:
        cleanup.callback(stack.servers.remove)
        cleanup.callback(stack.stop_all)
        stack.environment = stack.servers.start_both() | stack.environment
        yield stack


@contextmanager
def running_stack(folder: Path, *, back_file: Sequence[Path] = (), **variables: str) -> Iterator[Stack]:
    """Both servers, the back file loaded, and `patsift up` ready as `stack.up`."""
    with stack_with_servers(folder, **variables) as stack:
        if back_file:
            stack.run("load", *(path.absolute() for path in back_file))
        stack.up = stack.start("up")
        stack.up.wait_until_ready()
        yield stack
