"""The first pass: a document cut into passages, and those that hold most of a feature's words."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from models.disclosure.features import Feature
from models.disclosure.quantities import are_met, quantities_of
from models.disclosure.vocabulary import Floats, Vocabulary, WordSet
from models.disclosure.words import plain, stems_of
from schemas.event import Event
from schemas.evidence import View

MAX_CHARACTERS = 1_000_000
# Sizes are in bytes of UTF-8: about six to an English word, and six to a Chinese one.
_LONG_SENTENCE, _SHORTEST_CLAUSE, _LONGEST_CLAUSE, _LONGEST_PASSAGE = 180, 60, 288, 384
_MOST_CLAUSES = 4
# No passage holds more, and memory grows with a feature's words times the document's.
_MOST_WORDS = 100
# Of two passages with the same words, the shorter wins.
_COST_PER_BYTE = 0.001 / 6
# A passage with the claimed numbers wins over one that has this much more of the words.
_WORTH_OF_NUMBERS, _CHECKED_FOR_NUMBERS = 0.25, 40
_SENTENCE_END = re.compile(
    r"[。；;！？]\s*|(?<!\b[Ff]ig)(?<!FIG)(?<!FIGS)(?<!\bNo)(?<!\bal)(?<!e\.g)(?<!i\.e)\.\s+(?=[A-Z(])"
)
_COMMA = re.compile(r"[，：]\s*|[,:](?!\d)\s*")


class Text(NamedTuple):
    """A title, an abstract, a claim or a paragraph. `position` counts from 0 within its view."""

    view: View
    position: int
    text: str


class Candidate(NamedTuple):
    source: Text
    start: int
    end: int
    overlap: float  # The share of the feature's words that it holds, with rare words counting more.

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]


def texts_of(event: Event) -> Iterator[Text]:
    """The description comes first, so that it is cited where a claim repeats it."""
    yield from (Text("description", at, paragraph.text) for at, paragraph in enumerate(event.description))
    yield from (Text("claims", at, claim) for at, claim in enumerate(event.claims))
    yield Text("abstract", 0, event.abstract)
    yield Text("title", 0, event.title)


class SplitDocument:
    """A passage is one to four clauses that follow each other in one text."""

    def __init__(self, vocabulary: Vocabulary, event: Event) -> None:
        self._vocabulary = vocabulary
        self.texts = list(texts_of(event))
        self.language = event.language
        self.is_whole = True
        clauses, stems, left = [], list[str](), MAX_CHARACTERS
        for number, source in enumerate(self.texts):
            if source.view == "description" and (left := left - len(source.text)) < 0:
                self.is_whole = False
                continue
            for start, end in _clauses(source.text):
                clause = source.text[start:end]
                if found := stems_of(clause):
                    clauses.append((number, start, end, len(stems), _size(clause)))
                    stems += found
        self.words = WordSet(vocabulary, stems)
        self.counts = np.bincount(self.words.sequence)
        columns = np.array(clauses, np.intp).reshape(-1, 5).T
        self._text_numbers, self._starts, self._ends, self._first_words, self._sizes = columns

    def overlaps(self, feature: Feature) -> Floats:
        """[clauses, length - 1]: the overlap of the passage that starts at each clause, or -1."""
        count, stems = len(self._starts), list(dict.fromkeys(feature.stems))[:_MOST_WORDS]
        overlaps = np.full((count, _MOST_CLAUSES), -1, np.float32)
        if not count or not stems:
            return overlaps
        weights = self._vocabulary.idf(stems) + 1
        in_clause = np.maximum.reduceat(
            self.words.matches(stems)[:, self.words.sequence], self._first_words, 1
        )
        held, sizes = in_clause, self._sizes
        for more in range(min(_MOST_CLAUSES, count)):
            if more:
                held, sizes = np.maximum(held[:, :-1], in_clause[:, more:]), sizes[:-1] + self._sizes[more:]
            fits = (self._text_numbers[more:] == self._text_numbers[: count - more]) & (
                sizes <= _LONGEST_PASSAGE
            )
            overlaps[: count - more, more] = np.where(
                fits, weights @ held / weights.sum() - _COST_PER_BYTE * sizes, -1
            )
        return overlaps

    def best_passages(self, feature: Feature, count: int) -> list[Candidate]:
        """The best passage of each of the best texts, best first."""
        overlaps = self.overlaps(feature)
        merits = overlaps.copy()
        if feature.quantities:
            for place in np.argsort(-overlaps, axis=None, kind="stable")[:_CHECKED_FOR_NUMBERS]:
                candidate = self._candidate(overlaps, int(place))
                if candidate and are_met(feature.quantities, quantities_of(plain(candidate.text))):
                    merits.flat[place] += _WORTH_OF_NUMBERS
        best: list[Candidate] = []
        while len(best) < count and merits.max(initial=0) > 0:
            place = int(merits.argmax())
            best += filter(None, [self._candidate(overlaps, place)])
            merits[self._text_numbers == self._text_numbers[place // _MOST_CLAUSES]] = -1
        return best

    def _candidate(self, overlaps: Floats, place: int) -> Candidate | None:
        first, more = divmod(place, _MOST_CLAUSES)
        if overlaps[first, more] <= 0:
            return None
        source, start = self.texts[self._text_numbers[first]], int(self._starts[first])
        end = start + len(source.text[start : self._ends[first + more]].rstrip(" \n,，;；:："))
        return Candidate(source, start, end, float(overlaps[first, more]))


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _clauses(text: str) -> Iterator[tuple[int, int]]:
    """Sentences. A long one is cut at commas, and whatever is still too long at spaces."""
    ends = [0, *(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]
    for start, end in pairwise(ends):
        if (left := _size(text[start:end])) > _LONG_SENTENCE:
            for comma in _COMMA.finditer(text, start, end):
                size = _size(text[start : comma.end()])
                if size >= _SHORTEST_CLAUSE and left - size >= _SHORTEST_CLAUSE / 2:
                    yield from _evenly(text, start, comma.end())
                    start, left = comma.end(), left - size
        if start < end:
            yield from _evenly(text, start, end)


def _evenly(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    for pieces in range(math.ceil(_size(text[start:end]) / _LONGEST_CLAUSE), 1, -1):
        cut = start + (end - start) // pieces
        cut = text.find(" ", cut, min(cut + 20, end)) + 1 or cut
        yield start, cut
        start = cut
    yield start, end
