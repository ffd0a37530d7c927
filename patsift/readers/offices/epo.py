"""Where the EPO keeps each field in its full-text XML."""

import re
from collections.abc import Iterator
from typing import Any

from lxml.etree import _Element as Element

from patsift.readers.offices.descriptions import paragraphs_in
from patsift.readers.offices.elements import (
    content,
    earliest_priority,
    first_publication,
    full_number,
    in_language,
    numbered_claims,
    priority_number,
    priority_numbers,
    st36_number,
    text_at,
    texts_at,
)

_CITATION = re.compile(r"([A-Z]{2})-([A-Z]\d?)?-(.+)")


def read_epo(patent: Element) -> dict[str, Any]:
    languages = ("en", patent.get("lang", ""))
    titles = dict(
        zip(texts_at(patent, "SDOBI//B541"), map(content, patent.iterfind("SDOBI//B542")), strict=False)
    )
    claims = in_language(patent.findall("claims"), languages)
    # What the description cites is the applicant's own background, often its own priority application.
    reported = patent.iterfind("search-report-data//patcit/document-id")
    application_number = full_number("EP", text_at(patent, "SDOBI/B200/B210"))
    published = patent.get("date-publ") or text_at(patent, "SDOBI/B100/B140/date")
    return {
        "id": full_number("EP", patent.get("doc-number", ""), patent.get("kind", "")),
        "application_number": application_number,
        "filing_date": text_at(patent, "SDOBI/B200/B220/date"),
        "priority_date": earliest_priority(texts_at(patent, "SDOBI/B300/B320/date")),
        "publication_date": published,
        **first_publication(_publications(patent), published),
        "priority_numbers": priority_numbers(_claimed(patent), application_number),
        "title": next(filter(None, [*map(titles.get, languages), *titles.values()]), ""),
        "abstract": content(in_language(patent.findall("abstract"), languages)),
        "claims": [] if claims is None else numbered_claims(claims.iterfind("claim")),
        "description": paragraphs_in(in_language(patent.findall("description"), languages)),
        "ipc": [
            *texts_at(patent, "SDOBI//classification-ipcr/text"),
            *texts_at(patent, "SDOBI//B511"),
            *texts_at(patent, "SDOBI//B512"),
        ],
        "cpc": texts_at(patent, "SDOBI//classification-cpc/text"),
        "applicants": texts_at(patent, "SDOBI//B711/snm") or texts_at(patent, "SDOBI//B731/snm"),
        "cited": [*map(_epo_citation, texts_at(patent, "SDOBI//B561/text")), *map(st36_number, reported)],
    }


def _claimed(patent: Element) -> Iterator[str | None]:
    """Priorities, the parents of a divisional, and the PCT application."""
    for serial in patent.iterfind("SDOBI/B300/B310"):
        # Each number's date and office follow it, with nothing around the three.
        office, filed = (content(next(serial.itersiblings(tag), None)) for tag in ("B330", "B320"))
        yield priority_number(office, content(serial), filed)
    for path, office in (("SDOBI//B620//pdoc/dnum/anum", "EP"), ("SDOBI//B861//anum", "WO")):
        yield from (priority_number(office, number) for number in texts_at(patent, path))


def _publications(patent: Element) -> Iterator[tuple[str | None, str]]:
    for international in patent.iterfind("SDOBI//B871"):
        yield full_number("WO", text_at(international, "dnum/pnum")), text_at(international, "date")
    if day := text_at(patent, "SDOBI/B400/B430/date"):
        yield full_number("EP", patent.get("doc-number", ""), "A"), day


def _epo_citation(text: str) -> str | None:
    """The EPO writes the kind code in the middle: "US-B1- 6 382 450"."""
    match = _CITATION.fullmatch(text)
    return full_number(match[1], match[3], match[2] or "") if match else None
