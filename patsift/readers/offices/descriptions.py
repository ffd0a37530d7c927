"""A description's paragraphs from XML. The offices differ only in what they call the elements."""

import re
from collections.abc import Iterator

from lxml.etree import _Element as Element

from patsift.readers.offices.elements import content
from schemas.patents.description import MAX_HEADING_LENGTH, Paragraph, is_section_title

_PARAGRAPHS, _HEADINGS = ("p", "Paragraphs"), ("heading", "Heading")
_NUMBER = re.compile(r"\d{1,6}[a-z]?(?:\.\d{1,3})?")


def paragraphs_in(description: Element | None) -> list[Paragraph]:
    found: list[tuple[str, str, list[str]]] = []
    heading, can_continue = "", False
    for element in _blocks(description) if description is not None else ():
        if not (text := content(element)):
            continue
        number = _number(element)
        # CNIPA numbers its headings as paragraphs.
        if (element.tag in _HEADINGS and len(text) <= MAX_HEADING_LENGTH) or is_section_title(text):
            heading, can_continue = text, False
        elif can_continue and not number:
            # A list, a table or a formula that is printed under the number above it.
            found[-1][2].append(text)
        else:
            found.append((number, heading, [text]))
            can_continue = bool(number)
    return [Paragraph(number, heading, "\n".join(texts)) for number, heading, texts in found]


def _blocks(parent: Element) -> Iterator[Element]:
    for child in parent:
        if child.tag in (*_PARAGRAPHS, *_HEADINGS):
            yield child
        else:
            yield from _blocks(child)


def _number(element: Element) -> str:
    """`0000` and `XXXX` stand for none."""
    found = _NUMBER.search(element.get("num", ""))
    return found[0] if found and found[0].strip("0") else ""
