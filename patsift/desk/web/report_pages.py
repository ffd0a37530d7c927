"""A filing's search report: as a page, as files, and its signature."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from patsift.desk.report.layouts import Layout, lay_out, usual_layout
from patsift.desk.report.model import build_report, issue_report
from patsift.desk.report.pdf import to_pdf
from patsift.desk.report.st36 import to_xml
from patsift.desk.report.table import to_rows
from patsift.desk.report.word import to_docx
from patsift.desk.web.context import CurrentDesk, Examiner, ShownFiling
from patsift.desk.web.rendering import language_for, link, path_to, render, translate
from patsift.desk.web.tables import csv_response, download
from schemas.marks import MAX_TEXT_LENGTH
from schemas.patents.typed_symbols import read_symbols

router = APIRouter()

_DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
_Typed = Annotated[str, Form(max_length=MAX_TEXT_LENGTH)]


@router.get("/reports/{id:path}")
def report(
    request: Request,
    desk: CurrentDesk,
    filing: ShownFiling,
    marked: bool = False,
    format: Literal["html", "pdf", "docx", "xml", "csv"] = "html",
    layout: Layout | None = None,
) -> Response:
    """Only the page and the CSV file can hold suggestions, and `marked` leaves them out of those too."""
    id, language = filing.event.id, language_for(request)
    _ = partial(translate, language=language)
    view = desk.filing_view(filing, charted=format in ("html", "csv") and not marked)
    report = build_report(desk.index, view, desk.rules(filing).office)
    if format == "csv":
        return csv_response(id, to_rows(report, _, marked_only=marked))
    if format == "xml":
        return download(id, format, to_xml(report, language, _), "application/xml")
    layout = layout or usual_layout(report, language)
    form = lay_out(report, layout, language, _)
    if format == "pdf":
        return download(id, format, to_pdf(form), "application/pdf")
    if format == "docx":
        return download(id, format, to_docx(form), _DOCX)
    return render(request, "report.html", report=report, form=form, layout=layout, marked_only=marked)


@router.post("/reports/{id:path}")
def issue(
    request: Request,
    desk: CurrentDesk,
    filing: ShownFiling,
    examiner: Examiner,
    findings_digest: _Typed,
    fields_searched: _Typed = "",
    other_databases: _Typed = "",
) -> Response:
    report = build_report(desk.index, desk.filing_view(filing, charted=False), desk.rules(filing).office)
    fields = read_symbols([fields_searched])
    issue_report(desk.index, report, findings_digest, fields, other_databases.strip(), examiner)
    return RedirectResponse(
        link(path_to("reports", filing.event.id), request.query_params, marked="true"), 303
    )
