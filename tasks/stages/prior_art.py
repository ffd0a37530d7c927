"""The prior-art stage: retrieve, rerank with MVAN, and collapse families."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from models.reranker.reranker import Reranker
from schemas.batches import batched
from schemas.result import Hit, Views
from search.document import SIDES, Document, DocumentSummary, Freshness, Side
from search.index import Index
from search.prior_art.families import members_by_key
from search.prior_art.hit_list import Family, choose_families, shown_member
from search.prior_art.retrieval import DEPTH, Candidate, Retrieved, retrieve
from search.prior_art.rules import PriorArtRules

# The relevance that is shown as a score of one half, and how gently scores rise around it.
_EVEN_ODDS, _SPREAD = 9.0, 1.5
_FILINGS_PER_REQUEST = 11

WithTexts = list[tuple[Candidate, Document]]


@dataclass
class Ranking:
    hits: list[Hit]
    summaries: list[DocumentSummary]  # Every document that a hit names.
    freshness: Freshness  # What an arrival must be to change the list. The caller adds the time.
    sides: set[Side]  # Of all the candidates, since even one that is not listed has shaped the scores.


class _Listed(NamedTuple):
    rules: PriorArtRules
    families: list[Family]
    limits: Freshness
    sides: set[Side]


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
    def gather(some: Sequence[Document]) -> list[tuple[Document, Retrieved, WithTexts]]:
        depth = max(DEPTH, top * 3 // 2)
        retrieved = retrieve(index, some, depth=depth, sides=sides, idf=reranker.idf, office=office)
        shortlists = [
            _shortlist(filing, found, rerank) for filing, found in zip(some, retrieved, strict=True)
        ]
        return list(zip(some, retrieved, _with_texts(index, shortlists), strict=True))

    # While the index answers for the next few filings, MVAN judges the last few.
    with ThreadPoolExecutor(2) as asking:
        gathered = chain.from_iterable(asking.map(gather, batched(filings, _FILINGS_PER_REQUEST)))
        lists = [_list(reranker, top, *found) for found in gathered]
    family_keys = (
        key for listed in lists for member in chain(*listed.families) for key in member.summary.related_keys
    )
    members = members_by_key(index, family_keys, sides)
    return [_ranking(members, listed) for listed in lists]


def _shortlist(filing: Document, found: Retrieved, size: int) -> list[Candidate]:
    own, _ = split_by_language(filing, found.candidates)
    return [family[0] for family in choose_families(own, size, filing.event.language)]


def _list(reranker: Reranker, top: int, filing: Document, found: Retrieved, shortlist: WithTexts) -> _Listed:
    # Whatever reaches the shortlist may be lifted any distance.
    shortlisted = min((candidate.relevance for candidate, _ in shortlist), default=math.inf)
    _rerank(reranker, filing, shortlist)
    _, foreign = split_by_language(filing, found.candidates)
    families = choose_families(found.candidates, top, filing.event.language)
    limits = Freshness(top=top, rests_on=tuple(found.cited_but_missing), scale=found.scale)
    if len(families) == top:
        # Foreign art is listed in order of cosine, so a newcomer must beat the best that was left out.
        listed = {member.summary.key for member in chain(*families)}
        left_out = [candidate.cosine for candidate in foreign if candidate.summary.key not in listed]
        limits = limits._replace(
            floor=found.scale.least_cosine,
            foreign_floor=max([found.scale.least_cosine - 0.2, *left_out]),
            bar=min(shortlisted, families[-1][0].relevance) - found.spare_boost,
        )
    return _Listed(found.rules, families, limits, {candidate.summary.side for candidate in found.candidates})


def split_by_language(
    filing: Document, found: Sequence[Candidate]
) -> tuple[list[Candidate], list[Candidate]]:
    language = filing.event.language
    own = [candidate for candidate in found if candidate.summary.language == language]
    return own, [candidate for candidate in found if candidate.summary.language != language]


def _with_texts(index: Index, lists: Sequence[Sequence[Candidate]]) -> list[WithTexts]:
    addresses = {(found.summary.side, found.summary.key) for listed in lists for found in listed}
    documents = index.get(list(addresses)) if addresses else {}
    fetched = (
        [(found, documents.get((found.summary.side, found.summary.key))) for found in listed]
        for listed in lists
    )
    return [[(found, text) for found, text in listed if text and not text.tombstone] for listed in fetched]


def _rerank(reranker: Reranker, filing: Document, shortlist: WithTexts) -> None:
    verdicts = reranker.score(filing, [text for _, text in shortlist])
    for (candidate, _), verdict in zip(shortlist, verdicts, strict=True):
        candidate.relevance += verdict.correction
        candidate.views = verdict.views


def _ranking(members: dict[str, list[DocumentSummary]], listed: _Listed) -> Ranking:
    rules, families, limits, sides = listed
    hits, summaries = [], []
    for family in families:
        shown = shown_member(family)
        relatives = {
            summary.key: summary
            for member in family
            for key in member.summary.related_keys
            for summary in members[key]
            if summary.key != shown.summary.key and rules.citability(summary)
        }
        citers = {summary.key: summary for member in family for summary in member.cited_by}
        summaries += [shown.summary, *relatives.values(), *citers.values()]
        hits.append(
            Hit(
                id=shown.summary.id,
                score=round(1 / (1 + math.exp((_EVEN_ODDS - family[0].relevance) / _SPREAD)), 4),
                views=shown.views or family[0].views or Views(),
                timing=shown.citability.timing,
                same_office=shown.citability.same_office,
                family=[summary.id for summary in relatives.values()],
                cited_by=[summary.id for summary in citers.values()],
            )
        )
    rests_on = tuple(
        sorted({key for summary in summaries for key in summary.related_keys}.union(limits.rests_on))
    )
    return Ranking(
        hits, summaries, limits._replace(rests_on=rests_on), sides | {summary.side for summary in summaries}
    )
