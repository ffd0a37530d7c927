"""Find a query's terms in text as it was sent, and highlight them in safe HTML."""

import html
import re
from collections.abc import Iterable, Set

from markupsafe import Markup, escape

from schemas.effects import Span
from schemas.event import Event
from schemas.patents.claims import independent_claims
from schemas.text.normalise import normalise
from schemas.text.terms import terms_of

_EXCERPT_LENGTH = {"zh": 140, "en": 270}
_MAX_CLAIMS_LENGTH = 5_000
_RUN = re.compile(r"(?P<chinese>[\u3400-\u9fff]+)|[^\W_\u3400-\u9fff]+")
_ENTITY = re.compile(r"&#?\w{1,31};")
# Dropping these would turn 10<sup>3</sup> into 103. Matched after escaping, so no attribute gets through.
_SUB_OR_SUP = re.compile(
    r"&lt;(su[bp])&gt;((?:[^&<]|<mark>[^&<]{1,40}</mark>){1,40})&lt;/\1&gt;", re.IGNORECASE
)


def merge_spans(spans: Iterable[Span]) -> list[Span]:
    """Sort the spans, and merge those that touch or overlap."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def term_spans(text: str, terms: Set[str]) -> list[Span]:
    """Where the index terms occur in the text, whatever its case, inflection or script variant."""
    spans: list[Span] = []
    for run in _RUN.finditer(text) if terms else ():
        if not run["chinese"]:
            if not terms.isdisjoint(terms_of(run[0])):
                spans.append(run.span())
            continue
        folded = normalise(run[0])[: len(run[0])]
        for at in range(len(folded)):
            for piece in (folded[at], folded[at : at + 2]):
                if piece in terms:
                    spans.append((run.start() + at, run.start() + at + len(piece)))
    return merge_spans(spans)


def excerpt(event: Event, terms: Set[str]) -> tuple[str, list[Span]]:
    """A few lines that show why a document matched, and where the terms occur in them."""
    text, spans = event.abstract, term_spans(event.abstract, terms)
    if not text or (terms and not spans):
        claims = " ".join(independent_claims(event.claims))[:_MAX_CLAIMS_LENGTH]
        if (in_claims := term_spans(claims, terms)) or not text:
            text, spans = claims, in_claims
    return _cut(text, spans, _EXCERPT_LENGTH[event.language])


def _cut(text: str, spans: list[Span], length: int) -> tuple[str, list[Span]]:
    """The part of the text, of about that length, that holds the most spans."""
    if len(text) <= length:
        return text, spans
    start = max(0, min(_densest(spans, length * 3 // 4) - length // 4, len(text) - length))
    end = start + length
    # Cut alphabetic text between words.
    if start and (space := text.find(" ", start, start + 20)) >= 0:
        start = space + 1
    if end < len(text) and (space := text.rfind(" ", end - 20, end)) >= 0:
        end = space
    lead = "…" if start else ""
    shift = len(lead) - start
    inside = [(max(a, start) + shift, min(b, end) + shift) for a, b in spans if a < end and b > start]
    return lead + text[start:end] + ("…" if end < len(text) else ""), inside


def _densest(spans: list[Span], width: int) -> int:
    best_start = best_count = first = 0
    for last, (_, end) in enumerate(spans):
        while first < last and end - spans[first][0] > width:
            first += 1
        if last - first + 1 > best_count:
            best_start, best_count = spans[first][0], last - first + 1
    return best_start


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
