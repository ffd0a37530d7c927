"""Options and inputs that the training and scoring commands share."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from schemas.event import Event

Exclude = Annotated[
    list[Path] | None,
    Option(
        exists=True,
        dir_okay=False,
        help="A file of records to leave out of training, by `id` or `query`; a .txt has one id a line.",
    ),
]
Translations = Annotated[
    list[Path] | None,
    Option(exists=True, dir_okay=False, help="Rows with `zh` and `en`, or `title_zh` and `title_en`."),
]


def translation_pairs(files: Sequence[Path] | None) -> list[tuple[str, str]]:
    """Each Chinese text with its English one."""
    from patsift.readers import read_rows
    from schemas.errors import InvalidInputError

    pairs = []
    for file in files or ():
        rows = [
            [row.get(side) or row.get(f"title_{side}") for side in ("zh", "en")] for row in read_rows(file)
        ]
        if not (complete := [(str(zh), str(en)) for zh, en in rows if zh and en]):
            raise InvalidInputError(f"{file} has no row with both `zh` and `en`")
        pairs += complete
    return pairs


def excluded_keys(files: Sequence[Path] | None) -> set[str]:
    from patsift.readers import read_rows
    from schemas.patents.numbers import document_key

    def ids_in(file: Path) -> Iterator[str]:
        if file.suffix.lower() == ".txt":
            yield from file.read_text(encoding="utf-8-sig").splitlines()
        else:
            yield from (str(row.get("query") or row.get("id") or "") for row in read_rows(file))

    return {document_key(id) for file in files or () for id in ids_in(file) if id.strip()}


def training_events(files: Sequence[Path], exclude: Sequence[Path] | None = None) -> list["Event"]:
    """Every record of the files but the excluded. A bad record stops the command before it trains."""
    from patsift.readers import BadRecord, read_events
    from schemas.errors import InvalidInputError

    left_out = excluded_keys(exclude)
    events = []
    for file in files:
        for record in read_events(file):
            if isinstance(record, BadRecord):
                raise InvalidInputError(f"{record.place}: {record.cause}")
            if record.key not in left_out and record.type != "withdrawn":
                events.append(record)
    return events
