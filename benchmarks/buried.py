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


def undated(event: Event) -> Event:
    """So that any patent may be cited against any other."""
    return event.model_copy(update=_UNDATED | {"cited": []})


def bury(patents: Sequence[Event], seed: int = 0) -> list[Case]:
    """Each patent that has suitable paragraphs hides them in another, chosen at random."""
    chance = random.Random(seed)
    order = chance.sample(list(patents), len(patents))
    cases = []
    for source, host in zip(order, [*order[1:], order[0]], strict=True):
        if not (starts := _suitable_starts(source)):
            continue
        taken, start = chance.choice(starts), chance.randint(0, len(host.description))
        moved = [Paragraph(text=each.text) for each in source.description[taken : taken + BURIED]]
        rest = source.description[:taken] + source.description[taken + BURIED :]
        hiding = [*host.description[:start], *moved, *host.description[start:]]
        filing = source.model_copy(update={"description": rest})
        cases.append(Case(filing, host.model_copy(update={"description": hiding}), start))
    return cases


def _suitable_starts(patent: Event) -> list[int]:
    """Where three paragraphs in a row are of some length, and none repeats a claim or the abstract."""
    claimed = {run for text in (patent.abstract, *patent.claims) for run in _runs(terms_of(text))}
    suitable = []
    for paragraph in patent.description:
        runs = _runs(terms_of(paragraph.text))
        suitable.append(len(runs) >= _FEWEST_TERMS and len(runs & claimed) < _REPEATED * len(runs))
    return [start for start in range(len(suitable) - BURIED + 1) if all(suitable[start : start + BURIED])]


def _runs(terms: Sequence[str]) -> set[tuple[str, ...]]:
    return set(zip(*(terms[shift:] for shift in range(_RUN)), strict=False))
