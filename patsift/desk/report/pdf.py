"""A report as PDF. It embeds the glyphs that it uses, so any viewer shows Chinese with no font installed."""

import json
import string
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from importlib.resources import files
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

from fpdf import FPDF, FontFace
from fpdf.enums import CellBordersLayout as Border

from patsift.desk.report.font import write_font
from patsift.desk.report.form import Form, Section, printable
from schemas.batches import batched

# For the accented letters and signs that the first font lacks.
_FALLBACK = files("matplotlib") / "mpl-data/fonts/ttf/DejaVuSans.ttf"
# In millimetres.
_MARGIN, _LINE, _PADDING = 16, 4.6, 2
_TEXT, _SMALL = 9.0, 7.5
# fpdf2 cannot break a row across pages, so a longer one is cut into several.
_LINES_PER_ROW = 20
# Stands for the number of pages. Unlike the usual "{nb}", no examiner types it.
_PAGE_COUNT = "{~`}"
_SIDES = Border.LEFT | Border.RIGHT
_GREY, _SHADE, _RED = (80, 80, 80), (236, 236, 236), (163, 49, 42)


class _Pages(FPDF):
    def __init__(self, form: Form, font: Path) -> None:
        super().__init__(format="A4")
        self._form = form
        self.add_font("text", fname=font)
        self.add_font("fallback", fname=str(_FALLBACK))
        self.set_fallback_fonts(["fallback"])
        self.set_font("text", size=_TEXT)
        self.set_margins(_MARGIN, 12)
        self.set_auto_page_break(True, 18)
        self.set_title(printable(f"{form.title} {form.number}"))
        self.set_lang(form.language)
        self.alias_nb_pages(_PAGE_COUNT)

    def header(self) -> None:
        with self.use_font_face(FontFace(size_pt=15)):
            self.cell(self.epw / 2, 9, self._form.title)
        with self.use_font_face(FontFace(size_pt=11)):
            self.multi_cell(self.epw / 2, 9, printable(self._form.number), align="R", new_x="LMARGIN")
        with self.use_font_face(FontFace(size_pt=_TEXT, color=_RED)):
            self.cell(self.epw * 0.7, 6, self._form.confidentiality)
            self.cell(self.epw * 0.3, 6, self._form.draft, align="R")
        self.ln(8)

    def footer(self) -> None:
        self.set_y(-14)
        with self.use_font_face(FontFace(size_pt=_SMALL, color=_GREY)):
            self.cell(self.epw - 15, 5, self._form.footer)
            self.cell(15, 5, f"{self.page_no()} / {_PAGE_COUNT}", align="R")

    def add_section(self, section: Section) -> None:
        # A heading stays with its first lines.
        if self.will_page_break(7 * _LINE):
            self.add_page()
        if section.heading:
            with self.use_font_face(FontFace(size_pt=10.5, fill_color=_SHADE)):
                self.cell(0, 7, section.heading, border=1, fill=True, new_x="LMARGIN", new_y="NEXT")
        for boxes in section.boxes:
            self._table(
                [box.label for box in boxes], [1] * len(boxes), [[box.text for box in boxes]], boxed=True
            )
        if section.table:
            self._table(section.table.headings, section.table.widths, section.table.rows, boxed=False)
        if section.notes:
            with self.use_font_face(FontFace(size_pt=_SMALL, color=_GREY)):
                notes = printable("\n".join(section.notes))
                self.multi_cell(0, 4, notes, border=1, align="L", padding=_PADDING, new_x="LMARGIN")
        self.ln(3)

    def _table(
        self, headings: Sequence[str], widths: Sequence[int], rows: Sequence[Sequence[str]], *, boxed: bool
    ) -> None:
        """A box has no line between its label and its text."""
        label_border, text_border = (
            (_SIDES | Border.TOP, _SIDES | Border.BOTTOM) if boxed else (Border.ALL, Border.ALL)
        )
        gap = 0 if boxed else 1
        with self.table(
            col_widths=tuple(widths),
            line_height=_LINE,
            text_align="LEFT",
            v_align="TOP",
            headings_style=FontFace(size_pt=_SMALL, color=_GREY),
        ) as table:
            labels = table.row()
            for heading in headings:
                labels.cell(heading, border=label_border, padding=(1, _PADDING, gap, _PADDING))
            for cells in rows:
                for part in self._cut(cells, [self.epw * width / sum(widths) for width in widths]):
                    row = table.row()
                    for text in part:
                        row.cell(text or " ", border=text_border, padding=(gap, _PADDING, 1, _PADDING))

    def _cut(self, cells: Sequence[str], widths: Sequence[float]) -> Iterator[Sequence[str]]:
        columns = []
        for text, width in zip(cells, widths, strict=True):
            lines = self.multi_cell(
                width, _LINE, printable(text) or " ", padding=_PADDING, dry_run=True, output="LINES"
            )
            assert isinstance(lines, list)
            columns.append(["\n".join(some) for some in batched(lines, _LINES_PER_ROW)])
        return zip_longest(*columns, fillvalue="")


def to_pdf(form: Form) -> bytes:
    with TemporaryDirectory() as folder:
        font = Path(folder, "font.ttf")
        write_font(string.printable + json.dumps(asdict(form), ensure_ascii=False), font)
        pages = _Pages(form, font)
        pages.add_page()
        for section in form.sections:
            pages.add_section(section)
        return bytes(pages.output())
