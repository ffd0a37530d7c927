"""Clauses of an abstract, and their words. Chinese drafters put structure and benefit in one sentence."""

import re
from collections.abc import Iterable

import rjieba

from schemas.effects import Span
from schemas.text.normalise import normalise

_BREAK = re.compile(
    r"""
    (?P<entity>&\#?\w{1,31};)
    | [，。；！？：!?;\n\0] | (?<!\d)[,:] | [,:](?!\d)  # not 1,000 or 3:1
    | (?<!\be\.g)(?<!\bi\.e)(?<!\b[Ff]ig)(?<!\bFIG)(?<!\bNo)\.(?=\s|$|[\u3400-\u9fff])
    | \s(?=(?:thereby|whereby|so\ that|so\ as\ to|in\ order\ to|resulting\ in|which|while)\s)
    """,
    re.VERBOSE,
)
_ITEM_BREAK = re.compile("、| and ")
_LETTER = re.compile(r"[^\W\d_]")
_RUN = re.compile(r"([\u3400-\u9fff]+)|([^\W\d_\u3400-\u9fff]{1,40})|\d+|([、%])")


def split_clauses(text: str) -> list[Span]:
    """Code-point offsets of the clauses, without their punctuation. A clause holds at least one letter."""
    breaks = [found.span() for found in _BREAK.finditer(text) if not found["entity"]]
    spans, start = [], 0
    for end, after in [*breaks, (len(text), len(text))]:
        piece = text[start:end]
        if _LETTER.search(piece):
            spans.append((end - len(piece.lstrip()), start + len(piece.rstrip())))
        start = after
    return spans


def split_phrases(text: str, clause: Span) -> list[Span]:
    """The items of a clause that lists several, as 成本低、精度高 does."""
    edges = [edge for found in _ITEM_BREAK.finditer(text, *clause) for edge in found.span()]
    spans = zip([clause[0], *edges[1::2]], [*edges[::2], clause[1]], strict=True)
    return [span for span in spans if _LETTER.search(text, *span)]


def join_clauses(clauses: list[Span], chosen: Iterable[int]) -> list[Span]:
    """The spans of the chosen clauses, where neighbours run together."""
    spans: list[Span] = []
    last = None
    for place in sorted(chosen):
        start = spans.pop()[0] if last == place - 1 else clauses[place][0]
        spans.append((start, clauses[place][1]))
        last = place
    return spans


def words_of(text: str) -> list[str]:
    """Unlike index terms, words keep "thereby" and 本发明, which often announce an effect."""
    words: list[str] = []
    for han, letters, mark in _RUN.findall(normalise(text).lower()):
        if han:
            words += rjieba.cut(han, False)
        else:
            words.append(letters or mark or "0")
    return words
