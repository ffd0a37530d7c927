"""Runs intake, workers and keeper in the foreground, restarts them, and drains them on SIGTERM."""

import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from schemas.errors import ModelError
from schemas.settings import Settings
from workers.logs import log, start_logging
from workers.queue.broker import broker_url
from workers.supervisor.children import Child
from workers.supervisor.health import Health, serve
from workers.supervisor.probes import SERVERS, Probe
from workers.supervisor.refresh_requests import request_refreshes

DRAIN_SECONDS = 100


def supervise(settings: Settings, roles: Sequence[str], *, wait: bool, download: bool) -> None:
    """`wait`: start even if a server is down now. Later outages are always waited out."""
    probes = {server: Probe(settings, server) for role in roles for server in SERVERS[role]}
    if "broker" in probes:
        broker_url(settings)  # Refuses a missing or malformed URL, even with `wait`.
    if not wait:
        for probe in probes.values():
            probe.check()
    devices = _prepare_models(download) if "worker" in roles else []
    with tempfile.TemporaryDirectory(prefix="patsift-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        workers = [Child("worker", folder, device) for device in devices]
        children = [Child(role, folder) for role in roles if role != "worker"] + workers
        health = Health(children, probes, folder)
        start_logging("supervisor")
        with serve(settings, health) as server:
            log.info("serving", metrics=f"http://{settings.metrics_host}:{server.server_port}/metrics")
            for probe in probes.values():
                probe.start()
            if workers:
                arguments = (settings, workers, probes["broker"], probes["index"])
                threading.Thread(target=request_refreshes, args=arguments, daemon=True).start()
            try:
                _watch(children)
            finally:
                health.draining = True
                _drain(children)
                server.shutdown()


def _prepare_models(download: bool) -> list[str]:
    """Fetch what is missing and name the devices, in a process that takes torch's memory away with it."""
    command = [
        sys.executable,
        "-P",
        "-m",
        "workers.supervisor.preparation",
        *(["--download"] if download else []),
    ]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        raise ModelError(done.stdout.strip() or "could not check the models folder")
    return done.stdout.splitlines()[-1].split()


def _watch(children: Sequence[Child]) -> None:
    stop = threading.Event()
    for sign in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(sign) != signal.SIG_IGN:
            signal.signal(sign, lambda *_: stop.set())
    while not stop.is_set():
        for child in children:
            child.keep_running()
        time.sleep(0.25)


def _drain(children: Sequence[Child]) -> None:
    log.info("draining")
    for child in children:
        child.ask_to_drain()
    deadline = time.monotonic() + DRAIN_SECONDS
    for child in children:
        child.wait(deadline)
    log.info("stopped")
