"""The `patsift` command."""

import importlib
import io
import os
import pkgutil
import sys

from pydantic import ValidationError
from typer import Typer

import patsift.commands
from patsift.commands import Commands
from schemas.errors import PatsiftError

_GROUPS = {
    "train": "Train a model on the office's own data.",
    "evaluate": "Score the models against labelled data.",
    "dead": "Inspect and replay dead letters.",
    "models": "Manage the models folder.",
}
# Read when torch and NumPy are imported, and inherited by the workers.
_LIBRARY_DEFAULTS = {
    # Idle threads would spin for milliseconds, on cores that the index needs.
    "GOMP_SPINCOUNT": "5000",
    "OPENBLAS_NUM_THREADS": "1",
    # oneDNN keeps a kernel for each shape. With room for the usual thousand, they come to fill 700 MB.
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "96",
    "LRU_CACHE_CAPACITY": "96",
    # Each short-lived thread of a worker would otherwise leave a heap of its own behind.
    "MALLOC_ARENA_MAX": "2",
}


def build_app() -> Typer:
    root = Typer(
        name="patsift",
        help="IPC symbols, prior art and effect clusters for a patent office's filings.",
        no_args_is_help=True,
        add_completion=False,
        # A rich traceback can print local variables, and so a filing's text.
        pretty_exceptions_enable=False,
    )
    groups = {name: Typer(help=summary, no_args_is_help=True) for name, summary in _GROUPS.items()}
    commands = Commands(root=root, **groups)
    for found in pkgutil.iter_modules(patsift.commands.__path__):
        module = importlib.import_module(f"patsift.commands.{found.name}")
        if hasattr(module, "register"):
            module.register(commands)
    for name, group in groups.items():
        root.add_typer(group, name=name)
    return root


def _describe_settings(error: ValidationError) -> str:
    """Name each variable and its fault. The value stays out, as it may hold a password."""
    return "; ".join(
        f"PATSIFT_{str(fault['loc'][0]).upper()}: {fault['msg']}" if fault["loc"] else fault["msg"]
        for fault in error.errors()
    )


def main() -> None:
    for name, value in _LIBRARY_DEFAULTS.items():
        os.environ.setdefault(name, value)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every locale can write Chinese.
    try:
        build_app()()
    except PatsiftError as error:
        sys.exit(f"patsift: {error}")
    except ValidationError as error:
        if error.title != "Settings":
            raise
        sys.exit(f"patsift: invalid setting. {_describe_settings(error)}")
    except OSError as error:
        sys.exit(f"patsift: {error}")


if __name__ == "__main__":
    main()
