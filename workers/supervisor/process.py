"""`python -m workers.supervisor.process ROLE`: how a supervisor starts each of its processes."""

import importlib
import os
import signal
import sys
import threading
import time

from schemas.settings import Settings
from workers.logs import start_logging
from workers.supervisor.heartbeat import Heartbeat

_MODULES = {"intake": "workers.intake", "worker": "workers.celery_app", "keeper": "workers.keeper"}


def _exit_with(supervisor: int) -> None:
    """An orphan would keep its share of the queue and its memory, unseen beside its replacement."""
    while os.getppid() == supervisor:
        time.sleep(0.5)
    os._exit(1)


def main(role: str, supervisor: int) -> None:
    start_logging(role)
    heartbeat = Heartbeat()
    for sign in (signal.SIGTERM, signal.SIGINT):
        signal.signal(sign, lambda *_: heartbeat.ask_to_drain())
    threading.Thread(target=_exit_with, args=[supervisor], daemon=True).start()
    importlib.import_module(_MODULES[role]).run(Settings(), heartbeat)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
