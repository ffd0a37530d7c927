"""`python -m workers.process ROLE`: how a supervisor starts each of its processes."""

import importlib
import os
import signal
import sys
import threading
import time

from schemas.settings import Settings
from workers.logs import start_logging
from workers.pulse import Pulse

_MODULES = {"intake": "workers.intake", "worker": "workers.celery_app", "keeper": "workers.keeper"}


def _follow(supervisor: int) -> None:
    """An orphan would keep its share of the queue and its memory, unseen beside its replacement."""
    while os.getppid() == supervisor:
        time.sleep(0.5)
    os._exit(1)


def main(role: str, supervisor: int) -> None:
    start_logging(role)
    pulse = Pulse()
    for sign in (signal.SIGTERM, signal.SIGINT):
        signal.signal(sign, lambda *_: pulse.ask_to_drain())
    threading.Thread(target=_follow, args=[supervisor], daemon=True).start()
    importlib.import_module(_MODULES[role]).run(Settings(), pulse)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
