"""Where the words of a search stand in a document's text as it was sent, and a few lines around them."""

import html
import os
import re
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import lru_cache
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from patsift.desk.search.results import Sought
from schemas.effects import Span
from schemas.event import Event
from schemas.patents.claims import claim_number
from schemas.patents.description import cite_paragraph, paragraph_labels
from schemas.text.normalise import normalise
from schemas.text.terms import terms_of
from schemas.text.tokens import PAUSE, tokens_of
from search.filters import AnyOf, Filter, Followed, Phrase, Word

View = Literal["abstract", "claims", "description"]

_LENGTH = {"zh": 140, "en": 270}
_HAN = "\u3400-\u9fff"
_LETTER = rf"[^\W_{_HAN}]"
_RUN = re.compile(rf"(?P<chinese>[{_HAN}]+)|{_LETTER}+")
_PIECE = re.compile(
    rf"(?P<word>[{_HAN}]|{_LETTER}(?:{_LETTER}|(?:</?su[bp]>)+(?={_LETTER})|&[A-Za-z](?:uml|acute|grave);)*)"
    rf"|(?P<pause>(?<=[{_HAN}])\s*[,.;:!?、。，；：！？．]+(?=\s*[{_HAN}]))"
    r"|</?[a-z]{1,10} ?/?>|&#?\w{1,31};",
    re.IGNORECASE,
)


class Excerpt(BaseModel):
    view: View
    claim: int | None = None
    paragraph: str | None = Field(default=None, description="Its number, or ¶ and its position.")
    text: str = ""
    spans: list[Span] = Field(default=[], description="The highlights, as code-point offsets into `text`.")

    @property
    def place(self) -> str:
        if self.paragraph:
            return cite_paragraph(self.paragraph)
        return f"claim {self.claim}" if self.claim else self.view


class _Pattern(NamedTuple):
    """A `Phrase` or a `Followed`, for tokens that each end in a space. Its groups are the words."""

    expression: re.Pattern[str]
    needles: tuple[str, ...]  # A text that lacks one of these cannot match, and need not be cut into tokens.


def excerpts(event: Event, sought: Sought) -> list[Excerpt]:
    """The abstract, the claim and the paragraph that add most to showing the match. There is always one."""
    views: dict[View, Sequence[str]] = {
        "abstract": [event.abstract] if event.abstract else [],
        "claims": event.claims,
        "description": [paragraph.text for paragraph in event.description],
    }
    chosen: list[tuple[View, int]] = []
    missing = list(sought.texts)
    for view, texts in views.items():
        place, held = _best_text(texts, view, missing)
        if held:
            chosen.append((view, place))
        held += _best_text([event.title], "title", missing)[1]
        missing = [where for where in missing if where not in held]
    if not chosen:
        openings = [(view, 0) for view, texts in views.items() if texts]
        marked = (place for place in openings if term_spans(views[place[0]][0], sought.terms))
        chosen = [next(marked, openings[0])] if openings else []
    return [_excerpt(event, view, place, views[view][place], sought) for view, place in chosen] or [
        Excerpt(view="abstract")
    ]


def _best_text(texts: Sequence[str], field: str, wanted: Sequence[AnyOf]) -> tuple[int, list[AnyOf]]:
    """The first of the texts that meet the most conditions, and those conditions."""
    conditions = [(where, patterns) for where in wanted if (patterns := _patterns(where, field))]
    best: tuple[int, list[AnyOf]] = (0, [])
    for place, text in enumerate(texts):
        if len(best[1]) == len(conditions):
            break
        folded = (text if text.isascii() else normalise(text)).lower()
        possible = [
            (where, patterns)
            for where, patterns in conditions
            if "<" in folded or any(all(map(folded.__contains__, each.needles)) for each in patterns)
        ]
        if len(possible) > len(best[1]):
            joined = " ".join(tokens_of(text)) + " "
            held = [
                where for where, patterns in possible if any(p.expression.search(joined) for p in patterns)
            ]
            best = max(best, (place, held), key=lambda each: len(each[1]))
    return best


def _excerpt(event: Event, view: View, place: int, text: str, sought: Sought) -> Excerpt:
    found = sought_spans(text, view, sought)
    spans = merge_spans([*found, *term_spans(text, sought.terms)])
    claim = (claim_number(text) or place + 1) if view == "claims" else None
    paragraph = paragraph_labels(event.description)[place] if view == "description" else None
    text, spans = _cut(text, spans, found or spans, _LENGTH[event.language])
    return Excerpt(view=view, claim=claim, paragraph=paragraph, text=text, spans=spans)


def title_spans(event: Event, sought: Sought) -> list[Span]:
    return merge_spans([*sought_spans(event.title, "title", sought), *term_spans(event.title, sought.terms)])


def sought_spans(text: str, field: str, sought: Sought) -> list[Span]:
    """Where the words, phrases and pairs that were sought in this field stand in the text."""
    patterns = [pattern for where in sought.texts for pattern in _patterns(where, field)]
    if not patterns:
        return []
    joined, starts, ends = "", {}, {}
    for token, (start, end) in _placed_tokens(text):
        starts[len(joined)] = start
        joined += f"{token} "
        ends[len(joined)] = end
    return merge_spans(
        (starts[match.start(group)], ends[match.end(group)])
        for pattern in patterns
        for match in pattern.expression.finditer(joined)
        for group in range(1, pattern.expression.groups + 1)
    )


def _placed_tokens(text: str) -> Iterator[tuple[str, Span]]:
    for piece in _PIECE.finditer(text):
        if piece["word"]:
            yield from ((token, piece.span()) for token in _tokens_of_word(piece[0]))
        elif piece["pause"]:
            yield PAUSE, piece.span()


@lru_cache(maxsize=50_000)
def _tokens_of_word(word: str) -> list[str]:
    return tokens_of(html.unescape(word))


def _patterns(where: AnyOf, field: str) -> list[_Pattern]:
    return [_pattern(part) for part in where.parts if getattr(part, "field", None) == field]


@lru_cache(maxsize=2_000)
def _pattern(where: Filter) -> _Pattern:
    match where:
        case Followed(_, first, second, gap):
            words, body = first + second, rf"({_sequence(first)})(?:\S+ ){{0,{gap}}}?({_sequence(second)})"
        case Phrase(_, words):
            body = f"({_sequence(words)})"
    needles = (os.path.commonprefix([*word.tokens, *word.prefixes]) for word in words)  # noqa: RUF071
    return _Pattern(re.compile(rf"(?<!\S){body}"), tuple(needle for needle in needles if needle != PAUSE))


def _sequence(words: Iterable[Word]) -> str:
    def choices(word: Word) -> list[str]:
        return [*map(re.escape, word.tokens), *(rf"{re.escape(prefix)}\S*" for prefix in word.prefixes)]

    return "".join(f"(?:{'|'.join(choices(word))}) " for word in words)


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


def _cut(text: str, spans: list[Span], focus: list[Span], length: int) -> tuple[str, list[Span]]:
    """The part of the text, of about that length, that holds the most of `focus`, and the spans in it."""
    if len(text) <= length:
        return text, spans
    start = max(0, min(_densest(focus, length * 3 // 4) - length // 4, len(text) - length))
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
