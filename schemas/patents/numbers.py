"""Patent numbers: one key for the many spellings of one document.

Only spellings that offices and databases really use are folded. Any other id is its own key, so that two
of an office's docket numbers never become one filing.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from schemas.patents.serials import chinese_check_digit, japanese_era, national_serial, pct_number

# Numbers of these offices are often written without a kind code. Elsewhere "IN123" may well be a docket.
MAJOR_OFFICES = ("CN", "US", "EP", "WO", "JP", "KR", "DE", "GB", "FR", "TW")
_OTHER_OFFICES = (
    "AP|AR|AT|AU|BE|BG|BR|CA|CH|CL|CO|CS|CZ|DD|DK|EA|ES|FI|GR|HK|HR|HU|IE|IL|IN|IT|LT|LU|LV|MA|MX|MY|NL|NO|"
    "NZ|OA|PH|PL|PT|RO|RS|RU|SE|SG|SI|SK|SU|TR|UA|ZA|"
    "AE|BY|CR|CU|CY|DO|DZ|EC|EE|EG|EM|GC|GE|ID|IS|JO|KZ|MC|MD|ME|PE|SA|SM|TH|TN|UY|UZ|VN|YU"
)
_PUBLICATION = re.compile(
    rf"""(?:(?P<major>{"|".join(MAJOR_OFFICES)})|(?P<other>{_OTHER_OFFICES}))[ -]?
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
_APPLICATION = re.compile(
    rf"(?P<office>{'|'.join(MAJOR_OFFICES)}|{_OTHER_OFFICES})-?(?P<serial>.+?)(?:-?(?P<kind>[AFPSU]))?"
)
_US_SERIAL = re.compile(r"\d\d/\d{3},\d{3}|6\d/\d{6}", re.ASCII)
_DERWENT_APPLICATION = re.compile(r"((?:19|20)\d\d)([A-Z]{2})-([A-Z]{2})?(\d{5,8})([PU]?)", re.ASCII)
_WITHOUT_KIND = re.compile(rf"(?:{_OTHER_OFFICES})[1-9]\d{{4,7}}", re.ASCII)
_KIND = r"(?= ?-?(?:[A-Z]\d?)?$)"
# A Japanese or Korean serial has all its zeros or none, which keeps dockets such as "JP2026-01" out.
_SERIAL = r"([1-9]\d{0,5}|\d{5,7})"
# Other spellings of a publication number, and how each is rewritten. They apply in turn.
_RESPELLINGS: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"[‐-―−]", "-"),
    (r" ?\(([A-Z]\d?)\)$", r" \1"),
    (r"^U\.? ?S\.? ?(?:PAT(?:ENT|\.)? ?)?(?:NO\.? ?)?", "US"),
    (r"^特[開表](.+?)号?$", r"JP\1A"),
    (r"^特許第?(\d+)号?$", r"JP\1B"),
    (r"^JP ?(?:平|HEI)[ .]*", "JPH"),
    (r"^JP ?(?:昭|SHO)[ .]*", "JPS"),
    (r"^([A-Z]{2})[ -]?([ABCTUY]\d?)?[ -]*-[ ]*(?=[HSD]?[ ]?\d)(.*\d)$", r"\1\3 \2"),  # US-B1- 6 382 450
    (r"^WO[ /-]*(\d\d|\d{4}) ?[ /-] ?(\d{5,6})", r"WO\1/\2"),
    (r"^WO/", "WO"),
    (rf"^JP[ -]?((?:19|20)\d\d)[ /-]{_SERIAL}{_KIND}", lambda m: f"JP{m[1]}{int(m[2]):06}"),
    (
        rf"^JP[ -]?([HS])? ?([0-6]?\d)[/-]{_SERIAL}{_KIND}",
        lambda m: f"JP{m[1] or japanese_era(m[2])}{m[2]:0>2}{int(m[3])}",
    ),
    (
        rf"^KR[ -]?(?:([12]0)[ -])?((?:19|20)\d\d)-{_SERIAL}{_KIND}",
        lambda m: f"KR{m[1] or ''}{m[2]}{m[3]:0>7}",
    ),
    (r"^KR[ -]?([123]0)-(\d{7})(?:-00-?00)?", r"KR\1\2"),
    (r"^DE ?(\d\d\d?) (\d\d) (\d{3})", r"DE\1\2\3"),
]
# Offices pad serial numbers to seven digits or more. Shorter padded numbers are private docket ids.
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
    if office == "JP":
        number = _japanese_serial(number, kind)
    elif office == "KR":
        number, kind = _korean_serial(number, kind)
    elif office == "WO" and len(number) == 8:
        number = f"20{number}"
    return office + number + _separate_series(office, number, kind[:1])


def application_key(number: str, *, id: str = "") -> str:
    """One key for the spellings of an application number. A bare number takes the office of `id`."""
    spelling = _fold(number)
    if application := _application(spelling):
        return application
    if not spelling[:1].isdigit():
        return number.strip()
    office = office_of(id) or application_office(id) or ""
    if office and _US_SERIAL.fullmatch(spelling):
        office = "US"  # No other office writes this, and every office's filings claim such priorities.
    if not office:
        return ("." in spelling and _chinese_application(f"CN{spelling}")) or number.strip()
    return _application(office + spelling) or office + number.strip()


def application_office(number: str) -> str | None:
    """The office that an application number itself names: "WO" for the PCT, and None for a bare number."""
    application = _application(_fold(number))
    if application is None:
        return None
    return "WO" if application.startswith("PCT/") else application[:2]


def family_key(number: str) -> str:
    """The key in `Event.family_keys` by which a citation of this number finds its document."""
    if is_publication_number(number) or _WITHOUT_KIND.fullmatch(number):
        return f"invention:{invention_key(number)}"
    return f"application:{application_key(number)}"


def office_of(id: str) -> str | None:
    """The two-letter office code, if the id has a known form."""
    if publication := _publication(id):
        return publication.office
    return "CN" if _chinese_application(_fold(id)) else None


def is_publication_number(id: str) -> bool:
    """False for application numbers and docket ids."""
    publication = _publication(id)
    if publication is None:
        return False
    # DOCDB's PCT numbers and its newer US application numbers only look like publications.
    return publication.kind != "W" and not (publication.office == "US" and len(publication.number) == 12)


def _fold(id: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", id).upper().split())


def _chinese_application(spelling: str) -> str | None:
    match = _CHINESE_APPLICATION.fullmatch(spelling)
    if match is None:
        return None
    digits = (match[1] or match[3]).replace(" ", "")
    # A check digit that was sent is kept even if wrong: refusing or correcting it could lose a filing.
    return f"CN{digits}.{match[2] or match[4] or chinese_check_digit(digits)}"


@lru_cache(maxsize=4096)
def _application(spelling: str) -> str | None:
    spelling = re.sub("[ ,]", "", spelling)
    spelling = re.sub("^特願(.+?)号?$", r"JP\1", spelling).replace("JP平", "JPH").replace("JP昭", "JPS")
    if spelling.startswith("ZL"):
        spelling = f"CN{spelling[2:]}"
    elif derwent := _DERWENT_APPLICATION.fullmatch(spelling):
        year, office, receiver, serial, kind = derwent.groups("")
        spelling = f"{office}{year}{receiver}{serial:0>7}{kind}"
    if international := pct_number(spelling):
        return international
    match = _APPLICATION.fullmatch(spelling)
    if match is None or match["office"] == "WO":
        return None
    national = national_serial(match["office"], match["serial"], match["kind"] or "")
    return match["office"] + national if national else None


@lru_cache(maxsize=4096)
def _publication(id: str) -> _Publication | None:
    spelling = _fold(id)
    if not _PUBLICATION.fullmatch(spelling):
        for pattern, replacement in _RESPELLINGS:
            spelling = re.sub(pattern, replacement, spelling, flags=re.ASCII).strip()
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


def _japanese_serial(number: str, kind: str) -> str:
    """An era or Western year and a six-digit serial. A grant since 1996 has no year, and stays as it is."""
    if match := re.fullmatch(r"([HS]\d\d|(?:19|20)\d\d(?=\d{5}))(\d{1,6})", number):
        return f"{match[1]}{match[2]:0>6}"
    # Derwent leaves the era out, and the USPTO's search system writes it as 3 or 4.
    match = re.fullmatch(r"(?:[34](?=\d{8}))?([0-6]?\d)(\d{6})", number)
    if match and (len(number) > 7 or kind.startswith("A")):
        return f"{japanese_era(match[1])}{match[1]:0>2}{match[2]}"
    return number


def _korean_serial(number: str, kind: str) -> tuple[str, str]:
    """Without the 10 of a patent or the 20 of a utility model, which databases often leave out."""
    if re.fullmatch(r"[89]\d0\d{6}", number):
        return f"19{number}", kind
    if match := re.fullmatch(r"([12]0)(\d{7}|\d{11})", number):
        return match[2].lstrip("0"), "U" if match[1] == "20" else kind
    return number, kind


def _separate_series(office: str, number: str, kind: str) -> str:
    """The kind letter, where that kind is numbered by itself and equal digits are a coincidence."""
    if office == "CN":
        # Until 2007 a Chinese grant got a new number: CN1234567A and CN1234567C are unrelated.
        return kind if len(number) == 7 and kind in ("B", "C") else ""
    if office == "JP":
        return "" if kind in (("A", "T") if len(number) > 7 else ("B",)) else kind
    return "U" if kind in ("U", "Y") and office != "US" else ""
