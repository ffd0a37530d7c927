"""The prior-art stage: retrieve, rerank with MVAN, let foreign art in, and collapse families."""

import heapq
import math
from bisect import bisect_left
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain
from operator import neg
from typing import NamedTuple, get_args

from models.matcher import Matcher
from schemas.batches import batched
from schemas.result import Hit, Timing, Views
from schemas.timing import timing_of
from search.document import SIDES, Card, Document, Freshness, Side
from search.families import members_by_kin
from search.index import Index
from search.retrieval import DEPTH, Candidate, Retrieved, retrieve

# Foreign art that is near enough is owed every fourth place, from the eleventh on.
_FIRST_FOREIGN_PLACE, _FOREIGN_STRIDE = 11, 4
# Near enough is within this cosine of the filing's own language, unless near copies have raised that bar.
_FOREIGN_REACH, _ALWAYS_NEAR = 0.15, 0.70
# The relevance that is shown as a score of one half, and how gently scores rise around it.
_EVEN_ODDS, _SPREAD = 9.0, 1.5
_MOST_USEFUL_FIRST = get_args(Timing)
_FILINGS_A_REQUEST = 11

WithTexts = list[tuple[Candidate, Document]]


@dataclass
class Ranking:
    hits: list[Hit]
    cards: list[Card]  # Every document that a hit names.
    freshness: Freshness  # What an arrival must be to change the list. The caller adds the time.
    sides: set[Side]  # Of all the candidates, since even one that is not listed has shaped the scores.


class _Listed(NamedTuple):
    families: list[list[Candidate]]
    limits: Freshness
    sides: set[Side]


def rank_prior_art(
    index: Index,
    matcher: Matcher,
    filings: Sequence[Document],
    *,
    top: int,
    rerank: int,
    sides: Sequence[Side] = SIDES,
) -> list[Ranking]:
    def gather(some: Sequence[Document]) -> list[tuple[Document, Retrieved, WithTexts]]:
        retrieved = retrieve(index, some, depth=max(DEPTH, top * 3 // 2), sides=sides, rarity=matcher.rarity)
        own, _ = zip(*map(split_by_language, some, (found.candidates for found in retrieved)), strict=True)
        return list(zip(some, retrieved, _with_texts(index, [found[:rerank] for found in own]), strict=True))

    # While the index answers for the next few filings, MVAN judges the last few.
    with ThreadPoolExecutor(2) as asking:
        gathered = chain.from_iterable(asking.map(gather, batched(filings, _FILINGS_A_REQUEST)))
        lists = [_list(matcher, top, *found) for found in gathered]
    kin = (key for listed in lists for member in chain(*listed.families) for key in member.card.kin)
    return list(map(partial(_ranking, members_by_kin(index, kin, sides)), filings, lists))


def _list(matcher: Matcher, top: int, filing: Document, found: Retrieved, shortlist: WithTexts) -> _Listed:
    # Whatever reaches the shortlist may be lifted any distance.
    shortlisted = min((candidate.relevance for candidate, _ in shortlist), default=math.inf)
    _rerank(matcher, filing, shortlist)
    own, foreign = split_by_language(filing, found.candidates)
    families = _collapse(_merge_languages(own, foreign))[:top]
    limits = Freshness(top=top, rests_on=tuple(found.awaited), scale=found.scale)
    if len(families) == top:
        # Foreign art is listed in order of cosine, so a newcomer must beat the best that was left out.
        listed = {member.card.key for member in chain(*families)}
        left_out = [candidate.cosine for candidate in foreign if candidate.card.key not in listed]
        limits = limits._replace(
            floor=found.scale.least_cosine,
            foreign_floor=max([min(_near_enough(own), found.scale.least_cosine), *left_out]),
            bar=min(shortlisted, families[-1][0].relevance) - found.spare_boost,
        )
    return _Listed(families, limits, {candidate.card.side for candidate in found.candidates})


def split_by_language(
    filing: Document, found: Sequence[Candidate]
) -> tuple[list[Candidate], list[Candidate]]:
    language = filing.event.language
    own = [candidate for candidate in found if candidate.card.language == language]
    return own, [candidate for candidate in found if candidate.card.language != language]


def _with_texts(index: Index, lists: Sequence[Sequence[Candidate]]) -> list[WithTexts]:
    addresses = {(found.card.side, found.card.key) for listed in lists for found in listed}
    documents = index.get(list(addresses)) if addresses else {}
    fetched = (
        [(found, documents.get((found.card.side, found.card.key))) for found in listed] for listed in lists
    )
    return [[(found, text) for found, text in listed if text and not text.tombstone] for listed in fetched]


def _rerank(matcher: Matcher, filing: Document, shortlist: WithTexts) -> None:
    verdicts = matcher.judge(filing, [text for _, text in shortlist])
    for (candidate, _), verdict in zip(shortlist, verdicts, strict=True):
        candidate.relevance += verdict.correction
        candidate.views = verdict.views


def _near_enough(own: Sequence[Candidate]) -> float:
    nearest = heapq.nlargest(_FIRST_FOREIGN_PLACE + 1, (candidate.cosine for candidate in own))
    return min(nearest[-1] - _FOREIGN_REACH, _ALWAYS_NEAR) if nearest else -1


def _merge_languages(own: list[Candidate], foreign: list[Candidate]) -> list[Candidate]:
    """Foreign art shares no words with the filing, so its relevance is that of the place it is given."""
    if not own:
        return foreign
    own = sorted(own, key=lambda candidate: -candidate.relevance)
    cosines = sorted((candidate.cosine for candidate in own), reverse=True)
    bar = _near_enough(own)
    for rank, candidate in enumerate(foreign):
        place = bisect_left(cosines, -candidate.cosine, key=neg)
        if candidate.cosine > bar:
            place = min(place, _FIRST_FOREIGN_PLACE - 1 + rank * (_FOREIGN_STRIDE - 1))
        if place < len(own):
            candidate.relevance = max(candidate.relevance, own[place].relevance)
    return sorted([*foreign, *own], key=lambda candidate: -candidate.relevance)


def _collapse(candidates: Sequence[Candidate]) -> list[list[Candidate]]:
    """Families in the order of their best members. A member that links two families joins them."""
    families: list[list[Candidate]] = []
    places: dict[str, int] = {}
    for candidate in candidates:
        first, *others = sorted({places[key] for key in candidate.card.kin if key in places}) or [
            len(families)
        ]
        if first == len(families):
            families.append([])
        joining = [candidate]
        for other in others:
            joining, families[other] = joining + families[other], []
        families[first] += joining
        places.update({key: first for member in joining for key in member.card.kin})
    return [family for family in families if family]


def _ranking(members: dict[str, list[Card]], filing: Document, listed: _Listed) -> Ranking:
    families, limits, sides = listed
    hits, cards = [], []
    for family in families:
        # The member that is shown is the one that an examiner can do most with.
        shown = min(family, key=lambda member: _MOST_USEFUL_FIRST.index(member.timing))
        relatives = {
            card.key: card
            for member in family
            for key in member.card.kin
            for card in members[key]
            if card.key != shown.card.key
            and timing_of(filing.event.dates, card.dates, published=card.side == "published")
        }
        citers = {card.key: card for member in family for card in member.cited_by}
        cards += [shown.card, *relatives.values(), *citers.values()]
        hits.append(
            Hit(
                id=shown.card.id,
                score=round(1 / (1 + math.exp((_EVEN_ODDS - family[0].relevance) / _SPREAD)), 4),
                views=shown.views or family[0].views or Views(),
                timing=shown.timing,
                family=[card.id for card in relatives.values()],
                cited_by=[card.id for card in citers.values()],
            )
        )
    rests_on = tuple(sorted({key for card in cards for key in card.kin}.union(limits.rests_on)))
    return Ranking(hits, cards, limits._replace(rests_on=rests_on), sides | {card.side for card in cards})
