"""Labelled files: patents with their codes, or any texts with plain labels."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from models.classifiers.examples import plain_labels
from patsift.commands.options import excluded_keys, training_events
from patsift.readers import read_rows
from patsift.training.labelled import Record, ipc_records
from schemas.errors import InvalidInputError
from schemas.event import MAX_ABSTRACT_LENGTH, make_event
from schemas.patents.numbers import document_key
from search.document import make_document

_TEXT_COLUMNS = ("text", "abstract")


class Labelled(NamedTuple):
    records: list[Record]
    plain: bool
    unlabelled: int


def read_labelled(files: Sequence[Path], exclude: Sequence[Path] | None = None) -> Labelled:
    kinds = {_has_plain_labels(file) for file in files}
    if len(kinds) > 1:
        raise InvalidInputError("some files have a `label` and others IPC codes: give one kind at a time")
    if plain := True in kinds:
        left_out = excluded_keys(exclude)
        found = [record for file in files for record in _plain_records(file)]
        records = [record for record in found if record and record.document.key not in left_out]
        unlabelled = found.count(None)
    else:
        events = training_events(files, exclude)
        records = ipc_records(events)
        unlabelled = len({event.key for event in events}) - len(records)
    if not records:
        raise InvalidInputError(
            f"no record of {', '.join(map(str, files))} is labelled: each needs `ipc` (or `cpc`) codes, "
            "or `text` and `label`"
        )
    return Labelled(records, plain, unlabelled)


def read_sources(files: Sequence[Path]) -> dict[str, str]:
    """Each record's `source`, by key. Events leave it out, since nothing may depend on it."""
    sources = {}
    for file in files:
        with suppress(InvalidInputError):  # XML has no rows, and no source.
            for row in read_rows(file):
                if row.get("id") and row.get("source"):
                    sources[document_key(str(row["id"]))] = str(row["source"])
    return sources


def _has_plain_labels(file: Path) -> bool:
    with suppress(InvalidInputError):
        first = next(read_rows(file), {})
        return "text" in first or ("label" in first and not {"ipc", "cpc"} & first.keys())
    return False


def _plain_records(file: Path) -> Iterator[Record | None]:
    """None for a row with no label or no text."""
    for number, row in enumerate(read_rows(file), 1):
        given = row.get("label")
        names = [
            str(one).strip() for one in (given if isinstance(given, list) else [given]) if one is not None
        ]
        text = next((str(row[column]) for column in _TEXT_COLUMNS if row.get(column)), "")
        if not any(names) or not any(map(str.isalnum, f"{row.get('title') or ''}{text}")):
            yield None
            continue
        fields = {"id": row.get("id") or f"{file.name[:80]}#{number}", "title": row.get("title")}
        try:
            event = make_event(fields | {"abstract": text[:MAX_ABSTRACT_LENGTH]})
        except InvalidInputError as error:
            raise InvalidInputError(f"{file}, record {number}: {error}") from None
        yield Record(make_document("published", event, None), plain_labels([name for name in names if name]))
