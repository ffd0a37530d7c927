"""Dates as offices and spreadsheets write them. A date that could be read in two ways is refused."""

import calendar
import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime

from schemas.errors import InvalidInputError

FIRST_YEAR, LAST_YEAR = 1600, 2199
DATE_ORDERS = ("dmy", "mdy", "ymd")
_MAX_LENGTH = 64
_UNKNOWN = re.compile(r"[-—–0/. :]*|n/?a|null|none|nan|nat|unknown|无|未知|9999\D?12\D?31|00010101")
_TIME = re.compile(
    r"(?:t|,? )(?:[上下]午 ?)?\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)?"
    r" ?(?:z|utc|gmt|[+-]\d\d:?(?:\d\d)?)?$|t\d{6}z?$"
)
_YEAR_FIRST = re.compile(
    r"(\d{4})(\d\d)(\d\d)(?:\d{6})?"
    r"|(\d{4})(?: ?[-./年 ] ?(\d{1,2})(?: ?[-./月 ] ?(\d{1,2}) ?[日号.]?| ?月)?|年)",
    re.ASCII,
)
_YEAR_LAST = re.compile(r"(\d{1,2}) ?[-./] ?(\d{1,2}) ?[-./] ?(\d{4}|\d\d)", re.ASCII)
_MONTH_NAME = re.compile(
    r"(?:(\d{1,2})(?:st|nd|rd|th)?[-./ ]{0,2})?([a-z]{3,9})[-.,/ ]{0,2}"
    r"(?:(\d{1,2})(?:st|nd|rd|th)?[-,/ ]{1,2})?(\d{4})",
    re.ASCII,
)
_SHORT_NAMED = re.compile(r"(\d\d?)[-/ ]([a-z]{3})[-/ ](\d\d)", re.ASCII)
_THREE_NUMBERS = re.compile(r"(\d\d?) ?[-./] ?(\d\d?) ?[-./] ?(\d{4}|\d\d?)", re.ASCII)
_SHORT_YEAR_MESSAGE = "is ambiguous: its year has two digits; write it as YYYY-MM-DD"
# Not calendar.month_name, which follows the locale.
_MONTHS = "january february march april may june july august september october november december"


def parse_date(value: object, *, latest: bool = False) -> date | None:
    """The date, or None if it is marked as unknown.

    With no day ("20121000") it is the month's first day, or its last if `latest`; likewise with no month.
    A timestamp gives the day as written, whatever its zone.
    """
    if value is None:
        return None
    if isinstance(value, date):
        value = (value.date() if isinstance(value, datetime) else value).isoformat()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int) or len(text := str(value)) > _MAX_LENGTH:
        raise InvalidInputError("is not a date; write it as YYYY-MM-DD")
    text = _without_time(text)
    if _UNKNOWN.fullmatch(text):
        return None
    year, month, day = _year_month_day(text)
    if 0 < year < 1000 and month <= 12 and day <= 31 and not text.isdigit():
        return None  # Offices' own data holds years that lost a digit, such as 0200.
    if not FIRST_YEAR <= year <= LAST_YEAR:
        raise InvalidInputError(f"has a year outside {FIRST_YEAR} to {LAST_YEAR}")
    try:
        if not month and not day:
            month = 12 if latest else 1
        return date(year, month, day or (calendar.monthrange(year, month)[1] if latest else 1))
    except ValueError:
        raise InvalidInputError("names a day that does not exist; write it as YYYY-MM-DD") from None


def date_readings(value: object, *, usual_only: bool = True) -> dict[str, date]:
    """What a date such as 03/05/14 means in each order that it fits. Empty for any other form.

    `usual_only` leaves out readings with a two-digit year first that no spreadsheet would have meant.
    """
    if not isinstance(value, str) or len(value) > _MAX_LENGTH:
        return {}
    text = _without_time(value)
    months = [name[:3] for name in _MONTHS.split()]
    if (named := _SHORT_NAMED.fullmatch(text)) and named[2] in months:
        first, second, third = named[1], str(months.index(named[2]) + 1), named[3]
    elif match := _THREE_NUMBERS.fullmatch(text):
        first, second, third = match.groups()
    else:
        return {}
    parts = {"dmy": (third, second, first), "mdy": (third, first, second), "ymd": (first, second, third)}
    readings = {}
    for order, (year, month, day) in parts.items():
        with suppress(ValueError):
            if len(year) > 1 and len(day) <= 2 and not (named and order == "mdy"):
                readings[order] = date(_four_digit_year(year), int(month), int(day))
    unusual = "ymd" in readings and (named or "." in text or readings["ymd"].year < 1950)
    if usual_only and unusual and len(readings) > 1:
        del readings["ymd"]
    return readings


def months_after(day: date, months: int) -> date:
    """The same day so many months on, or that month's last day if it is shorter (Rule 131 EPC)."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def _without_time(text: str) -> str:
    return _TIME.sub("", " ".join(unicodedata.normalize("NFKC", text).lower().split()))


def _four_digit_year(digits: str) -> int:
    """Two digits name the latest such year, up to two years ahead, as a planned publication may be."""
    latest = date.today().year + 2
    return int(digits) if len(digits) > 2 else latest - (latest - int(digits)) % 100


def _year_month_day(text: str) -> tuple[int, int, int]:
    """Year, month and day, with 0 for a part that is not given."""
    if match := _YEAR_FIRST.fullmatch(text):
        year, month, day = match.groups()[:3] if match[1] else match.groups()[3:]
        return int(year), int(month or 0), int(day or 0)
    if match := _YEAR_LAST.fullmatch(text):
        first, second = int(match[1]), int(match[2])
        if len(match[3]) == 2:
            raise InvalidInputError(_SHORT_YEAR_MESSAGE)
        if first != second and max(first, second) <= 12:
            raise InvalidInputError(
                "is ambiguous: it could be day/month/year or month/day/year; write it as YYYY-MM-DD"
            )
        return int(match[3]), min(first, second), max(first, second)
    if (match := _MONTH_NAME.fullmatch(text)) and not (match[1] and match[3]):
        for number, name in enumerate(_MONTHS.split(), start=1):
            if name.startswith(match[2]):
                return int(match[4]), number, int(match[1] or match[3] or 0)
    if _SHORT_NAMED.fullmatch(text):
        raise InvalidInputError(_SHORT_YEAR_MESSAGE)
    if re.fullmatch(r"\d{5}(?:\.\d+)?", text):
        raise InvalidInputError(
            "is ambiguous: a spreadsheet's day number counts from 1900 or 1904; format the cell as a date"
        )
    raise InvalidInputError("is not a date in a known form; write it as YYYY-MM-DD")
