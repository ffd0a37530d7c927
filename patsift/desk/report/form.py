"""A report as boxes and tables of plain text, which the page, the PDF and the DOCX file each draw."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from schemas.text.normalise import Language

# XML, and so DOCX, cannot hold these.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class Box(NamedTuple):
    label: str
    text: str


@dataclass(frozen=True)
class Table:
    headings: list[str]
    widths: list[int]  # In per cent.
    rows: list[list[str]]


@dataclass(frozen=True)
class Section:
    name: str
    heading: str = ""
    boxes: list[list[Box]] = field(default_factory=list)  # Rows of boxes of equal width.
    table: Table | None = None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Form:
    language: Language
    title: str
    number: str
    # On every page: whether it is confidential, and whether it is a draft.
    confidentiality: str
    draft: str
    footer: str
    sections: list[Section]


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text.replace("\r\n", "\n")).replace("\t", " ")
