"""Families in the index: documents that share a number, an application or a family id."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from schemas.batches import batched
from search.document import ONE_COPY, Card, Document, Side
from search.filters import AllOf, OneOf
from search.index import Index, Query

_KEYS_A_QUERY = 200
_MEMBERS_A_QUERY = 5000


def members_by_kin(index: Index, keys: Iterable[str], sides: Sequence[Side]) -> dict[str, list[Card]]:
    """The documents that carry each key of kinship, whatever their dates."""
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
        for key in card.kin:
            members[key].append(card)
    return members


def kin_of(index: Index, filings: Sequence[Document], sides: Sequence[Side]) -> list[list[str]]:
    """Each filing's keys of kinship, with those that only its other publications state."""
    own = [filing.event.kin for filing in filings]
    members = members_by_kin(index, (key for keys in own for key in keys), sides)
    return [
        sorted({*keys, *(more for key in keys for card in members[key] for more in card.kin)}) for keys in own
    ]
