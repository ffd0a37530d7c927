"""One supervised process: started, watched, and started again when it dies."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from workers.logs import log
from workers.supervisor import heartbeat

MAX_BACKOFF_SECONDS = 30.0
# These would override what patsift tells Celery.
_FOREIGN_PREFIXES = ("CELERY_", "DJANGO_")


class Child:
    def __init__(self, role: str, folder: Path, device: str | None = None) -> None:
        self.role, self.restarts = role, 0
        self._heartbeat = heartbeat.Heartbeat(folder / f"{role}-{device or 0}")
        self._environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith(_FOREIGN_PREFIXES)},
            **({"PATSIFT_DEVICE": device} if device else {}),
            # The keeper's model is small, and the worker needs the cores.
            **({"OMP_NUM_THREADS": "1"} if role == "keeper" else {}),
            heartbeat.VARIABLE: str(self._heartbeat.path),
            "PROMETHEUS_MULTIPROC_DIR": str(folder),
            "PYTHONSAFEPATH": "1",  # The working folder may hold someone else's tasks.py or models.py.
            "HF_HUB_OFFLINE": "1",
            "PYTHONWARNINGS": "ignore:semaphore_tracker",  # Plain text, after each kill, amid the JSON.
        }
        self._process: subprocess.Popen[bytes] | None = None
        self._started = self._restart_at = self._backoff = 0.0
        self._writer = 0

    def keep_running(self) -> None:
        now = time.monotonic()
        if self._process and (status := self._process.poll()) is not None:
            log.error("process died", role=self.role, status=status)
            steady = now - self._started > MAX_BACKOFF_SECONDS or self._heartbeat.read()[1] is None
            self._backoff = 0 if steady else min(2 * self._backoff + 0.5, MAX_BACKOFF_SECONDS)
            self._process, self._restart_at, self._writer = None, now + self._backoff, 0
            self.restarts += 1
        if self._process is None and now >= self._restart_at:
            self._heartbeat.clear()
            command = [sys.executable, "-m", "workers.supervisor.process", self.role, str(os.getpid())]
            self._process = subprocess.Popen(
                command, env=self._environment, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
            )
            self._started = now
            log.info("process started", role=self.role, pid=self._process.pid)
        # Celery replaces the worker's child by itself, which shows as a new pid in the heartbeat file.
        if self._process and (writer := self._heartbeat.read()[0]) != self._writer:
            self.restarts += bool(self._writer)
            self._writer = writer

    @property
    def problem(self) -> str | None:
        """Why this process cannot work now, if it cannot."""
        writer, problem, _ = self._heartbeat.read()
        return (
            problem if any(process.pid == writer for process in self._with_children()) else heartbeat.STARTING
        )

    @property
    def stuck(self) -> bool:
        return self._heartbeat.stuck

    @property
    def memory(self) -> int:
        total = 0
        for process in self._with_children():
            with suppress(psutil.Error):
                total += process.memory_info().rss
        return total

    def ask_to_drain(self) -> None:
        self._heartbeat.ask_to_drain()
        if self._process:
            self._process.terminate()

    def wait(self, deadline: float) -> None:
        while self._process and self._process.poll() is None:
            if time.monotonic() > deadline:
                log.warning("killed, as it did not drain in time; its batch is still queued", role=self.role)
                self._process.kill()
            try:
                self._process.wait(5)
            except subprocess.TimeoutExpired:
                self._process.terminate()  # Celery misses a signal that comes while it starts.

    def _with_children(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            if process := self._process:
                parent = psutil.Process(process.pid)
                return [parent, *parent.children()]
        return []
