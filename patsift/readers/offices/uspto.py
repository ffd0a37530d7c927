"""Where the USPTO keeps each field in its XML."""

from collections.abc import Iterator
from typing import Any

from lxml.etree import _Element as Element

from patsift.readers.offices.descriptions import paragraphs_in
from patsift.readers.offices.elements import (
    SYMBOL_PARTS,
    earliest_priority,
    first_publication,
    full_number,
    numbered_claims,
    priority_number,
    priority_numbers,
    st36_number,
    symbols_at,
    text_at,
    texts_at,
)
from schemas.errors import InvalidInputError

_CLAIMED = (
    "priority-claims/priority-claim",
    "us-related-documents/us-provisional-application/document-id",
    "us-related-documents//parent-doc/document-id",
    "us-related-documents//parent-doc/parent-pct-document/document-id",
    "pct-or-regional-filing-data/document-id",
)


def read_uspto(patent: Element) -> dict[str, Any]:
    front = next(
        patent.iterchildren("us-bibliographic-data-grant", "us-bibliographic-data-application"), None
    )
    if front is None:
        raise InvalidInputError("the patent has no bibliographic data")
    publication = front.find("publication-reference/document-id")
    application = front.find("application-reference/document-id")
    # A continuation in part adds matter, so its parent's date may not hold for the claims.
    priorities = [
        *texts_at(front, "priority-claims/priority-claim/date"),
        *texts_at(front, "us-related-documents/us-provisional-application/document-id/date"),
        *texts_at(front, "us-related-documents/continuation/relation/parent-doc/document-id/date"),
        *texts_at(front, "us-related-documents/division/relation/parent-doc/document-id/date"),
    ]
    application_number = full_number("US", text_at(application, "doc-number"))
    earlier = [
        *front.iterfind("us-related-documents/related-publication/document-id"),
        *front.iterfind("pct-or-regional-publishing-data/document-id"),
    ]
    people = [*front.iterfind(".//us-applicant/addressbook"), *front.iterfind(".//applicant/addressbook")]
    return {
        "id": st36_number(publication),
        "application_number": application_number,
        "filing_date": text_at(application, "date"),
        "priority_date": earliest_priority(priorities),
        "publication_date": text_at(publication, "date"),
        **first_publication(
            [(st36_number(one), text_at(one, "date")) for one in earlier], text_at(publication, "date")
        ),
        "priority_numbers": priority_numbers(_claimed(front), application_number),
        "title": text_at(front, "invention-title"),
        "abstract": text_at(patent, "abstract"),
        "claims": numbered_claims(patent.iterfind("claims/claim")),
        "description": paragraphs_in(patent.find("description")),
        "ipc": [
            *symbols_at(front, "classifications-ipcr/classification-ipcr", SYMBOL_PARTS),
            # Early in 2005 these had fixed columns and no slash, so their spaces count.
            *(one.text for one in front.iterfind("classification-ipc/main-classification")),
            *(one.text for one in front.iterfind("classification-ipc/further-classification")),
        ],
        "cpc": symbols_at(front, "classifications-cpc/*/classification-cpc", SYMBOL_PARTS),
        # Until 2012 the inventors had to be the applicants, and their company was the assignee.
        "applicants": texts_at(front, ".//us-applicant/addressbook/orgname")
        or texts_at(front, "assignees/assignee//orgname")
        or [
            text_at(one, "orgname") or f"{text_at(one, 'first-name')} {text_at(one, 'last-name')}"
            for one in people
        ],
        "cited": [st36_number(cited) for cited in front.iterfind(".//patcit/document-id")],
    }


def _claimed(front: Element) -> Iterator[str | None]:
    """Priorities, provisionals, parents of every kind with their PCT applications, and its own."""
    for path in _CLAIMED:
        for one in front.iterfind(path):
            yield priority_number(
                text_at(one, "country") or "US", text_at(one, "doc-number"), text_at(one, "date")
            )
