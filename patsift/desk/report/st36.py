"""A report as XML, in the elements of WIPO ST.36's `search-report`."""

import re
from collections.abc import Iterator
from datetime import date
from typing import Any

from lxml import etree
from lxml.builder import E

from patsift.desk.report import citations
from patsift.desk.report.form import printable
from patsift.desk.report.model import Cited, Report
from patsift.desk.wording import Translate, search_terms, spaced_symbol
from schemas.patents.claim_ranges import write_claim_ranges
from schemas.patents.numbers import application_office, document_key, is_publication_number
from schemas.text.normalise import Language, without_markup

Element = Any  # lxml ships no types.

_PUBLICATION = re.compile(r"([A-Z]{2})(.*?\d)([A-Z]\d?)?")
_UNKNOWN_OFFICE = "XX"  # WIPO ST.3.


def to_xml(report: Report, language: Language, _: Translate) -> bytes:
    filing, issue = report.filing, report.issue
    status = ["issued" if issue else "draft", *["confidential"] * report.is_confidential]
    root = _element(
        "search-report",
        {
            "lang": language,
            "country": report.office or _UNKNOWN_OFFICE,
            "status": " ".join(status),
            "date-produced": f"{date.today():%Y%m%d}",
        },
        _element(
            "srep-info",
            _element("file-reference-id", filing.id),
            _element(
                "application-reference",
                _document_id(filing.application_number or filing.id, filing.filing_date, report.office),
            ),
            filing.priority_date and _element("date-of-earliest-priority", _date(filing.priority_date)),
            *(
                _element("applicant-name", _element("name", without_markup(name)))
                for name in filing.applicants[:1]
            ),
        ),
        _element(
            "srep-for-pub",
            _symbols(report.feedback.symbols or filing.ipc),
            _element(
                "srep-fields-searched",
                _element("minimum-documentation", _symbols(report.fields_searched))
                if report.fields_searched
                else None,
                _element(
                    "database-searched",
                    *(
                        _element("text", each)
                        for each in (_("The office's patsift index"), report.other_databases)
                        if each
                    ),
                    *(_element("text", search_terms(search, _)) for search in report.searches),
                ),
            ),
            _element(
                "srep-citations", *(_citation(at, cited, _) for at, cited in enumerate(report.citations, 1))
            ),
            issue
            and _element(
                "srep-admin",
                _element(
                    "examiners", _element("primary-examiner", _element("name", issue.signed.examiner or ""))
                ),
                _element("date-search-completed", _date(issue.signed.time.astimezone().date())),
            ),
            _element("srep-patent-family", *(_family(cited) for cited in report.citations if cited.family)),
        ),
    )
    xml: bytes = etree.tostring(root, encoding="UTF-8", xml_declaration=True, pretty_print=True)
    return xml


def _element(tag: str, *parts: object) -> Element:
    """Parts are attributes, text or children. None is left out."""
    return E(tag, *(printable(part) if isinstance(part, str) else part for part in parts if part is not None))


def _citation(at: int, cited: Cited, _: Translate) -> Element:
    number = {"num": f"{at:04}"}
    if cited.reference.literature:
        document = _element("nplcit", number, _element("text", citations.identification(cited, _)))
    else:
        applicant = without_markup("; ".join(cited.event.applicants[:1]))
        named = _document_id(cited.number, cited.published, name=applicant)
        document = _element("patcit", number | {"dnum": printable(cited.number)}, named)
    return _element("citation", {"id": f"cit{at:04}"}, document, *_relevance(cited, _))


def _relevance(cited: Cited, _: Translate) -> Iterator[Element]:
    """ST.36 repeats passages, categories and claims, in that order, for each group of claims."""
    for at, (letters, claims) in enumerate(cited.reference.categories):
        lines = [] if at else [*citations.passages(cited, _), *citations.remarks(cited, _)]
        if lines := list(filter(None, [*lines, citations.combination(cited, letters, _)])):
            yield _element("rel-passage", *(_element("passage", line) for line in lines))
        yield from (_element("category", letter) for letter in letters)
        if claims:
            yield _element("rel-claims", write_claim_ranges(claims).replace(" ", ""))


def _family(cited: Cited) -> Element:
    return _element(
        "patent-family",
        _element("priority-application", _document_id(cited.number, cited.published)),
        *(_element("family-member", _document_id(each.id, each.dates.publication)) for each in cited.family),
    )


def _document_id(id: str, day: date | None, office: str | None = None, name: str = "") -> Element:
    country, number, kind = application_office(id) or office or _UNKNOWN_OFFICE, id, None
    if is_publication_number(id) and (parts := _PUBLICATION.fullmatch(document_key(id))):
        country, number, kind = parts.groups()
    return _element(
        "document-id",
        _element("country", country),
        _element("doc-number", number.removeprefix(country).strip()),
        _element("kind", kind) if kind else None,
        _element("name", name) if name else None,
        _date(day) if day else None,
    )


def _symbols(symbols: list[str]) -> Element | None:
    spaced = (_element("text", spaced_symbol(symbol)) for symbol in symbols)
    listed = (
        _element("classification-ipcr", {"sequence": str(at)}, text) for at, text in enumerate(spaced, 1)
    )
    return _element("classifications-ipcr", *listed) if symbols else None


def _date(day: date) -> Element:
    return _element("date", day.isoformat().replace("-", ""))
