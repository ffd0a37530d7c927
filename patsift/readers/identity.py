"""A record's id and application number, from the several columns that may hold parts of them."""

import re
from typing import Any

from patsift.readers.cells import numbers_in, office_code
from schemas.errors import InvalidInputError
from schemas.patents.numbers import application_key, is_publication_number, office_of

_ROUNDED = re.compile(r"\d[.,]\d+E\+?\d\d|\dE\+\d\d", re.IGNORECASE)
_BARE = re.compile(r"(?:RE|PP|[DHSTIM])? ?\d[\d ,./-]{3,}(?:[A-Z]\d?)?")
_KIND = re.compile(r"[A-Z]\d?")
# A shorter number under "ID" is a row number.
_MIN_SERIAL_DIGITS = 6


def settle_numbers(fields: dict[str, Any], *, keep_id: bool) -> None:
    """`keep_id` is for an id that its sender chose, which changes only if it is plainly half a number."""
    for field in ("id", "publication_number", "application_number", "application_id", "family_id"):
        if _ROUNDED.fullmatch(str(fields.get(field))):
            raise InvalidInputError(f"{field} was rounded by a spreadsheet; export that column again as text")
    office, kind = office_code(fields.pop("office", "")), str(fields.pop("kind", "")).upper()
    kind = kind if _KIND.fullmatch(kind) else ""
    id, number = str(fields.get("id", "")), str(fields.pop("publication_number", ""))
    # PATENTSCOPE's "Application Id" is its own count, except for a WO document.
    if listed := str(fields.pop("application_id", "")):
        if office_of(listed) == "WO":
            number = number or listed
        else:
            fields.setdefault("application_number", listed)
    # Espacenet lists all of an application's publications in one cell.
    if len(several := numbers_in(number)) > 1 or (several and is_publication_number(several[0])):
        number = several[0]
    publication = _whole(number, office, kind)

    if id.isdigit() or _BARE.fullmatch(id):
        if (id == number and publication != number) or (
            id.isdigit() and not keep_id and is_publication_number(publication)
        ):
            del fields["id"]
        elif office and len(id) >= _MIN_SERIAL_DIGITS and (kind or not keep_id):
            fields["id"] = _whole(id, office, kind)
    application = str(fields.get("application_number", ""))
    if office and application[:1].isdigit() and not office_of(str(fields.get("id", publication))):
        # The key's spelling, because "US10123456" would name a grant.
        fields["application_number"] = application_key(office + application)
    fields.setdefault("id", publication or fields.get("application_number"))


def _whole(number: str, office: str, kind: str) -> str:
    if number[:1].isdigit() or _BARE.fullmatch(number):
        number = office + number
    lacks_kind = number[-1:].isdigit() and is_publication_number(number + kind)
    return number + kind if lacks_kind else number
