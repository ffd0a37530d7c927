"""Lays a report out as form PCT/ISA/210 or as CNIPA's 检索报告, each in either language."""

from collections.abc import Iterable
from typing import Literal

from patsift.desk.report import citations
from patsift.desk.report.citations import day
from patsift.desk.report.form import Box, Form, Section, Table
from patsift.desk.report.model import Report
from patsift.desk.wording import Translate, missing_date, search_terms, spaced_symbol
from schemas.feedback import Signature
from schemas.patents.claim_ranges import write_claim_ranges
from schemas.patents.claims import numbered_claims
from schemas.patents.numbers import application_office
from schemas.text.normalise import Language, without_markup

Layout = Literal["isa", "cnipa"]

_NOTHING = "–"


def usual_layout(report: Report, language: Language) -> Layout:
    """CNIPA's for a Chinese national filing. Where the office is unknown, the language decides."""
    is_chinese = report.office == "CN" if report.office else language == "zh"
    return "cnipa" if is_chinese and not _is_international(report) else "isa"


def lay_out(report: Report, layout: Layout, language: Language, _: Translate) -> Form:
    is_isa = layout == "isa"
    confidential = _("Confidential: this report draws on unpublished filings.")
    return Form(
        language,
        title=_("International search report")
        if is_isa and _is_international(report)
        else _("Search report"),
        number=report.filing.id,
        confidentiality=confidential if report.is_confidential else _("Draws on published documents only."),
        draft="" if report.issue else _("Draft: not issued"),
        footer=_("Layout of form PCT/ISA/210") if is_isa else _("Layout of CNIPA's search report"),
        sections=[
            *(_isa_sections(report, _) if is_isa else _cnipa_sections(report, _)),
            *_family_annex(report, _),
            _decisions_annex(report, _),
        ],
    )


def _is_international(report: Report) -> bool:
    return application_office(report.filing.application_number or report.filing.id) == "WO"


def _isa_sections(report: Report, _: Translate) -> list[Section]:
    rows = []
    for cited in report.citations:
        for at, (letters, claims) in enumerate(cited.reference.categories):
            lines = [cited.number if at else citations.identification(cited, _)]
            if not at:
                lines += ["; ".join(citations.passages(cited, _)), *citations.remarks(cited, _)]
            lines.append(citations.combination(cited, letters, _))
            rows.append([",".join(letters), _lines(lines), _claims(claims)])
    headings = [
        _("Category"),
        _("Citation of document, with indication, where appropriate, of the relevant passages"),
        _("Relevant to claim No."),
    ]
    return [
        Section("filing", boxes=_filing_boxes(report, _)),
        Section("classification", _("A. Classification of subject matter"), [[_symbols(report, _)]]),
        Section("fields", _("B. Fields searched"), _search_boxes(report, _)),
        Section(
            "citations",
            _("C. Documents considered to be relevant"),
            table=Table(headings, [12, 72, 16], rows) if rows else None,
            notes=_notes(report, _),
        ),
        _signature(report, _),
    ]


def _cnipa_sections(report: Report, _: Translate) -> list[Section]:
    patents, literature = [], []
    for cited in report.citations:
        for at, (letters, claims) in enumerate(cited.reference.categories):
            # CNIPA writes PX and PY.
            category = ",".join(_p_first(letters) if "P" in letters else letters)
            details = [] if at else ["; ".join(citations.passages(cited, _)), *citations.remarks(cited, _)]
            where = _lines([*details, citations.combination(cited, letters, _)])
            if cited.reference.literature:
                literature.append([category, citations.identification(cited, _), where, _claims(claims)])
            else:
                published, symbol = citations.published_on(cited, _), _spaced(cited.event.ipc[:1])
                patents.append([category, cited.number, published, symbol, where, _claims(claims)])
    category, where, claims_concerned = (
        _("Category"),
        _("Relevant paragraphs or figures"),
        _("Claims concerned"),
    )
    patent_headings = [category, _("Document number"), _("Publication date"), "IPC", where, claims_concerned]
    sections = [
        Section("filing", boxes=[*_filing_boxes(report, _), [_symbols(report, _)]]),
        Section("fields", _("Search record"), _search_boxes(report, _)),
    ]
    if patents:
        table = Table(patent_headings, [10, 22, 13, 14, 30, 11], patents)
        sections.append(Section("citations", _("Relevant patent documents"), table=table))
    if literature:
        table = Table(
            [category, _("Author, title, source and date"), where, claims_concerned],
            [10, 49, 30, 11],
            literature,
        )
        sections.append(Section("literature", _("Relevant non-patent literature"), table=table))
    return [*sections, Section("notes", _("Notes"), notes=_notes(report, _)), _signature(report, _)]


def _p_first(letters: list[str]) -> list[str]:
    return [f"P{letters[0]}", *(letter for letter in letters[1:] if letter != "P")]


def _filing_boxes(report: Report, _: Translate) -> list[list[Box]]:
    filing = report.filing
    return [
        [
            Box(_("Application number"), filing.application_number or filing.id),
            Box(_("Filing date"), day(filing.filing_date) or missing_date(filing, _)),
            Box(_("Earliest priority date"), day(filing.priority_date) or _NOTHING),
        ],
        [Box(_("Applicant"), without_markup("; ".join(filing.applicants)) or _NOTHING)],
        [Box(_("Title"), without_markup(filing.title) or _NOTHING)],
        [
            Box(_("Claims"), _claims(numbered_claims(filing.claims))),
            Box(_("Paragraphs of the description"), str(len(filing.description) or _NOTHING)),
            Box(_("Revision"), str(filing.revision)),
        ],
    ]


def _symbols(report: Report, _: Translate) -> Box:
    if report.feedback.symbols:
        return Box(_("IPC, as determined by the examiner"), _spaced(report.feedback.symbols))
    if report.filing.ipc:
        return Box(_("IPC, as stated with the filing"), _spaced(report.filing.ipc))
    return Box("IPC", _("Not yet determined."))


def _search_boxes(report: Report, _: Translate) -> list[list[Box]]:
    searches = [_("Automatic search with the filing's text")] if report.view.filing.result else []
    searches += dict.fromkeys(filter(None, (search_terms(search, _) for search in report.searches)))
    databases = _lines([_("The office's patsift index"), report.other_databases])
    return [
        [
            Box(
                _("Classification searched"),
                _spaced(report.fields_searched) or _("Not limited by classification."),
            )
        ],
        [Box(_("Databases consulted"), databases)],
        [
            Box(
                _("Search terms used"),
                _lines(f"{at}. {each}" for at, each in enumerate(searches, 1)) or _NOTHING,
            )
        ],
    ]


def _notes(report: Report, _: Translate) -> list[str]:
    meanings = {
        "X": _("Taken alone, it takes away novelty or inventive step."),
        "Y": _("Combined with another such document, it takes away inventive step."),
        "A": _("It shows the general state of the art."),
        "D": _("Cited in the application."),
        "E": _("Filed earlier, and published on or after the filing date."),
        "L": _("It throws doubt on a priority claim, or is cited for another stated reason."),
        "O": _("It refers to an oral disclosure, a use or an exhibition."),
        "P": _("Published between the priority date and the filing date."),
        "R": _("Filed on the same day."),
        "T": _("A later document that explains the principle or theory of the invention."),
    }
    used = {
        letter
        for cited in report.citations
        for letters, _claims in cited.reference.categories
        for letter in letters
    }
    notes = [f"{letter}: {meaning}" for letter, meaning in meanings.items() if letter in used]
    if report.view.lapsed and not report.issue:
        notes.append(_("Marks that have lapsed are not listed. The filing's page says why they lapsed."))
    return notes if report.citations else [_("No document has been marked."), *notes]


def _signature(report: Report, _: Translate) -> Section:
    signed = report.issue.signed if report.issue else None
    boxes = [
        Box(_("Date of completion of the search"), _date_of(signed) if signed else ""),
        Box(_("Office"), report.office or ""),
        Box(_("Authorized officer"), (signed.examiner or "") if signed else ""),
    ]
    return Section("signature", boxes=[boxes])


def _family_annex(report: Report, _: Translate) -> list[Section]:
    rows = []
    for cited in report.citations:
        if not cited.reference.literature:
            numbers = _lines(member.id for member in cited.family) or _NOTHING
            dates = _lines(day(member.dates.publication) or _NOTHING for member in cited.family)
            rows.append([cited.number, citations.published_on(cited, _), numbers, dates])
    published = _("First published")
    headings = [_("Patent document cited"), published, _("Family members in the index"), published]
    table = Table(headings, [32, 18, 32, 18], rows)
    return [Section("family", _("Annex: patent family members"), table=table)] if rows else []


def _decisions_annex(report: Report, _: Translate) -> Section:
    def by(signed: Signature) -> list[str]:
        return [signed.examiner or _("Not signed in"), _date_of(signed)]

    feedback, rows = report.feedback, []
    if feedback.symbols and feedback.symbols_signed:
        rows.append([_("Classification"), _spaced(feedback.symbols), *by(feedback.symbols_signed)])
    for cited in report.citations:
        rows.append(
            [cited.number, _lines([cited.reference.category, cited.mark.note]), *by(cited.mark.signed)]
        )
    if report.issue:
        rows.append([_("Search report"), _("Issued"), *by(report.issue.signed)])
    table = Table([_("Subject"), _("Decision"), _("Examiner"), _("Date")], [25, 43, 18, 14], rows)
    result = report.view.filing.result
    models = "; ".join(f"{name}: {model}" for name, model in (result.models if result else {}).items())
    notes = [f"{_('Models')}: {models}"] if models else []
    return Section("decisions", _("Annex: who decided what"), table=table if rows else None, notes=notes)


def _date_of(signed: Signature) -> str:
    return day(signed.time.astimezone().date())


def _claims(numbers: Iterable[int]) -> str:
    return write_claim_ranges(numbers) or _NOTHING


def _spaced(symbols: Iterable[str]) -> str:
    return "; ".join(map(spaced_symbol, symbols))


def _lines(lines: Iterable[str]) -> str:
    return "\n".join(filter(None, lines))
