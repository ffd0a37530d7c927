"""Run as a program, it checks the model files before a worker starts, and prints its devices."""

import sys

from models.encoder.files import base_files
from models.encoder.precision import choose_device, usable_gpus
from schemas.errors import PatsiftError
from schemas.settings import Settings


def devices(settings: Settings) -> list[str]:
    """One model process for each GPU, or one for the CPU."""
    if settings.device == "auto":
        return usable_gpus() or ["cpu"]
    return [str(choose_device(settings.device))]


if __name__ == "__main__":
    try:
        base_files(Settings(), download="--download" in sys.argv)
        print(*devices(Settings()))
    except PatsiftError as error:
        print(error)
        sys.exit(1)
