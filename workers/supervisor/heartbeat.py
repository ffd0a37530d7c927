"""How a process and its supervisor talk: through small files in a folder that lives as long as they do."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from workers.logs import log

# Longer than a batch's time limit, so that only a process that nothing else will rescue counts as stuck.
STUCK_SECONDS = 900
STARTING = "starting"
VARIABLE = "PATSIFT_HEARTBEAT_FILE"


class Heartbeat:
    """The file holds the writer's pid and its problem, if it has one. Its age shows the writer's progress."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or Path(os.environ[VARIABLE])
        self._drain_marker, self._idle_marker = (
            self.path.with_suffix(".drain"),
            self.path.with_suffix(".idle"),
        )
        self._problem: str | None = STARTING
        self._written = 0.0

    def beat(self, problem: str | None = None) -> None:
        """Say that this process is at work, or why it cannot be. Each change is logged once."""
        if problem != self._problem:
            log.warning("waiting", error=problem) if problem else log.info("ready")
        elif time.monotonic() - self._written < 1:
            return
        self._problem, self._written = problem, time.monotonic()
        draft = self.path.with_suffix(f".{os.getpid()}")
        with suppress(OSError):  # A full disk for this file is no reason to stop work.
            draft.write_text(f"{os.getpid()} {problem or ''}")
            draft.replace(self.path)

    def read(self) -> tuple[int, str | None, float]:
        """The writer's pid, its problem, and the seconds since its last beat."""
        try:
            pid, _, problem = self.path.read_text().partition(" ")
            return int(pid), problem or None, time.time() - self.path.stat().st_mtime
        except FileNotFoundError:
            return 0, STARTING, 0.0

    @contextmanager
    def working(self) -> Iterator[None]:
        """Wraps each of a worker's tasks. Between them it cannot beat, and does not count as stuck."""
        self.beat(self._problem)
        self._idle_marker.unlink(missing_ok=True)
        try:
            yield
        finally:
            with suppress(OSError):
                self._idle_marker.touch()

    @property
    def stuck(self) -> bool:
        return not self._idle_marker.exists() and self.read()[2] > STUCK_SECONDS

    def clear(self) -> None:
        for file in (self.path, self._drain_marker, self._idle_marker):
            file.unlink(missing_ok=True)

    def ask_to_drain(self) -> None:
        self._drain_marker.touch()

    @property
    def draining(self) -> bool:
        return self._drain_marker.exists()

    def pause(self, seconds: float) -> None:
        """Sleep, unless the supervisor asks to drain."""
        deadline = time.monotonic() + seconds
        while not self.draining and (left := deadline - time.monotonic()) > 0:
            time.sleep(min(left, 0.25))
