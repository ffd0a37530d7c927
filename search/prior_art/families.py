"""Families in the index: documents that share a number, an application, a priority or a family id."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from schemas.batches import batched
from search.document import ONE_COPY, Document, DocumentSummary, Side, related_to
from search.filters import AllOf
from search.index import Index, Query

_KEYS_PER_QUERY = 200
_MEMBERS_PER_QUERY = 5000


def members_by_key(
    index: Index, keys: Iterable[str], sides: Sequence[Side]
) -> dict[str, list[DocumentSummary]]:
    """The documents that have or claim each key, whatever their dates."""
    queries = [
        Query(_MEMBERS_PER_QUERY, AllOf([related_to(some), ONE_COPY]), sides)
        for some in batched(sorted(set(keys)), _KEYS_PER_QUERY)
    ]
    summaries = {
        match.summary.key: match.summary
        for matches in (index.search(queries) if queries else ())
        for match in matches
    }
    members = defaultdict(list)
    for _, summary in sorted(summaries.items()):
        for key in summary.related_keys:
            members[key].append(summary)
    return members


def related_keys(
    index: Index, filings: Sequence[Document], sides: Sequence[Side], office: str | None
) -> list[list[str]]:
    """For each filing, the keys of what is never its prior art: itself, its family and its priorities.

    Its other publications may state a family id or a priority that the filing itself does not.
    """
    own = [set(filing.event.family_keys_at(office)) for filing in filings]
    members = members_by_key(index, set().union(*own), sides)
    related = []
    for filing, family_keys in zip(filings, own, strict=True):
        keys = family_keys.union(filing.event.priority_keys)
        for member in (summary for key in family_keys for summary in members[key]):
            # A later application that claims this one may claim strangers too.
            if member.key != filing.key and not family_keys.isdisjoint(member.family_keys):
                keys.update(_certain_keys(member))
        related.append(sorted(keys))
    return related


def _certain_keys(member: DocumentSummary) -> list[str]:
    """With no office, a bare application number has a key for every office, and most name strangers."""
    family_keys = [key for key in member.family_keys if member.office or not key.startswith("application:")]
    return [*family_keys, *member.priority_keys]


def first_of_each_family(summaries: Iterable[DocumentSummary]) -> list[DocumentSummary]:
    firsts = []
    seen: set[str] = set()
    for summary in summaries:
        keys = summary.related_keys
        if seen.isdisjoint(keys):
            firsts.append(summary)
        seen.update(keys)
    return firsts
