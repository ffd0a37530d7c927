"""Where the EPO's exchange format, used by OPS and DOCDB, keeps each field."""

import re
from typing import Any

from lxml.etree import _Element as Element

from patsift.readers.offices.elements import (
    SYMBOL_PARTS,
    content,
    drop_namespaces,
    earliest_priority,
    full_number,
    in_language,
    priority_numbers,
    st36_number,
    symbols_at,
    text_at,
    texts_at,
)
from schemas.errors import InvalidInputError
from schemas.patents.numbers import application_key, application_office

_COUNTRY = re.compile(r" \[[A-Z]{2}\]$|,$")


def read_docdb(patent: Element) -> dict[str, Any]:
    drop_namespaces(patent)
    front = patent.find("bibliographic-data")
    if front is None:
        raise InvalidInputError("the patent has no bibliographic data")
    own = full_number(patent.get("country", ""), patent.get("doc-number", ""), patent.get("kind", ""))
    application = _application(front.findall("application-reference/document-id"))
    priorities = front.findall("priority-claims/priority-claim")
    # Japanese FI symbols stand in the same list, and look like the CPC's.
    for scheme in front.findall("patent-classifications/patent-classification/classification-scheme"):
        if not scheme.get("scheme", "").startswith("CPC") and (other := scheme.getparent()) is not None:
            other.clear()
    cpc = "patent-classifications/patent-classification"
    cited = front.iterfind("references-cited//patcit/document-id[country]")
    return {
        "id": own or st36_number(front.find("publication-reference/document-id[country]")),
        "application_number": application,
        "family_id": patent.get("family-id"),
        "filing_date": min(texts_at(front, "application-reference/document-id/date"), default=None),
        "priority_date": earliest_priority(texts_at(front, "priority-claims//date")),
        "publication_date": text_at(front, "publication-reference/document-id/date")
        or patent.get("date-publ"),
        "priority_numbers": priority_numbers(
            (_application(one.findall("document-id")) for one in priorities), application
        ),
        "title": content(in_language(front.findall("invention-title"), ["en"])),
        "abstract": content(in_language(patent.findall("abstract"), ["en"])),
        "ipc": [
            *texts_at(front, "classifications-ipcr/classification-ipcr/text"),
            *texts_at(front, "classification-ipc/*"),
        ],
        "cpc": [*symbols_at(front, cpc, SYMBOL_PARTS), *texts_at(front, f"{cpc}/classification-symbol")],
        "applicants": _applicants(front),
        "cited": list(map(st36_number, cited)),
    }


def _application(spellings: list[Element]) -> str | None:
    """Each number comes in up to three spellings. The office's original one may not name the office."""
    numbers = filter(None, map(st36_number, spellings))
    return next((application_key(number) for number in numbers if application_office(number)), None)


def _applicants(front: Element) -> list[str]:
    for spelling in ("[@data-format='original']", "[@data-format='docdba']", "[@data-format='docdb']", ""):
        if names := texts_at(front, f"parties/applicants/applicant{spelling}/applicant-name"):
            return [_COUNTRY.sub("", name) for name in names]
    return []
