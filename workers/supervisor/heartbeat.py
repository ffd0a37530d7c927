"""How a process and its supervisor talk: through small files in a folder that lives as long as they do."""

import os
import time
from contextlib import suppress
from pathlib import Path

from workers.logs import log

# Longer than a batch's time limit, so that only a process that nothing else will rescue counts as stuck.
STUCK_SECONDS = 900
STARTING = "starting"
VARIABLE = "PATSIFT_PULSE"


class Heartbeat:
    """The file holds the writer's pid and its problem, if it has one. Its age shows the writer's progress."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or Path(os.environ[VARIABLE])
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

    def clear(self) -> None:
        self.path.unlink(missing_ok=True)
        self.path.with_suffix(".drain").unlink(missing_ok=True)

    def ask_to_drain(self) -> None:
        self.path.with_suffix(".drain").touch()

    @property
    def draining(self) -> bool:
        return self.path.with_suffix(".drain").exists()

    def pause(self, seconds: float) -> None:
        """Sleep, unless the supervisor asks to drain."""
        deadline = time.monotonic() + seconds
        while not self.draining and (left := deadline - time.monotonic()) > 0:
            time.sleep(min(left, 0.25))
