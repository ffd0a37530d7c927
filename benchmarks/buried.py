"""Patents with three paragraphs of another buried in their descriptions."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from schemas.event import Event
from schemas.patents.description import Paragraph
from schemas.text.terms import terms_of

BURIED = 3
_FEWEST_TERMS = 20
# A paragraph repeats a claim or the abstract if they have this share of its runs of four terms.
_RUN, _REPEATED = 4, 0.2
_UNDATED = dict.fromkeys(("filing_date", "priority_date", "publication_date", "application_number"))


class Case(NamedTuple):
    filing: Event  # Its description lacks the buried paragraphs, so that no text is matched with itself.
    host: Event
    start: int  # Where the paragraphs stand in the host.
    disclosing: bool


def undated(event: Event) -> Event:
    """So that any patent may be cited against any other."""
    return event.model_copy(update=_UNDATED | {"cited": []})


def bury(patents: Sequence[Event], count: int) -> list[Case]:
    """So many patents each hide three paragraphs, none of which repeats a claim, in a random other.

    Two in three hide those that hold the most terms of claim 1, and the rest hide any.
    """
    chance = random.Random(0)
    order = chance.sample(list(patents), len(patents))
    cases: list[Case] = []
    for source, host in zip(order, [*order[1:], order[0]], strict=True):
        if len(cases) == count or not (starts := _suitable_starts(source)):
            continue
        disclosing = len(cases) % 3 < 2
        taken = _most_like_claim(source, starts) if disclosing else chance.choice(starts)
        start = chance.randint(0, len(host.description))
        moved = [Paragraph(text=each.text) for each in source.description[taken : taken + BURIED]]
        rest = source.description[:taken] + source.description[taken + BURIED :]
        hiding = [*host.description[:start], *moved, *host.description[start:]]
        filing = source.model_copy(update={"description": rest})
        cases.append(Case(filing, host.model_copy(update={"description": hiding}), start, disclosing))
    return cases


def _suitable_starts(patent: Event) -> list[int]:
    """Where three paragraphs in a row are of some length, and none repeats a claim or the abstract."""
    claimed = {run for text in (patent.abstract, *patent.claims) for run in _runs(terms_of(text))}
    suitable = []
    for paragraph in patent.description:
        runs = _runs(terms_of(paragraph.text))
        suitable.append(len(runs) >= _FEWEST_TERMS and len(runs & claimed) < _REPEATED * len(runs))
    return [start for start in range(len(suitable) - BURIED + 1) if all(suitable[start : start + BURIED])]


def _most_like_claim(patent: Event, starts: Sequence[int]) -> int:
    claim = set(terms_of("".join(patent.claims[:1])))
    shared = [claim.intersection(terms_of(paragraph.text)) for paragraph in patent.description]
    return max(starts, key=lambda start: len(set().union(*shared[start : start + BURIED])))


def _runs(terms: Sequence[str]) -> set[tuple[str, ...]]:
    return set(zip(*(terms[shift:] for shift in range(_RUN)), strict=False))
