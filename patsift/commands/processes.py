"""`up`, `intake`, `worker` and `keeper`: the long-running processes."""

from typing import Annotated

from typer import Option

from patsift.commands import Commands

Wait = Annotated[bool, Option("--wait", help="If a server is down at the start, wait for it.")]
Download = Annotated[bool, Option(help="Fetch a missing encoder before any filing is taken.")]


def register(commands: Commands) -> None:
    for command in (up, intake, worker, keeper):
        commands.root.command()(command)


def up(wait: Wait = False, download: Download = True) -> None:
    """Run intake, worker and keeper on this machine, with one /metrics."""
    _supervise("intake", "worker", "keeper", wait=wait, download=download)


def intake(wait: Wait = False) -> None:
    """Check events from the queue and group them into batches."""
    _supervise("intake", wait=wait)


def worker(wait: Wait = False, download: Download = True) -> None:
    """Process batches, with one model process for each GPU or one on the CPU."""
    _supervise("worker", wait=wait, download=download)


def keeper(wait: Wait = False) -> None:
    """Keep the effect clusters up to date."""
    _supervise("keeper", wait=wait)


def _supervise(*roles: str, wait: bool, download: bool = False) -> None:
    from schemas.settings import Settings
    from workers.supervisor.supervisor import supervise

    supervise(Settings(), roles, wait=wait, download=download)
