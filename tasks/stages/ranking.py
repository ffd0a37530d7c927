"""Ranks prior art for some filings: retrieve, rerank with MVAN, weigh descriptions, and make the hits."""

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from models.encoder import Encoder
from models.reranker.reranker import Reranker
from schemas.batches import batched
from schemas.result import Hit, Views
from search.document import HAS_DESCRIPTION, SIDES, Document, DocumentSummary, Side
from search.index import Index, Query
from search.prior_art.families import members_by_key
from search.prior_art.hit_list import Family, choose_families, shown_member
from search.prior_art.relevance import BEST_FEW
from search.prior_art.retrieval import DEPTH, Candidate, Retrieved, retrieve
from tasks.stages.descriptions import DescriptionSearch, encode_windows, match_descriptions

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


class _Fetched(NamedTuple):
    filing: Document
    retrieved: Retrieved
    shortlist: Shortlist
    descriptions: DescriptionSearch

    @property
    def worth_matching(self) -> list[Candidate]:
        return [*self.retrieved.by_description, *(candidate for candidate, _ in self.shortlist)]


def rank_prior_art(
    index: Index,
    encoder: Encoder,
    reranker: Reranker,
    filings: Sequence[Document],
    *,
    top: int,
    rerank: int,
    sides: Sequence[Side] = SIDES,
    office: str | None = None,
) -> list[Ranking]:
    depth = max(DEPTH, top * 3 // 2)
    descriptions = bool(filings) and index.browse(Query(0, HAS_DESCRIPTION, sides)).total > 0

    def fetch(group: Sequence[Document]) -> list[_Fetched]:
        retrieved = retrieve(
            index, group, depth=depth, sides=sides, idf=reranker.idf, descriptions=descriptions, office=office
        )
        # A window is measured against the texts of the best few, even if MVAN reads fewer.
        shortlists = _shortlists(index, group, retrieved, max(rerank, BEST_FEW) if descriptions else rerank)
        fetched = [
            _Fetched(filing, found, shortlist, DescriptionSearch(filing, found, reranker.idf))
            for filing, found, shortlist in zip(group, retrieved, shortlists, strict=True)
        ]
        match_descriptions(index, ((one.descriptions, one.worth_matching) for one in fetched))
        return fetched

    lists: list[tuple[Retrieved, list[Family]]] = []
    # Threads fetch the next groups from the index while MVAN scores this one.
    with ThreadPoolExecutor(2) as pool:
        for fetched in pool.map(fetch, batched(filings, _FILINGS_PER_REQUEST)):
            lists += _choose(index, encoder, reranker, fetched, top, rerank)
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


def _choose(
    index: Index, encoder: Encoder, reranker: Reranker, fetched: Sequence[_Fetched], top: int, rerank: int
) -> list[tuple[Retrieved, list[Family]]]:
    for one in fetched:
        _rerank(reranker, one.filing, one.shortlist[:rerank])
    windows = [window for one in fetched for window in one.descriptions.estimate(one.shortlist, top)]
    encode_windows(index, encoder, windows)
    chosen = [
        (one, choose_families(one.retrieved.candidates, top, one.filing.event.language)) for one in fetched
    ]
    match_descriptions(index, ((one.descriptions, map(shown_member, families)) for one, families in chosen))
    return [(one.retrieved, families) for one, families in chosen]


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
                paragraphs=shown.description.paragraphs if shown.description else [],
            )
        )
    return Ranking(hits, named, retrieved, top)
