"""Patent numbers: one key for the many spellings of one document.

Only spellings that offices and databases really use are folded. Any other id is its own key, so that two
of an office's docket numbers never become one filing.
"""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

# Numbers of these offices are often written without a kind code. Elsewhere "IN123" may well be a docket.
_MAJOR_OFFICES = "CN|US|EP|WO|JP|KR|DE|GB|FR|TW"
_OTHER_OFFICES = (
    "AP|AR|AT|AU|BE|BG|BR|CA|CH|CL|CO|CS|CZ|DD|DK|EA|ES|FI|GR|HK|HR|HU|IE|IL|IN|IT|LT|LU|LV|MA|MX|MY|NL|NO|"
    "NZ|OA|PH|PL|PT|RO|RS|RU|SE|SG|SI|SK|SU|TR|UA|ZA"
)
_PUBLICATION = re.compile(
    rf"""(?:(?P<major>{_MAJOR_OFFICES})|(?P<other>{_OTHER_OFFICES}))[ -]?
    (?P<series>RE?|PP|WO|[DHSTIM])?[ ]?
    (?P<serial>\d+
        | \d{{1,3}}(?:[ ,]\d{{3}})+
        | (?:[12]0[ -])?(?:19|20)\d\d[ /-](?:\d{{6,7}}|\d{{3}}[ ]\d{{3}})
        | (?<=WO)\d\d(?:\d\d)?/\d{{5,6}} | (?<=WO[ ])\d\d(?:\d\d)?/\d{{5,6}})
    (?:[ -]?(?P<kind>[A-Z]\d?))?""",
    re.VERBOSE | re.ASCII,
)
_CHINESE_APPLICATION = re.compile(
    r"(?:CN|ZL) ?(?:(\d{4} ?\d ?\d{7})(?:\.?([\dX]))?|(\d\d ?\d ?\d{5})\.([\dX]))(?: ?[AUS])?", re.ASCII
)
_US_APPLICATION = re.compile(r"US ?(?:(?:19|20)\d\d)?(\d\d)/?(\d{3}),?(\d{3})(?: ?[AF])?", re.ASCII)
_EP_APPLICATION = re.compile(r"EP ?(\d{8})(?:\.\d)?(?: ?A)?", re.ASCII)
_CHECK_WEIGHTS = (2, 3, 4, 5, 6, 7, 8, 9, 2, 3, 4, 5)
# Offices pad serial numbers to seven digits or more. A shorter run of zeros is somebody's own scheme.
_PADDED_LENGTH = 7


class _Publication(NamedTuple):
    office: str
    number: str
    kind: str


@lru_cache(maxsize=4096)
def document_key(id: str) -> str:
    """The same for every spelling of one document's number. An id of unknown form is its own key."""
    if application := _chinese_application(_fold(id)):
        return application
    publication = _publication(id)
    return "".join(publication) if publication else id.strip()


@lru_cache(maxsize=4096)
def invention_key(id: str) -> str:
    """The same for an application's publication and its grant, where they share a number."""
    publication = _publication(id)
    if publication is None:
        return document_key(id)
    office, number, kind = publication
    return office + number + _separate_series(office, number, kind[:1])


def application_key(number: str, *, id: str = "") -> str:
    """One key for the spellings of an application number. A bare number takes the office of `id`."""
    spelling = _fold(number)
    office = ""
    if spelling[:1].isdigit():
        office = office_of(id) or ""
        spelling = (office or ("CN" if "." in spelling else "")) + spelling
    if chinese := _chinese_application(spelling):
        return chinese
    if american := _US_APPLICATION.fullmatch(spelling):
        return "US{}/{}{}".format(*american.groups())
    if european := _EP_APPLICATION.fullmatch(spelling):
        return f"EP{european[1]}"
    return office + number.strip()


def kin_key(number: str) -> str:
    """The key of kinship that the document with this number carries, as a citation would name it."""
    if is_publication_number(number):
        return f"invention:{invention_key(number)}"
    return f"application:{application_key(number)}"


def office_of(id: str) -> str | None:
    """The two-letter office code, if the id has a known form."""
    if publication := _publication(id):
        return publication.office
    return "CN" if _chinese_application(_fold(id)) else None


def is_publication_number(id: str) -> bool:
    """False for application numbers and docket ids."""
    return _publication(id) is not None


def _fold(id: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", id).upper().split())


def _chinese_application(spelling: str) -> str | None:
    match = _CHINESE_APPLICATION.fullmatch(spelling)
    if match is None:
        return None
    digits = (match[1] or match[3]).replace(" ", "")
    # A check digit that was sent is kept even if wrong: refusing or mending it could lose a filing.
    check = match[2] or match[4]
    if not check:
        total = sum(int(digit) * weight for digit, weight in zip(digits, _CHECK_WEIGHTS, strict=True))
        check = "0123456789X"[total % 11]
    return f"CN{digits}.{check}"


@lru_cache(maxsize=4096)
def _publication(id: str) -> _Publication | None:
    spelling = _fold(id)
    match = _PUBLICATION.fullmatch(spelling)
    if match is None or (match["other"] and not match["kind"]) or _chinese_application(spelling):
        return None
    office, series, kind = match["major"] or match["other"], match["series"] or "", match["kind"] or ""
    digits = re.sub(r"\D", "", match["serial"])
    if office == "WO" and not series:
        digits = _international_serial(digits)
    elif office == "US" and len(digits) == 10 and digits.startswith("20"):
        digits = f"{digits[:4]}0{digits[4:]}"  # Espacenet drops one zero after the year.
    elif len(digits) >= _PADDED_LENGTH and (office == "US" or not series):
        digits = digits.lstrip("0") or digits
    if office == "US" and not series and kind.startswith("S"):
        series = "D"
    elif office == "US" and series == "R":
        series = "RE"
    return _Publication(office, series + digits, kind)


def _international_serial(digits: str) -> str:
    """A four-digit year and a six-digit serial. WIPO has used shorter forms of both."""
    if len(digits) in (7, 8) and (digits[:2] >= "78" or digits[:2] <= "03"):
        digits = ("19" if digits[:2] >= "78" else "20") + digits
    return f"{digits[:4]}0{digits[4:]}" if len(digits) == 9 else digits


def _separate_series(office: str, number: str, kind: str) -> str:
    """The kind letter, where that kind is numbered by itself and equal digits are a coincidence."""
    if office == "CN":
        # Until 2007 a Chinese grant got a new number: CN1234567A and CN1234567C are unrelated.
        return kind if len(number) == 7 and kind in ("B", "C") else ""
    if office == "JP":
        return "" if kind == ("A" if len(number) > 7 else "B") else kind
    return "U" if kind in ("U", "Y") and office != "US" else ""
