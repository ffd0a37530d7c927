"""A report as a DOCX file, for an office to edit."""

import io
from collections.abc import Sequence
from datetime import UTC, datetime

from docx import Document
from docx.document import Document as WordDocument
from docx.enum.text import WD_TAB_ALIGNMENT
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor
from docx.table import Table as WordTable
from docx.text.paragraph import Paragraph

from patsift.desk.report.form import Form, Section, printable

_A4_WIDTH, _A4_HEIGHT, _MARGIN = 210, 297, 16
_WIDTH = _A4_WIDTH - 2 * _MARGIN
_GREY, _RED = RGBColor(80, 80, 80), RGBColor(163, 49, 42)


def to_docx(form: Form) -> bytes:
    document = Document()
    properties = document.core_properties
    properties.title, properties.author, properties.comments = (
        printable(f"{form.title} {form.number}"),
        "",
        "",
    )
    properties.created = properties.modified = datetime.now(UTC)
    _set_styles(document)
    _set_pages(document, form)
    for section in form.sections:
        _add_section(document, section)
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def _set_styles(document: WordDocument) -> None:
    for name, size in (("Normal", 9.5), ("Heading 1", 11)):
        style = document.styles[name]
        style.font.name, style.font.size, style.font.color.rgb = "Arial", Pt(size), RGBColor(0, 0, 0)
        # Without these, Word takes the fonts of its theme, which draw Chinese in Japanese forms.
        fonts = style.element.rPr.rFonts
        fonts.attrib.clear()
        fonts.attrib.update({qn("w:ascii"): "Arial", qn("w:hAnsi"): "Arial", qn("w:eastAsia"): "SimSun"})
        style.paragraph_format.space_before, style.paragraph_format.space_after = Pt(2), Pt(2)


def _set_pages(document: WordDocument, form: Form) -> None:
    page = document.sections[0]
    page.page_width, page.page_height = Mm(_A4_WIDTH), Mm(_A4_HEIGHT)
    page.left_margin = page.right_margin = Mm(_MARGIN)
    title, status, footer = page.header.paragraphs[0], page.header.add_paragraph(), page.footer.paragraphs[0]
    for line in (title, status, footer):
        line.style = document.styles["Normal"]
        line.paragraph_format.tab_stops.add_tab_stop(Mm(_WIDTH), WD_TAB_ALIGNMENT.RIGHT)
    title.add_run(f"{form.title}\t{printable(form.number)}").font.size = Pt(14)
    status.add_run(f"{form.confidentiality}\t{form.draft}").font.color.rgb = _RED
    _add_small(footer, f"{form.footer}\t")
    footer._p.append(OxmlElement("w:fldSimple", {qn("w:instr"): "PAGE"}))


def _add_section(document: WordDocument, section: Section) -> None:
    if section.heading:
        document.add_heading(section.heading, 1)
    for boxes in section.boxes:
        cells = _add_table(document, 1, [100 / len(boxes)] * len(boxes)).rows[0].cells
        for cell, box in zip(cells, boxes, strict=True):
            _add_small(cell.paragraphs[0], box.label)
            cell.add_paragraph(printable(box.text))
    if section.table:
        headings, *rows = _add_table(document, 1 + len(section.table.rows), section.table.widths).rows
        headings._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
        for cell, heading in zip(headings.cells, section.table.headings, strict=True):
            _add_small(cell.paragraphs[0], heading)
        for row, texts in zip(rows, section.table.rows, strict=True):
            for cell, text in zip(row.cells, texts, strict=True):
                cell.text = printable(text)
    _add_small(document.add_paragraph(), "\n".join(section.notes))


def _add_table(document: WordDocument, rows: int, widths: Sequence[float]) -> WordTable:
    table: WordTable = document.add_table(rows, len(widths), "Table Grid")
    table.autofit = False
    for column, width in zip(table.columns, widths, strict=True):
        column.width = Mm(_WIDTH * width / 100)
        # Word goes by the cells' widths, and LibreOffice by the columns'.
        for cell in column.cells:
            cell.width = Mm(_WIDTH * width / 100)
    return table


def _add_small(paragraph: Paragraph, text: str) -> None:
    font = paragraph.add_run(printable(text)).font
    font.size, font.color.rgb = Pt(8), _GREY
