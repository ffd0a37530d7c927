"""`dead list`, `dead replay` and `dead discard`."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from patsift.commands import Commands
from patsift.output import private_file
from patsift.progress import say
from schemas.errors import InvalidInputError

if TYPE_CHECKING:
    from workers.queue.dead_letters import DeadLetter

_NAMES = "Filing ids, or references from `dead list`."


def register(commands: Commands) -> None:
    commands.dead.command("list")(list_letters)
    commands.dead.command()(replay)
    commands.dead.command()(discard)


def list_letters(
    as_json: Annotated[bool, Option("--json", help="One JSON object a line.")] = False,
    save: Annotated[
        Path | None, Option(file_okay=False, help="Write each original, byte for byte, into this folder.")
    ] = None,
) -> None:
    """Show each dead letter with its reason. They stay in the queue, and their text is not printed."""
    from schemas.settings import Settings
    from workers.queue.dead_letters import read_letters

    count = 0
    for letter in read_letters(Settings()):
        count += 1
        if save:
            save.mkdir(mode=0o700, parents=True, exist_ok=True)
            with private_file(save / f"{letter.reference}.json") as original:
                original.write(letter.body)
        if as_json:
            fields = {name: getattr(letter, name) for name in ("reference", "id", "time", "reason", "detail")}
            print(json.dumps({**fields, "bytes": len(letter.body)}))
        else:
            print(letter)
    if not count and not as_json:
        print("No dead letters.")


def replay(names: Annotated[list[str] | None, Argument(metavar="[ID]...", help=_NAMES)] = None) -> None:
    """Send the named dead letters, or all of them, through the pipeline again."""
    from schemas.settings import Settings
    from workers.queue import dead_letters

    _report("Replayed", dead_letters.replay(Settings(), set(names or ())), names or [])


def discard(
    names: Annotated[list[str], Argument(metavar="ID...", help=_NAMES)],
    every: Annotated[bool, Option("--all", help="Delete every letter of an id that has several.")] = False,
) -> None:
    """Delete the named dead letters for good, once their senders have sent them afresh."""
    from schemas.settings import Settings
    from workers.queue import dead_letters

    discarded = dead_letters.discard(Settings(), set(names), every=every)
    for letter in discarded:
        say(str(letter))
    _report("Discarded", discarded, names)


def _report(verb: str, letters: Iterable["DeadLetter"], names: list[str]) -> None:
    count, missing = 0, set(names)
    for letter in letters:
        count += 1
        missing -= {letter.id, letter.reference}
    print(f"{verb} {count:,}.")
    if missing:
        raise InvalidInputError(f"no dead letter for {', '.join(sorted(missing))}: see `patsift dead list`")
