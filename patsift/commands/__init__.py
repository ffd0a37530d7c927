"""One module for each group of commands. Heavy imports stay inside functions.

A module that defines `register(commands: Commands) -> None` adds its commands there.
"""

from typing import NamedTuple

from typer import Typer


class Commands(NamedTuple):
    """`patsift` itself, and its groups of subcommands."""

    root: Typer
    train: Typer
    evaluate: Typer
    dead: Typer
    models: Typer
