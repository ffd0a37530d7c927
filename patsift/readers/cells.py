"""What databases and spreadsheets write in one cell: placeholders, lists, and numbers beside their dates."""

import ast
import html
import re
import warnings
from itertools import chain, pairwise
from typing import Any

from schemas.event import MAX_ID_LENGTH
from schemas.text.normalise import normalise

SEPARATOR = re.compile(r"[;；|\r\n]")

_EMPTY = re.compile(
    r"[-–—－/]{0,3}|#?n/a|n\.a\.|na|null|nan|none|\\N|\[\]|#(?:value!|ref!|name\?)|暂?无(?:摘要|数据)?|無"
    r"|[(\[]?(?:no (?:abstract|title|claims|description)(?: (?:is )?(?:available|found))?"
    r"|(?:(?:abstract|title|claims|description) )?(?:not |none |un)available(?: for \w+)?)\.?[)\]]?",
    re.IGNORECASE,
)
_FORMULA = re.compile(r'=(?:HYPERLINK\("[^"]*"[,;] ?"(.*)"\)|"(.*)")', re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w{1,31};")
# Known tags with well-formed attributes only: "a<b and c>d" is mathematics.
_TAG = re.compile(
    r"</?(?:(?P<block>p|br|div|li|abstract|description|heading|claims?|claim-text)|[abiu]|su[bp]|em|strong|span|font|mark|claim-ref)"
    r"""(?:\s+[\w:-]+=(?:"[^"<>]*"|'[^'<>]*'|[^\s"'<>]+))*\s*/?>""",
    re.IGNORECASE,
)
# A comma separates entries, except in "3,141,592" and "March 5, 2014".
_COMMA = r"[，、]|(?<![a-z.] \d)(?<![a-z.] \d\d),(?!\d{3}(?!\d))"
_NEXT_NUMBER = r"(?:(?<=[\d)])|(?<=\d[A-Z])|(?<=\d [A-Z]))\s+(?=[A-Z]{2,4}[ /-]?\d\d)"
_NUMBER_SEPARATOR = re.compile(f"{SEPARATOR.pattern}|{_COMMA}|{_NEXT_NUMBER}")
_ENTRY_SEPARATOR = re.compile(rf"{SEPARATOR.pattern}|{_COMMA}|[\[\]]|(?<=[\dA-Z] \d{{8}}) (?=[A-Z]{{2}}.?\d)")
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DATE = re.compile(
    r"(?<![\w./-])(?:(?:1[89]|20)\d\d([-./])\d\d?\1\d\d?|\d\d?([-./])\d\d?\2(?:1[89]|20)\d\d"
    rf"|\d{{4}}年\d\d?月\d\d?日|\d\d?[ -]{_MONTH}[ -]\d{{4}}|{_MONTH}\.? \d\d?, \d{{4}})(?![\w./-])"
)
_DIGITS_DATE = r"(?:1[89]|20)\d\d(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])"
_DATE_LAST = re.compile(rf"(?<=[ (]){_DIGITS_DATE}(?=\)?(?: [A-Z]{{2}})?$)")
_DATE_FIRST = re.compile(rf"^{_DIGITS_DATE}(?= )")
_SERIAL = re.compile(r"\d{3}")
_MAX_ENTRY_LENGTH = 200
_OFFICE_NAMES = {
    "CN": "中国, china, cnipa",
    "US": "美国, usa, united states, united states of america, uspto",
    "EP": "欧洲, 欧洲专利局, 欧专局, epo, european patent office",
    "WO": "世界知识产权组织, wipo, pct",
    "JP": "日本, japan",
    "KR": "韩国, korea, south korea, republic of korea",
    "DE": "德国, germany",
    "GB": "英国, uk, united kingdom",
    "FR": "法国, france",
    "TW": "台湾, 中国台湾, taiwan",
}
_OFFICES = {name: code for code, names in _OFFICE_NAMES.items() for name in names.split(", ")}


def cell_value(cell: object) -> object:
    """None for an empty cell or a placeholder such as "N/A"."""
    if not isinstance(cell, str):
        return cell
    text = cell.replace("\0", " ").strip()
    if formula := _FORMULA.fullmatch(text):
        text = formula[1] or formula[2] or ""
    return None if _EMPTY.fullmatch(text) else text


def office_code(cell: object) -> str:
    """The two letters for an office's code or name, or else nothing."""
    name = normalise(str(cell)[:_MAX_ENTRY_LENGTH]).lower()
    return _OFFICES.get(name) or (name.upper() if re.fullmatch("[a-z]{2}", name) else "")


def without_markup(text: str, line_break: str) -> str:
    # Twice, since some exports escape what was escaped already.
    for _ in range(2):
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    return _TAG.sub(lambda tag: line_break if tag["block"] else "", text)


def as_list(cell: str) -> str | list[Any]:
    """Data-frame libraries save a list as "['a', 'b']"."""
    if cell.startswith(("['", '["', "[{")) and cell.endswith("]"):
        with warnings.catch_warnings(action="ignore"):
            try:
                return list(ast.literal_eval(cell))
            except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                return cell
    return cell


def numbers_in(text: str) -> list[str]:
    """The patent numbers of a list, without the dates and remarks among them."""
    entries = (split_date(entry)[0] for entry in _NUMBER_SEPARATOR.split(text))
    return [entry for entry in entries if re.fullmatch(r"(?!\d{1,3}$)(?=\D*\d)[ -~]{1,100}", entry)]


def dates_in(text: str) -> list[str]:
    """The dates of a cell that may hold several."""
    if len(found := [match[0] for match in _DATE.finditer(text)]) > 1:
        return found
    return [part.strip() for part in SEPARATOR.split(text) if cell_value(part) is not None]


def applications_in(text: str) -> list[tuple[str, str]]:
    """The number and date of each entry, as in "2011.05.31 JP 2011-121234; [60/314,159 14.08.2000 US]"."""
    found = []
    for entry in chain.from_iterable(map(_cut_at_dates, _ENTRY_SEPARATOR.split(text))):
        number, day = split_date(entry)
        if parts := re.fullmatch(r"(.+) \(?([A-Z]{2})\)?", number):
            # The two letters name the office, or else the language of a PCT publication.
            number = parts[1] if parts[1].startswith((parts[2], "PCT", "WO")) else parts[2] + parts[1]
        name, _, serial = number.partition(" ")
        if name.isalpha() and serial and (office := office_code(name)) and name != "PCT":
            number = f"{office} {serial}"
        found.append((number if _SERIAL.search(number) and len(number) <= MAX_ID_LENGTH else "", day))
    return [entry for entry in found if any(entry)]


def _cut_at_dates(text: str) -> list[str]:
    """Entries with only spaces between them. Each starts with its date, or ends with it and its office."""
    text = text.strip()
    dates = list(_DATE.finditer(text))
    if len(dates) < 2:
        return [text]
    if dates[0].start() == 0:
        cuts = [match.start() for match in dates[1:]]
    else:
        office = len(" US") if re.fullmatch(" [A-Z]{2}", text[dates[-1].end() :]) else 0
        cuts = [match.end() + office for match in dates[:-1]]
    return [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]


def split_date(entry: str) -> tuple[str, str]:
    """An entry without its date, and the date. Eight digits are a date only beside another number."""
    entry = " ".join(entry.split())[:_MAX_ENTRY_LENGTH]
    for pattern in (_DATE, _DATE_LAST, _DATE_FIRST):
        if match := pattern.search(entry):
            rest = f"{entry[: match.start()].rstrip('( ')} {entry[match.end() :].lstrip(') ')}".strip()
            if pattern is _DATE or _SERIAL.search(rest):
                return rest, match[0]
    return entry, ""
