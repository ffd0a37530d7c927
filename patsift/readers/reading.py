"""The reading of one file: what the user stated about it, and how each column was used."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from patsift.readers.date_order import DateOrders
from patsift.readers.headers import FIELDS, MAX_HEADER_LENGTH
from schemas.errors import InvalidInputError

# JSON records can add any number of new keys.
MAX_COLUMNS_REPORTED = 500


@dataclass
class Reading:
    encoding: str = "utf-8"
    chosen: Mapping[str, str] = field(default_factory=dict)
    dates: DateOrders = field(default_factory=DateOrders)
    patents_only: bool = True
    # Each header, with the field that it gave, or None.
    columns: dict[str, str | None] = field(default_factory=dict)

    def note(self, header: str, field: str | None = None) -> None:
        if field or (header and header not in self.columns and len(self.columns) < MAX_COLUMNS_REPORTED):
            self.columns[header] = field


def chosen_columns(options: Iterable[str]) -> dict[str, str]:
    """The header for each field, from `--column FIELD=HEADER`."""
    chosen = {}
    for option in options:
        name, equals, header = (part.strip() for part in option.partition("="))
        if not equals or name.lower() not in FIELDS:
            raise InvalidInputError(
                f"--column {option}: write FIELD=HEADER, where FIELD is one of {', '.join(FIELDS)}"
            )
        chosen[name.lower()] = header[:MAX_HEADER_LENGTH]
    return chosen
