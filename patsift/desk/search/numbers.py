"""Patent numbers and symbols as examiners copy them, and the documents that the numbers name."""

import re
from collections.abc import Sequence

from schemas.errors import InvalidInputError
from schemas.event import MAX_ID_LENGTH
from schemas.patents.ipc import symbols_in
from schemas.patents.numbers import (
    MAJOR_OFFICES,
    application_key,
    application_office,
    invention_key,
    office_of,
)
from search.document import ONE_COPY, DocumentSummary, related_to
from search.filters import AllOf, Filter, OneOf
from search.index import Index, Query

MAX_NUMBERS = 200

_MAX_LIST_LENGTH = 20_000
_MAX_PIECES = 6
_DOCUMENTS_FOR_A_NUMBER = 20
_LABEL = re.compile(
    r"(?i)(?<![\w-])(?:patents?|pats?|publications?|pub|applications?|appl?n?|serial|ser|nos?|numbers?)"
    r"(?![a-z-])[.:]* ?"
    r"|中国|美国|(?:授权|申请)?(?:发明|实用新型)?(?:公开|公布|公告|申请|专利)+(?:\(公告\))?号?为?:?|#"
)
_UNITED_STATES = re.compile(r"(?i)\bU\. ?S\.?|\bUnited States|美国(?!\D{0,12}US)")
_SEPARATOR = re.compile(r"[;、。和及]|,(?!\d{3}(?!\d))|\s(?:and|or|OR)\s")
_BARE = re.compile(r"(?:D|RE|PP)?\d[\d,./-]*X?(?: ?[A-Z]\d?)?")
_DOCKET = re.compile(r"[A-Z][A-Z/-]*\d[\d./-]*(?:[A-Z]\d?)?")
_SYMBOL = (
    r"[A-HY] ?\d\d ?[A-Z](?: *\d{1,4} */ *\d{1,6}|\d{1,10})?(?: ?\(\d{4}(?:\.\d\d|0101)\))?(?: ?[iIN]\b)?"
)
_SYMBOLS = re.compile(rf"(?:(?:IPC|Int\. ?Cl\.?|分类号):? ?)?(?:{_SYMBOL}(?:[ ,;、。.]+|$))+", re.IGNORECASE)


def symbols_typed(text: str) -> list[str]:
    """The symbols, subclass or lower, if the query holds nothing else."""
    if len(text) > 500 or not _SYMBOLS.fullmatch(text):
        return []
    return symbols_in(re.findall(_SYMBOL, text, re.IGNORECASE))


def numbers_typed(text: str) -> list[str]:
    """The numbers, if the query holds nothing else but their labels and punctuation."""
    if len(text) > _MAX_LIST_LENGTH:
        return []
    numbers: list[str] = []
    for part in _SEPARATOR.split(_LABEL.sub(" ", _UNITED_STATES.sub("US ", text))):
        pieces = part.strip(" .:").split()
        while pieces:
            starts = (" ".join(pieces[:count]) for count in range(min(len(pieces), _MAX_PIECES), 0, -1))
            number = next(filter(_is_number, starts), None)
            if number is None:
                return []
            numbers.append(_unwrapped(number))
            del pieces[: len(number.split())]
    if len(numbers) > MAX_NUMBERS:
        raise InvalidInputError("A query can name at most 200 numbers.")
    return list(dict.fromkeys(numbers))


def _unwrapped(number: str) -> str:
    return number.strip("()[].") if number[0] in "([" else number.rstrip(".")


def _is_number(text: str) -> bool:
    text = _unwrapped(text)
    digits = sum(map(str.isdigit, text))
    if len(text) > MAX_ID_LENGTH or digits < 5:
        return False
    # Digits after a whole number begin the next one, however the office's pattern would take them.
    if re.search(r"\d{7}\S* \d{5}|\d,\d{3} \d", text):
        return False
    if office_of(text) or application_office(text):
        return True
    return digits >= 6 and bool(_BARE.fullmatch(text.upper()) or _DOCKET.fullmatch(text))


def may_be_a_word(number: str) -> bool:
    """An id that names no office looks just like the code of a compound or a part, such as LY294002."""
    return bool(_DOCKET.fullmatch(number)) and not (office_of(number) or application_office(number))


def publication_keys(number: str, office: str | None = None) -> list[str]:
    """The `invention_key`s that the number may have. What is left out, office or kind, may be any."""
    spellings = [number, *(code + number for code in _offices(number, office))]
    if number[-1].isdigit() and not re.search(r"\d ?[A-Za-z]\d$", number):
        spellings += [spelling + kind for spelling in spellings for kind in "ABCUY" if office_of(spelling)]
    return sorted(set(map(invention_key, spellings)))


def _offices(number: str, office: str | None) -> list[str]:
    if not _BARE.fullmatch(number.upper()):
        return []
    # Only the USPTO groups digits with commas.
    return ["US"] if "," in number else [*MAJOR_OFFICES, *([office] if office else [])]


def _as_application(number: str, office: str | None) -> OneOf:
    spellings = [number, *(code + number for code in _offices(number, office))]
    return related_to(f"application:{application_key(spelling)}" for spelling in spellings)


def look_up(index: Index, numbers: Sequence[str], office: str | None) -> dict[str, list[DocumentSummary]]:
    """The documents of each number. Many spellings fit both kinds of number, and a publication's wins."""

    def find(filters: dict[str, Filter]) -> dict[str, list[DocumentSummary]]:
        queries = [Query(_DOCUMENTS_FOR_A_NUMBER, AllOf([ONE_COPY, where])) for where in filters.values()]
        answers = index.search(queries) if queries else []
        return {
            number: [match.summary for match in matches]
            for number, matches in zip(filters, answers, strict=True)
        }

    found = find({number: OneOf("invention", publication_keys(number, office)) for number in numbers})
    applications = find({number: _as_application(number, office) for number in numbers if not found[number]})
    for number, summaries in applications.items():
        # The others only claim its priority.
        own = set(_as_application(number, office).values)
        found[number] = [summary for summary in summaries if own & set(summary.family_keys)] or summaries
    return found
