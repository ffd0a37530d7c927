"""Families in the index: documents that share a number, an application, a priority or a family id."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from schemas.batches import batched
from search.document import ONE_COPY, Card, Document, Side
from search.filters import AllOf, OneOf
from search.index import Index, Query

_KEYS_A_QUERY = 200
_MEMBERS_A_QUERY = 5000


def members_by_kin(index: Index, keys: Iterable[str], sides: Sequence[Side]) -> dict[str, list[Card]]:
    """The documents that have or claim each key, whatever their dates."""
    queries = [
        Query(_MEMBERS_A_QUERY, AllOf([OneOf("kin", some), ONE_COPY]), sides)
        for some in batched(sorted(set(keys)), _KEYS_A_QUERY)
    ]
    cards = {
        match.card.key: match.card
        for matches in (index.search(queries) if queries else ())
        for match in matches
    }
    members = defaultdict(list)
    for _, card in sorted(cards.items()):
        for key in card.related_keys:
            members[key].append(card)
    return members


def related_keys(
    index: Index, filings: Sequence[Document], sides: Sequence[Side], office: str | None
) -> list[list[str]]:
    """For each filing, the keys of what is never its prior art: itself, its family and its priorities.

    Its other publications may state a family id or a priority that the filing itself does not.
    """
    own = [set(filing.event.kin_at(office)) for filing in filings]
    members = members_by_kin(index, set().union(*own), sides)
    related = []
    for filing, kin in zip(filings, own, strict=True):
        keys = kin.union(filing.event.priority_keys)
        for member in (card for key in kin for card in members[key]):
            # A later application that claims this one may claim strangers too.
            if member.key != filing.key and not kin.isdisjoint(member.kin):
                keys.update(_certain_keys(member))
        related.append(sorted(keys))
    return related


def _certain_keys(member: Card) -> list[str]:
    """With no office, a bare application number has a key for every office, and most name strangers."""
    kin = [key for key in member.kin if member.office or not key.startswith("application:")]
    return [*kin, *member.priorities]


def first_of_each_family(cards: Iterable[Card]) -> list[Card]:
    firsts = []
    seen: set[str] = set()
    for card in cards:
        keys = card.related_keys
        if seen.isdisjoint(keys):
            firsts.append(card)
        seen.update(keys)
    return firsts
