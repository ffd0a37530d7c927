"""A description's paragraphs: how they are read from plain text, and how they are cited."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

MAX_PARAGRAPHS = 20_000
MAX_NUMBER_LENGTH = 20
MAX_HEADING_LENGTH = 1_000

_POSITION_MARK = "¶"
_NUMBER = re.compile(r"[\[【〔［]\s?(\d{4,5})\s?[\]】〕］]")
_LINE_BREAK = re.compile(r"[\r\n\u2028\u2029]+")
_LONGEST_HEADING_LINE = 100
_CAPITALS = re.compile(r"[A-Z]{3,}(?:[ ,/&()-]{1,3}[A-Z]+\)?)*")
_KNOWN_HEADING = re.compile(
    r"(?i)[\[【]?(?:(?:所属)?技[术術][领領]域|背景技[术術]|(?:发明|發明|实用新型)[内內]容|附图说明|具体实施方式"
    r"|(?:technical )?field(?: of the invention)?|background(?: art| of the invention)?"
    r"|summary(?: of (?:the )?invention)?|brief description of (?:the )?drawings"
    r"|detailed description(?: of the invention)?|description of embodiments)[\]】:：]?"
)


@dataclass(frozen=True, slots=True)
class Paragraph:
    """One paragraph of a description, with the heading that it stands under."""

    number: Annotated[str, Field(max_length=MAX_NUMBER_LENGTH, description="As printed: 0012.")] = ""
    heading: Annotated[str, Field(max_length=MAX_HEADING_LENGTH)] = field(default="", repr=False)
    text: str = field(default="", repr=False)


def paragraph_labels(description: Sequence[Paragraph]) -> list[str]:
    """What names each paragraph: its printed number (0012), or else its position from one (¶12).

    No two are equal, since a number that was used before gives way to the position.
    """
    labels: dict[str, None] = {}
    for position, paragraph in enumerate(description, 1):
        number = paragraph.number
        is_usable = number and number not in labels and not number.startswith(_POSITION_MARK)
        labels[number if is_usable else f"{_POSITION_MARK}{position}"] = None
    return list(labels)


def cite_paragraph(label: str) -> str:
    """A label as it is shown. Only a printed number gets brackets, so a position is never taken for one."""
    return label if label.startswith(_POSITION_MARK) else f"[{label}]"


def split_description(text: str) -> Iterator[Paragraph]:
    """A paragraph a line. A text that has lost its line breaks is cut where the next number stands."""
    return read_paragraphs(part for line in _LINE_BREAK.split(text) for part in _cut_at_numbers(line))


def read_paragraphs(lines: Iterable[str]) -> Iterator[Paragraph]:
    """A paragraph from each line, with its leading number and the last heading above it.

    Once a number has been seen, lines without one continue that paragraph, as they do in print.
    """
    heading, number, texts = "", "", list[str]()
    is_unused_heading = False
    for line in filter(None, map(str.strip, lines)):
        numbered = _NUMBER.match(line)
        is_heading = not numbered and _is_heading(line, is_inside_paragraph=bool(number and not texts))
        if texts and (numbered or is_heading or not number):
            yield Paragraph(number, heading, "\n".join(texts))
            number, texts = "", []
        if is_heading:
            if is_unused_heading:
                yield Paragraph("", "", heading)
            heading, is_unused_heading = line, True
            continue
        if numbered:
            number, line = f"{int(numbered[1]):04}", line[numbered.end() :].lstrip()
        if line:
            texts.append(line)
            is_unused_heading = False
    if texts:
        yield Paragraph(number, heading, "\n".join(texts))
    elif is_unused_heading:
        yield Paragraph("", "", heading)


def is_section_title(line: str) -> bool:
    """One of the headings that offices prescribe, such as 背景技术."""
    return bool(_KNOWN_HEADING.fullmatch(line))


def _is_heading(line: str, *, is_inside_paragraph: bool) -> bool:
    if is_inside_paragraph or len(line) > _LONGEST_HEADING_LINE:
        return False
    # One word in capitals is as often a formula or a gene sequence.
    return is_section_title(line) or bool(" " in line and _CAPITALS.fullmatch(line))


def _cut_at_numbers(line: str) -> Iterator[str]:
    """A number out of sequence refers to another paragraph, and cuts nothing."""
    start, expected = 0, 1
    for found in _NUMBER.finditer(line):
        if not line[: min(found.start(), _LONGEST_HEADING_LINE)].strip() or int(found[1]) == expected:
            yield line[start : found.start()]
            start, expected = found.start(), int(found[1]) + 1
    yield line[start:]
