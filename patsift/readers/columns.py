"""Turns a table's row, or a JSON object, into an event's fields."""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

from patsift.readers.cells import (
    SEPARATOR,
    applications_in,
    as_list,
    cell_value,
    dates_in,
    numbers_in,
    split_date,
    without_markup,
)
from patsift.readers.headers import MAX_HEADER_LENGTH, TEXT_FIELDS, header_key, meaning_of
from patsift.readers.identity import settle_numbers
from patsift.readers.reading import Reading
from schemas.errors import InvalidInputError
from schemas.event import Event
from schemas.patents.dates import parse_date

_NUMBER_FIELDS = ("id", "publication_number", "application_number", "application_id")
_DATE_FIELDS = ("filing_date", "priority_date", "publication_date", "first_publication_date")
# These fields merge all their filled columns. Any other field takes its best column.
_APPLICATION_LISTS = ("priorities", "priority_numbers", "parents")
_LIST_FIELDS = (*_APPLICATION_LISTS, "claims", "description", "applicants", "cited", "ipc", "cpc")
# A data frame saves 7 as "7.0" if its column has a gap. Not ids, where ".0" may be a check digit.
_WHOLE_NUMBER_FIELDS = ("family_id", "revision", *_DATE_FIELDS)
_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0")
_DAY_NUMBER = re.compile(r"(\d{5})(?:\.\d+)?")
_KIND_OF_DOCUMENT = re.compile(
    r"(?!.*(?:withdr|撤))(?:[a-z]\d?$|.*(?:patent|application|grant|utility|design|plant|reissue|invention|report"
    r"|abstract|certificate|registration|defensive|translation|correction|unknown|ambiguous|other|spc|tvpp|pct"
    r"|[发發]明|实用|新型|外观|[设設][计計]|授权|检索报告))",
    re.IGNORECASE,
)
# Where BigQuery keeps the value of a nested record.
_INNER_KEYS = ("text", "code", "name", "publication_number", "application_number")


class Columns:
    """Reads rows under one header. In JSON the keys are the header, and text stays as it was sent."""

    def __init__(
        self,
        headers: Sequence[object],
        reading: Reading,
        *,
        is_json: bool = False,
        sheet: str = "",
        epoch: date | None = None,
    ) -> None:
        self._headers = [
            "" if header is None else str(header).strip()[:MAX_HEADER_LENGTH] for header in headers
        ]
        self._reading, self._is_json, self._sheet, self._epoch = reading, is_json, sheet, epoch
        self._keys = [header_key(header) for header in self._headers]
        # An event's own keys mean in a file what they mean on the queue.
        self._own = {i for i, name in enumerate(self._headers) if is_json and name in Event.model_fields}
        self._positions = self._assign()
        self._noted = False

    @property
    def has_number(self) -> bool:
        return any(field in self._positions for field in _NUMBER_FIELDS)

    @property
    def has_text(self) -> bool:
        """Withdrawals need no text, so a table that gives the events' types needs none either."""
        return any(
            field in self._positions for field in ("title", "abstract", "claims", "description", "type")
        )

    def read(self, cells: Sequence[object]) -> dict[str, Any]:
        if not self._noted:
            self._note_columns()
        fields: dict[str, Any] = {}
        dates: list[tuple[str, int, object]] = []
        claimed: list[Any] = []
        for field, positions in self._positions.items():
            for position in positions:
                value = self._value(field, position, cells[position]) if position < len(cells) else None
                if value is None:
                    continue
                self._reading.note(self._headers[position], field)
                if field in _DATE_FIELDS:
                    several = dates_in(value) if isinstance(value, str) else [value]
                    dates += [(field, position, one) for one in several]
                elif field in _APPLICATION_LISTS and position not in self._own:
                    for number, day in _applications(field, value):
                        claimed += [number] if number else []
                        dates += [("priorities", position, day)] if day and field != "parents" else []
                elif field == "first_publication_number" and position not in self._own:
                    for fields[field], day in applications_in(str(value))[:1]:
                        dates += [("first_publication_date", position, day)] if day else []
                else:
                    fields.setdefault(field, value)
                if field not in _APPLICATION_LISTS:
                    break

        fields |= self._earliest(dates)
        fields.setdefault("priority_numbers", claimed)
        # PatentsView, whose header this is, holds only US documents and names no office.
        if "wipokind" in self._keys:
            fields.setdefault("office", "US")
        settle_numbers(fields, keep_id=self._is_json or "id" in self._reading.chosen)
        if "main_ipc" in fields:
            others = fields.get("ipc", [])
            fields["ipc"] = [str(fields.pop("main_ipc")), *(others if isinstance(others, list) else [others])]
        if members := fields.pop("family_members", None):
            # Every member lists the same members, so the smallest of them names the family.
            names = members if isinstance(members, list) else SEPARATOR.split(str(members))
            fields.setdefault("family_id", min(filter(None, (str(n).strip() for n in names)), default=None))
        return {field: value for field, value in fields.items() if value is not None and value != []}

    def _assign(self) -> dict[str, list[int]]:
        meanings = [meaning_of(header) for header in self._headers]
        # Alone, these two headers could mean anything. With "kind" they are PatentsView's.
        if {"number", "kind"} <= set(self._keys):
            vague = {"number": ("publication_number", 1000), "date": ("publication_date", 1000)}
            meanings = [vague.get(key, meaning) for key, meaning in zip(self._keys, meanings, strict=True)]
        ranked = sorted((i not in self._own, meaning, i) for i, meaning in enumerate(meanings) if meaning)
        chosen = {
            field: [i for i, key in enumerate(self._keys) if header and key == header_key(header)]
            for field, header in self._reading.chosen.items()
        }
        positions: dict[str, list[int]] = {}
        for _, (field, _), position in ranked:
            if not any(position in taken for taken in chosen.values()):
                positions.setdefault(field, []).append(position)
        positions |= {f: found for f, found in chosen.items() if found or not self._reading.chosen[f]}
        return {field: found for field, found in positions.items() if found}

    def _note_columns(self) -> None:
        self._noted = True
        for header in self._headers:
            self._reading.note(header)
        # A field's best column is in use even while it is empty. "Type" may turn out to be another thing.
        for field, positions in self._positions.items():
            for position in positions if field in _APPLICATION_LISTS else positions[:1]:
                self._reading.note(self._headers[position], None if field == "type" else field)

    def _value(self, field: str, position: int, cell: object) -> object:
        """None if the cell gives nothing."""
        # In a database's export, "Type" is the kind of document. `Event` validates any other value.
        if field == "type" and self._keys[position] == "type" and _KIND_OF_DOCUMENT.match(str(cell or "")):
            return None
        if position in self._own and field not in _DATE_FIELDS:
            return None if cell == "" and field in ("id", *TEXT_FIELDS) else _unnested(field, cell)
        value = cell_value(cell)
        if value is None or (isinstance(value, bool | dict) and position not in self._own):
            return None
        if self._is_json and isinstance(cell, str) and field in ("title", "abstract"):
            return cell
        if isinstance(value, str) and field in _LIST_FIELDS:
            value = as_list(value)
        if isinstance(value, list):
            value = _unnested(field, value)
            return ";".join(map(str, value)) if field in _DATE_FIELDS and isinstance(value, list) else value
        if field in _WHOLE_NUMBER_FIELDS and (whole := _WHOLE_NUMBER.fullmatch(str(value))):
            return whole[1]
        if field in ("claims", "description", "cited") and re.fullmatch(r"\d{1,3}", str(value)):
            return None  # The cell holds a count, not a list.
        if field == "cited":
            return numbers_in(str(value))
        if field == "application_number":
            return split_date(SEPARATOR.split(str(value))[0])[0]
        if field in TEXT_FIELDS and not self._is_json:
            return cell_value(without_markup(str(value), "\n" if field in ("claims", "description") else " "))
        return str(value) if field in (*TEXT_FIELDS, "ipc", "cpc") else value

    def _earliest(self, dates: Sequence[tuple[str, int, object]]) -> dict[str, date]:
        """Each field's earliest date. Even after a bad date, the others help decide the date order."""
        days: dict[str, date] = {}
        faults = []
        for field, position, value in dates:
            column = self._sheet, self._keys[position]
            try:
                if self._epoch and (number := _DAY_NUMBER.fullmatch(str(value))):
                    value = self._epoch + timedelta(days=int(number[1]))
                value = self._reading.dates.settle(column, value, in_text=field == "priorities")
                if day := parse_date(value, latest=field.endswith("publication_date")):
                    days[field] = min(day, days.get(field, day))
            except InvalidInputError as error:
                faults.append((field, error))
        # The dates among the priority details count only where no column gives the priority date.
        for field, fault in faults:
            if field != "priorities":
                raise InvalidInputError(f"{field} {fault}")
            if "priority_date" not in days:
                raise InvalidInputError(f"priority_date {fault}")
        if "priorities" in days:
            days.setdefault("priority_date", days.pop("priorities"))
        return days


def _applications(field: str, value: object) -> Sequence[tuple[str, object]]:
    """Each claimed application's number and date. A column called "Priority" may hold just a date."""
    is_date = isinstance(value, date) or re.fullmatch(r"(?:19|20)\d{6}|\d\d?([-./])\d\d?\1\d\d", str(value))
    if field == "priorities" and is_date:
        return [("", value)]
    return applications_in(";".join(map(str, value)) if isinstance(value, list) else str(value))


def _unnested(field: str, value: object) -> object:
    """The values in a list of records, such as [{"code": "A01G9/12"}]. Of a text's languages, the first."""
    if field not in (*_LIST_FIELDS, *TEXT_FIELDS) or not isinstance(value, list):
        return value
    if not value or not all(isinstance(item, dict) and item.keys() & _INNER_KEYS for item in value):
        return value or None
    values = [next((item[key] for key in _INNER_KEYS if item.get(key)), None) for item in value]
    if field in ("title", "abstract") or (field in ("claims", "description") and "language" in value[0]):
        return values[0]
    # Paragraphs keep their numbers and headings.
    return value if field == "description" else [one for one in values if one]
