"""A patent's text as safe HTML, with highlights."""

import html
import re
from collections.abc import Iterable

from markupsafe import Markup, escape

from patsift.desk.search.excerpts import merge_spans
from schemas.effects import Span

_ENTITY = re.compile(r"&#?\w{1,31};")
# Dropping these would turn 10<sup>3</sup> into 103. Matched after escaping, so no attribute gets through.
_SUB_OR_SUP = re.compile(
    r"&lt;(su[bp])&gt;((?:[^&<]|<mark>[^&<]{1,40}</mark>){1,40})&lt;/\1&gt;", re.IGNORECASE
)


def highlighted(text: str, spans: Iterable[Span] = ()) -> Markup:
    """A patent's text as HTML, the spans in <mark>. Of its own markup, only <sub> and <sup> are kept."""
    parts, position = [], 0
    for start, end in merge_spans(spans):
        parts += [_escaped(text[position:start]), "<mark>", _escaped(text[start:end]), "</mark>"]
        position = end
    parts.append(_escaped(text[position:]))
    return Markup(_SUB_OR_SUP.sub(r"<\1>\2</\1>", "".join(parts)))


def _escaped(text: str) -> str:
    return str(escape(_ENTITY.sub(lambda entity: html.unescape(entity[0]), text)))
