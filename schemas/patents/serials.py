"""How each office numbers its applications, and how DOCDB and EPODOC rewrite those numbers.

DOCDB (Lens, Google) adds a kind letter, and once put a two-digit year after the serial. EPODOC (Espacenet)
writes a four-digit year and a seven-digit serial.
"""

import re
from collections.abc import Callable

_YEAR = r"(?:19|20)\d\d"
_PCT = (
    rf"PCT[/-]?(?P<office>[A-Z]{{2}})[/-]?(?P<year>{_YEAR}|\d\d)[/-]?(?P<serial>\d{{5,7}})W?",
    rf"(?P<office>[A-Z]{{2}})-?(?P<year>{_YEAR}|\d\d)/?(?P<serial>\d{{5,7}})-?W",
    rf"WO-?(?P<year>{_YEAR}|\d\d)(?P<office>[A-Z]{{2}})(?P<serial>\d{{5,7}})[AW]?",
)
_CHECK_WEIGHTS = (2, 3, 4, 5, 6, 7, 8, 9, 2, 3, 4, 5)
# The year in which each US series began. In that year, high serials still belong to the series before.
_US_SERIES = {1948: 3, 1960: 4, 1970: 5, 1979: 6, 1987: 7, 1993: 8, 1997: 9, 2001: 10, 2004: 11, 2007: 12}
_US_PROVISIONAL_SERIES = {1995: 60, 2007: 61}
_HIGH_SERIAL = 400_000
_JAPANESE_ERAS = {"S": 1925, "H": 1988}


def pct_number(spelling: str) -> str | None:
    """The form PCT/CN2018/113500, from any spelling in upper case without spaces."""
    for pattern in _PCT:
        if match := _match(pattern, spelling):
            return f"PCT/{match['office']}{_full_year(match['year'])}/{int(match['serial']):06}"
    return None


def national_serial(office: str, serial: str, kind: str) -> str | None:
    """One spelling of what follows the office's code. None if the office has no such numbers."""
    return _READERS.get(office, _any_office)(serial, kind)


def chinese_check_digit(digits: str) -> str:
    total = sum(int(digit) * weight for digit, weight in zip(digits, _CHECK_WEIGHTS, strict=False))
    return "0123456789X"[total % 11]


def japanese_era(year: str) -> str:
    """The era of a year written without one. Numbers have had Western years since Heisei 12."""
    return "H" if int(year) <= 12 else "S"


def _american(serial: str, kind: str) -> str | None:
    docdb = _match(r"(\d{1,6})(0\d|10|4[89]|[5-9]\d)", serial)
    if kind and docdb:
        return _with_us_series(_full_year(docdb[2]), int(docdb[1]), kind)
    if epodoc := _match(rf"({_YEAR})0(\d{{6}})", serial):
        return _with_us_series(int(epodoc[1]), int(epodoc[2]), kind)
    match = _match(rf"(?:{_YEAR})?(\d\d|\d(?=/))[/-]?(\d{{6}})", serial)
    return f"{match[1]:0>2}/{match[2]}" if match else None


def _with_us_series(year: int, serial: int, kind: str) -> str | None:
    starts = {"P": _US_PROVISIONAL_SERIES, "F": {1992: 29}}.get(kind, _US_SERIES)
    latest_start = year - 1 if serial >= _HIGH_SERIAL else year
    begun = [series for start, series in starts.items() if start <= latest_start]
    return f"{begun[-1]:02}/{serial:06}" if begun else None


def _chinese(serial: str, kind: str) -> str | None:
    # Google puts the kind letter first. A check digit that was sent is kept, as in a document's key.
    if match := _match(r"[ABU]?(\d{12}|\d{8})(?:\.?([\dX]))?", serial):
        return f"{match[1]}.{match[2] or chinese_check_digit(match[1])}"
    if epodoc := _match(rf"({_YEAR})([12389])(\d{{5,6}})", serial):
        year, right, count = epodoc[1], epodoc[2], int(epodoc[3])
        return _chinese(f"{year[2:]}{right}{count:05}" if year < "2003" else f"{year}{right}{count:07}", kind)
    return None


def _european(serial: str, kind: str) -> str | None:
    match = _match(r"(\d\d)(\d{6})(?:\.\d)?", serial) or _match(r"(?:19|20)(\d\d)0?(\d{6})", serial)
    return match[1] + match[2] if match else None


def _japanese(serial: str, kind: str) -> str | None:
    if match := _match(rf"P?({_YEAR})(?:[/-]([1-9]\d{{0,5}}|\d{{5,6}})|0?(\d{{6}}))", serial):
        year, count = int(match[1]), match[2] or match[3]
    elif match := _match(r"([HS])?(\d\d?)-(\d{1,6})", serial) or _match(r"([HS])(\d\d)(\d{1,6})", serial):
        year, count = _JAPANESE_ERAS[match[1] or japanese_era(match[2])] + int(match[2]), match[3]
    elif (kind or "/" in serial) and (match := _match(r"(\d{1,6})(?:/19|/)?([5-9]\d)", serial)):
        year, count = _full_year(match[2]), match[1]
    else:
        return None
    return f"{year}-{int(count):06}" + ("U" if kind == "U" else "")


def _korean(serial: str, kind: str) -> str | None:
    match = _match(rf"(?:([123]0)-?|P)?({_YEAR})(?:-(\d{{4,7}})|(\d{{7}}))", serial)
    if match is None:
        return None
    return f"{match[1] or ('20' if kind == 'U' else '10')}-{match[2]}-{int(match[3] or match[4]):07}"


def _german(serial: str, kind: str) -> str | None:
    if match := _match(r"P?([1-6][01]20\d{8}|\d{7,8})(?:\.\d)?", serial):
        return match[1]
    if epodoc := _match(r"(?!200[0-3])(20\d\d)([1-6][01])(\d{5,6})", serial):
        return epodoc[2] + epodoc[1] + epodoc[3].zfill(6)
    if epodoc := _match(r"(?:199[5-9]|200[0-3])[12]0\d{5}", serial):
        return serial[4] + serial[2:4] + serial[6:]
    return serial[4:] if _match(r"19\d{9}", serial) else None


def _british_or_french(serial: str, kind: str) -> str | None:
    national = _match(r"(?:GB)?(\d\d)/?(\d{5})(?:\.\d)?", serial)
    match = national or _match(r"(?:19|20)(\d\d)(?:00)?(\d{5})", serial)
    return match[1] + match[2] if match else None


def _taiwanese(serial: str, kind: str) -> str | None:
    if epodoc := _match(rf"({_YEAR})0(\d{{6}})", serial):
        return f"{int(epodoc[1]) - 1911:03}{epodoc[2]}"
    return serial.zfill(9) if _match(r"\d{8,9}", serial) else None


def _any_office(serial: str, kind: str) -> str | None:
    # Inner punctuation stays, since "1-23" and "12-3" may be two dockets.
    match = _match(r"([A-Z]{0,3}\d[\dA-Z/-]{3,}?\d)(?:\.\d|(?<=\d{7})-\d)?", serial)
    return match[1] + ("U" if kind == "U" else "") if match else None


def _full_year(year: str) -> int:
    return int(year) if len(year) == 4 else int(year) + (1900 if year >= "48" else 2000)


def _match(pattern: str, text: str) -> re.Match[str] | None:
    return re.fullmatch(pattern, text, re.ASCII)


_READERS: dict[str, Callable[[str, str], str | None]] = {
    "US": _american,
    "CN": _chinese,
    "EP": _european,
    "JP": _japanese,
    "KR": _korean,
    "DE": _german,
    "GB": _british_or_french,
    "FR": _british_or_french,
    "TW": _taiwanese,
}
