"""Drives deploy/services, for tests and benchmarks that need their own RabbitMQ and Elasticsearch."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

SERVICES = Path(__file__).parents[1] / "deploy/services"
MISSING_TOOL = 69


class MissingToolError(RuntimeError):
    """deploy/services lacks a program that it installs or starts the servers with."""


@dataclass(frozen=True)
class Servers:
    home: Path

    def run(self, *arguments: str) -> str:
        environment = {**os.environ, "PATSIFT_HOME": str(self.home)}
        done = subprocess.run([SERVICES, *arguments], env=environment, capture_output=True, text=True)
        if done.returncode:
            lacks_tool = done.returncode == MISSING_TOOL and arguments[0] == "start"
            raise (MissingToolError if lacks_tool else RuntimeError)(done.stderr.strip())
        return done.stdout

    def start(self, name: str) -> str:
        """Start "rabbitmq" or "elasticsearch" unless it runs, and return its URL."""
        return self.run("start", name).strip().partition("=")[2]

    def start_both(self) -> dict[str, str]:
        """Start the two side by side, and return the environment variables that name them."""
        lines = self.run("start").splitlines()
        return dict(line.removeprefix("export ").split("=", 1) for line in lines)

    def signal(self, name: str, number: int) -> None:
        """Signal a running server, whose processes form one group."""
        os.killpg(int((self.home / f"services/{name}.pid").read_text()), number)

    def remove(self) -> None:
        self.run("remove")
