"""Where CNIPA keeps each field in its XML."""

import re
from collections.abc import Iterator
from typing import Any

from lxml.etree import _Element as Element

from patsift.readers.offices.descriptions import paragraphs_in
from patsift.readers.offices.elements import (
    drop_namespaces,
    earliest_priority,
    first_publication,
    full_number,
    numbered_claims,
    priority_number,
    priority_numbers,
    symbols_at,
    text_at,
    texts_at,
)

_EARLIER_PUBLICATION = re.compile("RelatedPublicationDoc")
_PCT_PUBLICATION = re.compile(r"PCT\w*Publi\w*")
_PCT_APPLICATION = re.compile(r"PCT\w*(?:Filing|Application)\w*")
_PARENT = re.compile(r"Parent(?:Doc|Document|Application)")


def read_cnipa(patent: Element) -> dict[str, Any]:
    drop_namespaces(patent)
    front = "BibliographicData/"
    publication = _as_published(patent, front + "PublicationReference")
    application = _as_published(patent, front + "ApplicationReference")
    cited = patent.iterfind(front + "ReferencesCited/Citation/ApplicationCitation")
    application_number = _cnipa_number(application, with_kind=False)
    return {
        "id": _cnipa_number(publication) or application_number,
        "application_number": application_number,
        "filing_date": text_at(application, "Date"),
        "priority_date": earliest_priority(texts_at(patent, front + "PriorityDetails//Date")),
        "publication_date": text_at(publication, "Date"),
        **first_publication(_publications(patent), text_at(publication, "Date")),
        "priority_numbers": priority_numbers(_claimed(patent), application_number),
        "title": text_at(patent, front + "InventionTitle"),
        "abstract": text_at(patent, "Abstract") or text_at(patent, "DesignBriefExplanation"),
        "claims": numbered_claims(patent.iterfind("Claims[1]/Claim")),
        "description": paragraphs_in(patent.find("Description")),
        "ipc": [
            *symbols_at(
                patent, front + "/ClassificationIPCR", "Section MainClass Subclass MainGroup Subgroup"
            ),
            *texts_at(patent, front + "ClassificationIPC/MainClassification"),
            *texts_at(patent, front + "ClassificationIPC/FurtherClassification"),
        ],
        "applicants": texts_at(patent, front + "/Applicant/AddressBook/Name")
        or texts_at(patent, front + "/Applicant/AddressBook/OrganizationName"),
        "cited": [_cnipa_number(_as_published(citation, "PublicationReference")) for citation in cited],
    }


def _as_published(parent: Element, reference: str) -> Element | None:
    """CNIPA gives each number twice. Its "standard" form is for its own databases."""
    original = parent.find(reference + "[@dataFormat='original']/DocumentID")
    return original if original is not None else parent.find(reference + "/DocumentID")


def _cnipa_number(document: Element | None, *, with_kind: bool = True) -> str | None:
    kind = text_at(document, "Kind") if with_kind else ""
    return full_number(text_at(document, "WIPOST3Code") or "CN", text_at(document, "DocNumber"), kind)


def _claimed(patent: Element) -> Iterator[str | None]:
    """Priorities, the parent of a divisional, and the PCT application."""
    for priority in _originals(patent.findall("BibliographicData/PriorityDetails/*")):
        yield priority_number(
            *(text_at(priority, f".//{tag}") for tag in ("WIPOST3Code", "DocNumber", "Date"))
        )
    for tags, office in ((_PARENT, "CN"), (_PCT_APPLICATION, "WO")):
        for document in _documents(patent, tags):
            yield priority_number(office, text_at(document, "DocNumber"))


def _publications(patent: Element) -> Iterator[tuple[str | None, str]]:
    for tags, office in ((_EARLIER_PUBLICATION, "CN"), (_PCT_PUBLICATION, "WO")):
        for document in _documents(patent, tags):
            serial = text_at(document, "DocNumber")
            number = full_number(
                "WO" if serial.startswith("WO") else office, serial, text_at(document, "Kind")
            )
            yield number, text_at(document, "Date")


def _documents(patent: Element, tags: re.Pattern[str]) -> list[Element]:
    holders = [one for one in patent.iterfind("BibliographicData//*") if tags.fullmatch(str(one.tag))]
    return _originals(
        [document for one in _originals(holders) for document in one.iterfind(".//DocNumber/..")]
    )


def _originals(elements: list[Element]) -> list[Element]:
    return [element for element in elements if element.get("dataFormat") != "standard"] or elements
