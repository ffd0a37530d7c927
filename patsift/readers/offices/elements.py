"""Text, numbers and dates from XML elements, as every office's reader needs them."""

import html
import re
from collections.abc import Iterable, Iterator
from datetime import date
from typing import Any

from lxml import etree
from lxml.etree import _Element as Element

from schemas.errors import InvalidInputError
from schemas.patents.claims import claim_number
from schemas.patents.dates import parse_date
from schemas.patents.numbers import application_key, application_office, document_key, is_publication_number

_BLOCKS = frozenset(["p", "br", "li", "row", "entry", "heading", "claim-text", "Paragraphs", "ClaimText"])
_ESCAPED_TAG = re.compile(r"</?[a-z]+(?:\s[^<>]*)?/?>")

SYMBOL_PARTS = "section class subclass main-group subgroup"


def in_language(versions: list[Element], languages: Iterable[str]) -> Element | None:
    preferred = [version for language in languages for version in versions if version.get("lang") == language]
    return next(iter(preferred + versions), None)


def st36_number(document: Element | None) -> str | None:
    return full_number(
        text_at(document, "country"), text_at(document, "doc-number"), text_at(document, "kind")
    )


def full_number(office: str, serial: str, kind: str = "") -> str | None:
    """A number with its office. A serial may already hold the office or the kind code."""
    serial = serial.replace(" ", "")
    if not serial:
        return None
    bare = serial if serial.startswith("PCT") else office + serial.removeprefix(office)
    if is_publication_number(bare) and not is_publication_number(bare + kind):
        return bare
    # The USPTO pads its numbers with zeros in XML alone.
    return document_key(bare + kind) if kind and office == "US" else bare + kind


def priority_number(office: str, serial: str, filed: str = "") -> str | None:
    """A claimed application's number. `filed` is its date, which tells a US serial's missing series."""
    serial = serial.replace(" ", "")
    if office == "WO" and application_office(f"PCT/{serial}"):
        serial = f"PCT/{serial}"
    elif office == "US" and re.fullmatch(r"\d{1,6}P?", serial) and "1948" <= filed[:4] <= "2010":
        serial = serial.removesuffix("P") + filed[2:4] + ("P" if "P" in serial else "A")
    elif office == "JP" and serial.isdigit():
        serial += "A"
    claimed = full_number(office, serial)
    return claimed and application_key(claimed)


def priority_numbers(claimed: Iterable[str | None], own: str | None) -> list[str]:
    """Without the application's own number, which some sources list too."""
    own_key = application_key(own or "")
    return [one for one in claimed if one and application_key(one) != own_key]


def first_publication(publications: Iterable[tuple[str | None, str]], own_date: str) -> dict[str, Any]:
    """The event's fields for the earliest of these numbers and dates, unless the document itself is first."""
    own = _date("publication_date", own_date, latest=True) or date.max
    dated = [(_date("first_publication_date", day, latest=True), name) for name, day in publications]
    # A publication without a date still names the same invention.
    earlier = [(day, name) for day, name in dated if (day < own if day else name)]
    day, name = min(earlier, key=lambda one: one[0] or date.max, default=(None, None))
    return {"first_publication_date": day, "first_publication_number": name}


def earliest_priority(dates: Iterable[str]) -> date | None:
    return min(filter(None, (_date("priority_date", day) for day in dates)), default=None)


def _date(field: str, day: str, *, latest: bool = False) -> date | None:
    try:
        return parse_date(day, latest=latest)
    except InvalidInputError as error:
        raise InvalidInputError(f"{field} {error}") from None


def drop_namespaces(patent: Element) -> None:
    for element in patent.iter(etree.Element):
        element.tag = etree.QName(element).localname


def symbols_at(parent: Element, path: str, parts: str) -> list[str]:
    return [
        "{}{}{}{}/{}".format(*(text_at(symbol, part) for part in parts.split()))
        + f";{text_at(symbol, 'Text')}"
        for symbol in parent.iterfind(path)
    ]


def numbered_claims(claims: Iterable[Element]) -> list[str]:
    """The EPO keeps a claim's number in an attribute, and the others in its text."""
    texts = [(claim.get("num", "").lstrip("0"), content(claim)) for claim in claims]
    return [
        f"{number}. {text}" if number.isdigit() and text and claim_number(text) is None else text
        for number, text in texts
    ]


def text_at(parent: Element | None, path: str) -> str:
    return "" if parent is None else content(parent.find(path))


def texts_at(parent: Element, path: str) -> list[str]:
    return list(filter(None, map(content, parent.iterfind(path))))


def content(element: Element | None) -> str:
    return "" if element is None else " ".join("".join(_fragments(element)).split())


def _fragments(element: Element) -> Iterator[str]:
    """All text inside, with a space at each block's edges and none around inline markup such as <sub>."""
    edge = " " if element.tag in _BLOCKS else ""
    text = element.text or ""
    # CNIPA escapes a formula's MathML, so its tags arrive as text.
    yield edge + (html.unescape(_ESCAPED_TAG.sub("", text)) if element.tag == "MathText" else text)
    for child in element:
        yield from _fragments(child)
        yield child.tail or ""
    yield edge
