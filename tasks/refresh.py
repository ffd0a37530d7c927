"""Which stored results a later arrival may change.

A document is stored with a `news` flag. Announcing it marks the results that it may enter or leave as stale,
and only then clears the flag. The pipeline ranks each stale result again once, however many arrivals marked
it. Both marks live in the documents, so no crash loses one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import get_args

from schemas.batches import batched
from schemas.event import Event
from schemas.numbers import document_key
from schemas.text import Language
from schemas.timing import timing_of
from search.document import Card, Document, flagged
from search.filters import AllOf, AnyOf, Between, Filter, Not, OneOf
from search.index import Address, Index, Match, Query
from search.rules import citable_from
from tasks.clock import Clock
from tasks.lifecycle import can_be_hit
from tasks.results import marked_stale
from tasks.writing import rewrite

# A hit is chosen by its words too, so it may be a little less similar than every hit so far.
OWN_MARGIN = 0.04
# Foreign art is chosen by its vector alone, so this only allows for rounding.
FOREIGN_MARGIN = 0.01
SEARCH_SIZES = (48, 400, 5000)
_WRITE_BATCH = 256


def announce(index: Index, news: Sequence[Document]) -> None:
    """Mark every result that these documents may change as stale, then clear their `news` flag."""
    clock = Clock(index)
    now = clock.tick() if any(document.arrived is None for document in news) else 0
    arrivals = [replace(document, arrived=document.arrived or now) for document in news]
    latest = max(document.arrived or 0 for document in arrivals)
    clock.announce(latest)

    newcomers = [document for document in arrivals if can_be_hit(document)]
    affected = {*_naming_or_open(index, arrivals, newcomers), *_within_floor(index, newcomers)}
    for addresses in batched(sorted(affected), _WRITE_BATCH):
        rewrite(index, index.get(addresses).values(), lambda document: marked_stale(document, latest))

    announced = {document.address: (document.event, can_be_hit(document)) for document in news}

    def cleared(document: Document) -> Document | None:
        unchanged = announced[document.address] == (document.event, can_be_hit(document))
        return replace(document, news=False) if unchanged and document.news else None

    rewrite(index, news, cleared)


def strike(index: Index, withdrawals: Sequence[Event]) -> None:
    """Take withdrawn filings out of the stored results at once. The refresh fills the lists again later."""
    withdrawn = {event.key for event in withdrawals}
    kin = [key for event in withdrawals for key in event.kin]

    def struck(document: Document) -> Document | None:
        if document.result is None:
            return None
        hits = [
            hit.model_copy(
                update={"family": [id_ for id_ in hit.family if document_key(id_) not in withdrawn]}
            )
            for hit in document.result.prior_art
            if document_key(hit.id) not in withdrawn
        ]
        if hits == document.result.prior_art:
            return None
        return replace(document, result=document.result.model_copy(update={"prior_art": hits}))

    for documents in batched(index.scan(OneOf("rests_on", kin), ["pending"]), _WRITE_BATCH):
        rewrite(index, documents, struck)


def _may_cite(newcomer: Document) -> Filter:
    first = citable_from(newcomer.event.dates, published=newcomer.side == "published")
    return AnyOf([Between("filing_date", first=first), Not(Between("filing_date"))])


def _naming_or_open(index: Index, arrivals: list[Document], newcomers: list[Document]) -> Iterator[Address]:
    """Results that name an arrival or its family; and those with room for any citable arrival."""
    in_order = sorted(arrivals, key=lambda document: document.arrived or 0)
    arrived = {kin: document.arrived or 0 for document in in_order for kin in document.event.kin}
    cards = [(document.card, document.arrived or 0) for document in newcomers]
    where = AllOf([flagged("fresh"), AnyOf([OneOf("rests_on", list(arrived)), flagged("open")])])
    for document in index.scan(where):
        freshness, card = document.freshness, document.card
        if any(arrived.get(kin, 0) > freshness.seen for kin in freshness.rests_on) or (
            freshness.floor is None and any(_is_new_art(card, *newcomer) for newcomer in cards)
        ):
            yield document.address


def _within_floor(index: Index, newcomers: list[Document]) -> Iterator[Address]:
    """Results whose least similar hit is no nearer to the filing than a newcomer is.

    Floors differ from result to result, so a search is widened for as long as its far half still has some.
    """
    # Each language by itself, or the newcomer's own would hide the results in the other.
    searches = list(product(newcomers, get_args(Language)))
    for size in SEARCH_SIZES:
        if not searches:
            return
        queries = [
            Query(
                size,
                AllOf([flagged("fresh"), _may_cite(new), OneOf("language", [language])]),
                vector=new.vector,
            )
            for new, language in searches
        ]
        unfinished = []
        for (newcomer, language), matches in zip(searches, index.search(queries), strict=True):
            card = newcomer.card
            for match in matches:
                if _reaches_floor(match, card) and _is_new_art(match.card, card, newcomer.arrived or 0):
                    yield match.card.side, match.card.key
            if len(matches) == size and any(_reaches_floor(match, card) for match in matches[size // 2 :]):
                unfinished.append((newcomer, language))
        searches = unfinished


def _reaches_floor(match: Match, newcomer: Card) -> bool:
    result = match.card
    if result.floor is None:
        return False
    if result.language == newcomer.language:
        return match.score >= result.floor - OWN_MARGIN
    return match.score >= result.foreign_floor - FOREIGN_MARGIN


def _is_new_art(filing: Card, newcomer: Card, arrived: int) -> bool:
    return (
        arrived > filing.seen
        and set(filing.kin).isdisjoint(newcomer.kin)
        and timing_of(filing.dates, newcomer.dates, published=newcomer.side == "published") is not None
    )
