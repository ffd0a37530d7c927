"""Where CNIPA, the USPTO and the EPO keep each field in their XML."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from typing import Any

from lxml import etree
from lxml.etree import _Element as Element

from schemas.claims import claim_number
from schemas.dates import parse_date
from schemas.errors import InvalidInputError
from schemas.numbers import document_key

_BLOCKS = frozenset(["p", "br", "li", "row", "entry", "heading", "claim-text", "Paragraphs", "ClaimText"])
_EPO_CITATION = re.compile(r"([A-Z]{2})-([A-Z]\d?)?-(.+)")


def _cnipa(patent: Element) -> dict[str, Any]:
    for element in patent.iter(etree.Element):
        element.tag = etree.QName(element).localname
    front = "BibliographicData/"
    publication = _as_published(patent, front + "PublicationReference")
    application = _as_published(patent, front + "ApplicationReference")
    cited = patent.iterfind(front + "ReferencesCited/Citation/ApplicationCitation")
    application_number = _cnipa_number(application, with_kind=False)
    return {
        "id": _cnipa_number(publication) or application_number,
        "application_number": application_number,
        "filing_date": _text(application, "Date"),
        "priority_date": _earliest(_texts(patent, front + "PriorityDetails//Date")),
        "publication_date": _text(publication, "Date"),
        "title": _text(patent, front + "InventionTitle"),
        "abstract": _text(patent, "Abstract") or _text(patent, "DesignBriefExplanation"),
        "claims": _claims(patent.iterfind("Claims[1]/Claim")),
        "ipc": [
            *_symbols(patent, front + "/ClassificationIPCR", "Section MainClass Subclass MainGroup Subgroup"),
            *_texts(patent, front + "ClassificationIPC/MainClassification"),
            *_texts(patent, front + "ClassificationIPC/FurtherClassification"),
        ],
        "applicants": _texts(patent, front + "/Applicant/AddressBook/Name")
        or _texts(patent, front + "/Applicant/AddressBook/OrganizationName"),
        "cited": [_cnipa_number(_as_published(citation, "PublicationReference")) for citation in cited],
    }


def _as_published(parent: Element, reference: str) -> Element | None:
    """CNIPA gives each number twice. Its "standard" form is for its own databases."""
    original = parent.find(reference + "[@dataFormat='original']/DocumentID")
    return original if original is not None else parent.find(reference + "/DocumentID")


def _cnipa_number(document: Element | None, *, with_kind: bool = True) -> str | None:
    kind = _text(document, "Kind") if with_kind else ""
    return _number(_text(document, "WIPOST3Code") or "CN", _text(document, "DocNumber"), kind)


def _uspto(patent: Element) -> dict[str, Any]:
    front = next(
        patent.iterchildren("us-bibliographic-data-grant", "us-bibliographic-data-application"), None
    )
    if front is None:
        raise InvalidInputError("the patent has no bibliographic data")
    publication = front.find("publication-reference/document-id")
    application = front.find("application-reference/document-id")
    # A continuation in part adds matter, so its parent's date may not hold for the claims.
    priorities = [
        *_texts(front, "priority-claims/priority-claim/date"),
        *_texts(front, "us-related-documents/us-provisional-application/document-id/date"),
        *_texts(front, "us-related-documents/continuation/relation/parent-doc/document-id/date"),
        *_texts(front, "us-related-documents/division/relation/parent-doc/document-id/date"),
    ]
    parts = "section class subclass main-group subgroup"
    people = [*front.iterfind(".//us-applicant/addressbook"), *front.iterfind(".//applicant/addressbook")]
    return {
        "id": _st36_number(publication),
        "application_number": _number("US", _text(application, "doc-number")),
        "filing_date": _text(application, "date"),
        "priority_date": _earliest(priorities),
        "publication_date": _text(publication, "date"),
        "title": _text(front, "invention-title"),
        "abstract": _text(patent, "abstract"),
        "claims": _claims(patent.iterfind("claims/claim")),
        "ipc": [
            *_symbols(front, "classifications-ipcr/classification-ipcr", parts),
            *_texts(front, "classification-ipc/main-classification"),
            *_texts(front, "classification-ipc/further-classification"),
        ],
        "cpc": _symbols(front, "classifications-cpc/*/classification-cpc", parts),
        # Until 2012 the inventors had to be the applicants, and their company was the assignee.
        "applicants": _texts(front, ".//us-applicant/addressbook/orgname")
        or _texts(front, "assignees/assignee//orgname")
        or [
            _text(one, "orgname") or f"{_text(one, 'first-name')} {_text(one, 'last-name')}" for one in people
        ],
        "cited": [_st36_number(cited) for cited in front.iterfind(".//patcit/document-id")],
    }


def _epo(patent: Element) -> dict[str, Any]:
    languages = ("en", patent.get("lang", ""))
    titles = dict(
        zip(_texts(patent, "SDOBI//B541"), map(_content, patent.iterfind("SDOBI//B542")), strict=False)
    )
    claims = _in_language(patent.findall("claims"), languages)
    # What the description cites is the applicant's own background, often its own priority application.
    reported = patent.iterfind("search-report-data//patcit/document-id")
    return {
        "id": _number("EP", patent.get("doc-number", ""), patent.get("kind", "")),
        "application_number": _number("EP", _text(patent, "SDOBI/B200/B210")),
        "filing_date": _text(patent, "SDOBI/B200/B220/date"),
        "priority_date": _earliest(_texts(patent, "SDOBI/B300/B320/date")),
        "publication_date": patent.get("date-publ") or _text(patent, "SDOBI/B100/B140/date"),
        "title": next(filter(None, [*map(titles.get, languages), *titles.values()]), ""),
        "abstract": _content(_in_language(patent.findall("abstract"), languages)),
        "claims": [] if claims is None else _claims(claims.iterfind("claim")),
        "ipc": [
            *_texts(patent, "SDOBI//classification-ipcr/text"),
            *_texts(patent, "SDOBI//B511"),
            *_texts(patent, "SDOBI//B512"),
        ],
        "cpc": _texts(patent, "SDOBI//classification-cpc/text"),
        "applicants": _texts(patent, "SDOBI//B711/snm") or _texts(patent, "SDOBI//B731/snm"),
        "cited": [*map(_epo_citation, _texts(patent, "SDOBI//B561/text")), *map(_st36_number, reported)],
    }


def _in_language(versions: list[Element], languages: Iterable[str]) -> Element | None:
    preferred = [version for language in languages for version in versions if version.get("lang") == language]
    return next(iter(preferred + versions), None)


def _epo_citation(text: str) -> str | None:
    """The EPO writes the kind code in the middle: "US-B1- 6 382 450"."""
    match = _EPO_CITATION.fullmatch(text)
    return _number(match[1], match[3], match[2] or "") if match else None


def _st36_number(document: Element | None) -> str | None:
    return _number(_text(document, "country"), _text(document, "doc-number"), _text(document, "kind"))


def _number(office: str, serial: str, kind: str = "") -> str | None:
    if not serial:
        return None
    number = office + serial.replace(" ", "").removeprefix(office) + kind
    # The USPTO pads its numbers with zeros in XML alone.
    return document_key(number) if kind and office == "US" else number


def _earliest(dates: Iterable[str]) -> date | None:
    try:
        return min(filter(None, map(parse_date, dates)), default=None)
    except InvalidInputError as error:
        raise InvalidInputError(f"priority_date {error}") from None


def _symbols(parent: Element, path: str, parts: str) -> list[str]:
    return [
        "{}{}{}{}/{}".format(*(_text(symbol, part) for part in parts.split())) + f";{_text(symbol, 'Text')}"
        for symbol in parent.iterfind(path)
    ]


def _claims(claims: Iterable[Element]) -> list[str]:
    """The EPO keeps a claim's number in an attribute, and the others in its text."""
    texts = [(claim.get("num", "").lstrip("0"), _content(claim)) for claim in claims]
    return [
        f"{number}. {text}" if number.isdigit() and text and claim_number(text) is None else text
        for number, text in texts
    ]


def _text(parent: Element | None, path: str) -> str:
    return "" if parent is None else _content(parent.find(path))


def _texts(parent: Element, path: str) -> list[str]:
    return list(filter(None, map(_content, parent.iterfind(path))))


def _content(element: Element | None) -> str:
    return "" if element is None else " ".join("".join(_fragments(element)).split())


def _fragments(element: Element) -> Iterator[str]:
    """All text inside, with a space at each block's edges and none around inline markup such as <sub>."""
    edge = " " if element.tag in _BLOCKS else ""
    yield edge + (element.text or "")
    for child in element:
        yield from _fragments(child)
        yield child.tail or ""
    yield edge


OFFICES: dict[str, Callable[[Element], dict[str, Any]]] = {
    "PatentDocumentAndRelated": _cnipa,
    "us-patent-grant": _uspto,
    "us-patent-application": _uspto,
    "ep-patent-document": _epo,
}
