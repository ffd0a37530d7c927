"""Results onto the two sides, such that the published side learns nothing of unpublished filings."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from models.reranker.reranker import Reranker
from schemas.result import Result
from search.document import SIDES, Document, Freshness, Side
from search.index import Index
from search.storage.revisions import (
    FilingState,
    can_be_hit,
    next_write,
    office_copy_of,
    read_states,
    tombstone,
)
from search.storage.writing import write_until_consistent
from tasks.clock import Clock
from tasks.stages.prior_art import Ranking, rank_prior_art


class Subject(NamedTuple):
    """One text to find prior art for."""

    document: Document
    top: int
    # False for a published text behind an amendment or a withdrawal, which leaves no room for a mirror.
    has_last_word: bool = True


class Rankings(NamedTuple):
    own: Ranking  # For the document's own side.
    fuller: Ranking | None  # For a published text's mirror, if an unpublished filing is among the hits.


class Answer(NamedTuple):
    result: Result
    freshness: Freshness


class Finding(NamedTuple):
    document: Document
    own: Answer
    fuller: Answer | None

    @property
    def result(self) -> Result:
        """What the office's examiners see."""
        return (self.fuller or self.own).result


def rank_for_sides(
    index: Index, reranker: Reranker, subjects: Sequence[Subject], rerank: int, office: str | None
) -> list[Rankings]:
    """Rank against both sides. A published text that met an unpublished one is ranked again without."""

    def rank(places: Sequence[int], sides: Sequence[Side]) -> dict[int, Ranking]:
        by_top = defaultdict(list)
        for place in places:
            by_top[subjects[place].top].append(place)
        rankings: dict[int, Ranking] = {}
        for top, group in by_top.items():
            filings = [subjects[place].document for place in group]
            found = rank_prior_art(
                index, reranker, filings, top=top, rerank=rerank, sides=sides, office=office
            )
            rankings.update(zip(group, found, strict=True))
        return rankings

    def needs_public_list(place: int) -> bool:
        if subjects[place].document.side == "pending":
            return False
        return place not in full or "pending" in full[place].sides

    def fuller(place: int) -> Ranking | None:
        ranking = full.get(place)
        return (
            ranking if ranking and any(summary.side == "pending" for summary in ranking.summaries) else None
        )

    places = range(len(subjects))
    full = rank([place for place in places if subjects[place].has_last_word], SIDES)
    public = rank([place for place in places if needs_public_list(place)], ["published"])
    return [
        Rankings(public[place], fuller(place)) if place in public else Rankings(full[place], None)
        for place in places
    ]


def finding_of(subject: Subject, rankings: Rankings, rest: Result, seen: int) -> Finding:
    """Join the rankings to the rest of the result."""

    def answer(ranking: Ranking) -> Answer:
        freshness = ranking.freshness._replace(seen=seen)
        return Answer(rest.model_copy(update={"prior_art": ranking.hits}), freshness)

    fuller = answer(rankings.fuller) if rankings.fuller else None
    return Finding(subject.document, answer(rankings.own), fuller)


def store_findings(index: Index, findings: Sequence[Finding], arrived: int) -> dict[str, FilingState]:
    """Store each result, unless its text was replaced or ranked again meanwhile."""
    by_key: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        by_key[finding.document.key].append(finding)

    def store(states: Mapping[str, FilingState], due: int) -> dict[str, FilingState]:
        def plan(key: str, state: FilingState) -> Document | None:
            writes = (_next_result(state, finding, arrived, due) for finding in by_key[key])
            return next_write(state) or next(filter(None, writes), None)

        return write_until_consistent(index, states, plan)

    # Another worker's refresh cannot see results that are still being ranked. If one began after they did,
    # and before they were searchable, they go in as stale.
    clock = Clock(index)
    announced = clock.announced()
    states = store(read_states(index, by_key), announced)
    later = clock.announced()
    return store(states, later) if later > announced else states


def _next_result(state: FilingState, finding: Finding, arrived: int, due: int) -> Document | None:
    document = state.published if finding.document.side == "published" else state.unpublished
    if document is None or document.event != finding.document.event:
        return None
    # The mirror goes first: a published text with a result counts as finished.
    if document.side == "published" and state.unpublished is None:
        office_copy = state.office_copy
        if _is_behind(office_copy or document, finding.own):
            if finding.fuller:
                return _answered(office_copy or office_copy_of(state, document), finding.fuller, arrived, due)
            if office_copy:
                return tombstone(state, document.event)
        elif office_copy and (marked := marked_stale(office_copy, due)):
            return marked
    if _is_behind(document, finding.own):
        return _answered(document, finding.own, arrived, due)
    return marked_stale(document, due)


def _is_behind(document: Document, answer: Answer) -> bool:
    return document.result is None or document.freshness.seen < answer.freshness.seen


def _answered(document: Document, answer: Answer, arrived: int, due: int) -> Document:
    return replace(
        document,
        result=answer.result,
        freshness=answer.freshness._replace(due=max(due, document.freshness.due)),
        arrived=(document.arrived or arrived) if can_be_hit(document) else None,
    )


def marked_stale(document: Document, arrival: int) -> Document | None:
    """The document marked for a refresh, or None if it needs no mark for this arrival."""
    if document.result is None or document.stale or document.freshness.seen >= arrival:
        return None
    return replace(document, freshness=document.freshness._replace(due=arrival))
