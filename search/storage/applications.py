"""Pairs a pending filing with its publication, where that arrived under another number."""

from collections.abc import Sequence

from search.document import DocumentSummary, Side
from search.index import Index
from search.prior_art.families import members_by_key


def same_application(index: Index, documents: Sequence[DocumentSummary]) -> dict[str, list[DocumentSummary]]:
    """For each document's key, the other side's documents of the same application, the earliest first."""
    found = {}
    other_sides: dict[Side, Side] = {"pending": "published", "published": "pending"}
    for side, other_side in other_sides.items():
        own = [document for document in documents if document.side == side]
        members = members_by_key(index, (key for each in own for key in _own_keys(each)), [other_side])
        for document in own:
            others = {
                other for key in _own_keys(document) for other in members[key] if _is_same(document, other)
            }
            found[document.key] = sorted(others, key=lambda other: (str(other.dates.publication), other.key))
    return found


def _own_keys(document: DocumentSummary) -> set[str]:
    return {key for key in document.family_keys if not key.startswith("family:")}


def _is_same(one: DocumentSummary, other: DocumentSummary) -> bool:
    if one.key == other.key or _own_keys(one).isdisjoint(other.family_keys):
        return False
    # A bare application number may be any office's, so the filing date must bear it out.
    return bool(one.office and other.office) or (
        one.dates.filing is not None and one.dates.filing == other.dates.filing
    )
