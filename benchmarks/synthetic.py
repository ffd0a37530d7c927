"""Any number of made-up patents, mixed from real ones so that no encoder need run.

Each takes its title, the two halves of its abstract and its claims from patents of one subclass. So terms
are as common as in real text, and vectors cluster as real ones do. The vocabulary does not grow.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple

import numpy as np

from schemas.event import Event
from schemas.patents.description import Paragraph
from schemas.patents.numbers import family_key
from schemas.result import Hit, Result
from schemas.text.normalise import Language
from schemas.text.terms import terms_of, without_numbers
from search.document import Document, ViewTerms

# An office's back file is mostly in its own language, which is the costly case for its filings.
_FOREIGN_SHARE = 0.1
_CITING_SHARE, _CITATIONS = 0.3, 5
_PENDING_SHARE, _HITS = 0.025, 20
_DAYS_TO_PUBLICATION, _OLDEST_DAYS = 548, 20 * 365
_WEIGHTS = np.array([0.4, 0.3, 0.3], np.float32)  # Of the title's vector and those of the two halves.


class Piece(NamedTuple):
    text: str
    terms: str


class PatentMixer:
    def __init__(self, patents: Sequence[Document], described: Sequence[Event]) -> None:
        self._patents = patents
        self._vectors = np.stack([patent.vector for patent in patents if patent.vector is not None])
        self._centre = self._vectors.mean(0)
        self._vectors -= self._centre
        self._spread = np.linalg.norm(self._vectors, axis=1).mean()
        self._topics = [
            (one.event.language, "".join((one.event.ipc or one.event.cpc)[:1])[:4]) for one in patents
        ]
        self._peers, self._rows, self._descriptions = defaultdict(list), defaultdict(list), defaultdict(list)
        for row, topic in enumerate(self._topics):
            self._peers[topic].append(row)
            self._rows[topic[0]].append(row)
        for event in described:
            self._descriptions[event.language].append(event.description)
        self._languages = [name for name, _ in Counter(topic[0] for topic in self._topics).most_common()]
        self.own_language = self._languages[0]

    def patent(self, number: int, described_share: float) -> Document:
        """The same one for the same number. One in forty is a pending filing with its result."""
        chance = random.Random(number)
        language = self._languages[-1 if chance.random() < _FOREIGN_SHARE else 0]
        row = chance.choice(self._rows[language])
        peers = self._peers[self._topics[row]]
        rows = [row, *chance.choices(peers, k=3)]
        first, opening, closing, claiming = (self._patents[row] for row in rows)
        halves = _half(opening.event.abstract, 0), _half(closing.event.abstract, 1)
        is_pending = chance.random() < _PENDING_SHARE
        ages = (0, _DAYS_TO_PUBLICATION) if is_pending else (_DAYS_TO_PUBLICATION, _OLDEST_DAYS)
        filed = date.today() - timedelta(chance.randrange(*ages))
        earlier = [_id(chance.randint(0, number)) for _ in range(_HITS if is_pending else _CITATIONS)]
        event = Event.model_construct(
            type="filed" if is_pending else "published",
            id=_id(number),
            title=first.event.title,
            abstract="".join(half.text for half in halves),
            claims=claiming.event.claims,
            description=self._description(language, peers, chance)
            if chance.random() < described_share
            else [],
            filing_date=filed,
            publication_date=None if is_pending else filed + timedelta(_DAYS_TO_PUBLICATION),
            ipc=first.event.ipc,
            cpc=first.event.cpc,
            applicants=first.event.applicants,
            cited=earlier if not is_pending and chance.random() < _CITING_SHARE else [],
            priority_numbers=[],
        )
        # A mean lies nearer to the centre than its parts, and so to every query. Move it out again.
        mixed = _WEIGHTS @ self._vectors[rows[:3]]
        vector = self._centre + mixed * (self._spread / np.sqrt(mixed @ mixed))
        terms = ViewTerms(first.terms.title, " ".join(half.terms for half in halves), claiming.terms.claims)
        document = Document("published", event, terms, vector / np.sqrt(vector @ vector), first.effects)
        if is_pending:
            result = Result(
                id=event.id, prior_art=[Hit(id=id_, score=0.5, timing="before") for id_ in earlier]
            )
            keys = list(map(family_key, earlier))
            document = replace(document, side="pending", needs_result=True, result=result, depends_on=keys)
        document.paragraph_terms = [_paragraph_terms(paragraph.text) for paragraph in event.description]
        return document

    def _description(
        self, language: Language, peers: Sequence[int], chance: random.Random
    ) -> list[Paragraph]:
        """A real one, in which half of the paragraphs give way to text of the patent's own subclass."""
        return [
            paragraph
            if chance.random() < 0.5
            else Paragraph(text=_half(self._patents[chance.choice(peers)].event.abstract, place % 2).text)
            for place, paragraph in enumerate(chance.choice(self._descriptions[language]))
        ]


def _id(number: int) -> str:
    return f"CN{300_000_000 + number}A"


@cache
def _half(text: str, which: int) -> Piece:
    middle = text.find(" ", len(text) // 2) if text.isascii() else len(text) // 2
    half = (text[:middle], text[middle:])[which]
    return Piece(half, " ".join(terms_of(half)))


@cache
def _paragraph_terms(text: str) -> str:
    return " ".join(without_numbers(" ".join(terms_of(text))))
