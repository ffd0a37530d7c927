"""Ranks prior art for some filings: retrieve, rerank with MVAN, and make one hit of each family."""

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from models.reranker.reranker import Reranker
from schemas.batches import batched
from schemas.result import Hit, Views
from search.document import SIDES, Document, DocumentSummary, Side
from search.index import Index
from search.prior_art.families import members_by_key
from search.prior_art.hit_list import Family, choose_families, shown_member
from search.prior_art.retrieval import DEPTH, Candidate, Retrieved, retrieve

# The relevance that is shown as a score of one half, and how gently scores rise around it.
_EVEN_ODDS, _SPREAD = 9.0, 1.5
_FILINGS_PER_REQUEST = 11

Shortlist = list[tuple[Candidate, Document]]


class Ranking(NamedTuple):
    hits: list[Hit]
    named: list[DocumentSummary]  # Every document that a hit names.
    retrieved: Retrieved
    list_size: int  # How many hits were asked for.

    @property
    def depends_on(self) -> list[str]:
        keys = {key for document in self.named for key in document.related_keys}
        return sorted(keys.union(self.retrieved.cited_but_missing))

    @property
    def names_unpublished(self) -> bool:
        return any(document.side == "pending" for document in self.named)

    @property
    def shaped_by_unpublished(self) -> bool:
        """Even a candidate that is not listed has shaped the scores."""
        return self.names_unpublished or any(
            one.summary.side == "pending" for one in self.retrieved.candidates
        )


def rank_prior_art(
    index: Index,
    reranker: Reranker,
    filings: Sequence[Document],
    *,
    top: int,
    rerank: int,
    sides: Sequence[Side] = SIDES,
    office: str | None = None,
) -> list[Ranking]:
    depth = max(DEPTH, top * 3 // 2)

    def fetch(group: Sequence[Document]) -> list[tuple[Document, Retrieved, Shortlist]]:
        retrieved = retrieve(index, group, depth=depth, sides=sides, idf=reranker.idf, office=office)
        return list(zip(group, retrieved, _shortlists(index, group, retrieved, rerank), strict=True))

    lists = []
    # Threads fetch the next groups from the index while MVAN scores this one.
    with ThreadPoolExecutor(2) as pool:
        for fetched in pool.map(fetch, batched(filings, _FILINGS_PER_REQUEST)):
            for filing, retrieved, shortlist in fetched:
                _rerank(reranker, filing, shortlist)
                lists.append((retrieved, choose_families(retrieved.candidates, top, filing.event.language)))
    listed = [member.summary for _, families in lists for family in families for member in family]
    members = members_by_key(index, (key for document in listed for key in document.related_keys), sides)
    return [_ranking(retrieved, families, members, top) for retrieved, families in lists]


def in_own_language(filing: Document, candidates: Sequence[Candidate]) -> list[Candidate]:
    language = filing.event.language
    return [candidate for candidate in candidates if candidate.summary.language == language]


def _shortlists(
    index: Index, filings: Sequence[Document], retrieved: Sequence[Retrieved], size: int
) -> list[Shortlist]:
    """For each filing, the candidates that MVAN scores, with their texts."""
    best = []
    for filing, found in zip(filings, retrieved, strict=True):
        families = choose_families(in_own_language(filing, found.candidates), size, filing.event.language)
        best.append([family[0] for family in families])
    stored = index.get(list({candidate.summary.address for candidates in best for candidate in candidates}))
    texts = {address: document for address, document in stored.items() if not document.tombstone}
    return [
        [(one, texts[one.summary.address]) for one in candidates if one.summary.address in texts]
        for candidates in best
    ]


def _rerank(reranker: Reranker, filing: Document, shortlist: Shortlist) -> None:
    scores = reranker.score(filing, [text for _, text in shortlist])
    for (candidate, _), score in zip(shortlist, scores, strict=True):
        candidate.relevance += score.correction
        candidate.views = score.views


def _ranking(
    retrieved: Retrieved, families: Sequence[Family], members: Mapping[str, list[DocumentSummary]], top: int
) -> Ranking:
    hits, named = [], []
    for family in families:
        shown = shown_member(family)
        keys = [key for member in family for key in member.summary.related_keys]
        others = {
            other.key: other for key in keys for other in members[key] if other.key != shown.summary.key
        }
        relatives = [other for other in others.values() if retrieved.rules.citability(other)]
        citers = list(dict.fromkeys(citer for member in family for citer in member.cited_by))
        named += [shown.summary, *relatives, *citers]
        hits.append(
            Hit(
                id=shown.summary.id,
                score=round(1 / (1 + math.exp((_EVEN_ODDS - family[0].relevance) / _SPREAD)), 4),
                views=shown.views or family[0].views or Views(),
                timing=shown.citability.timing,
                same_office=shown.citability.same_office,
                family=[relative.id for relative in relatives],
                cited_by=[citer.id for citer in citers],
            )
        )
    return Ranking(hits, named, retrieved, top)
