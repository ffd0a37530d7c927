"""The one pipeline, for the queue, `run` and `load` alike.

    encode ▸ effects ▸ store ▸ prior art ▸ classify ▸ index

A batch is stored before it is matched, so that batch-mates and other workers find each other. Every step is
idempotent: after a crash, process the same events again.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal, NamedTuple

from models.classifiers.classifier import Classifier
from models.encoder import Encoder, embedding_text
from models.reranker.reranker import Reranker
from schemas.batches import batched
from schemas.event import Event
from schemas.result import Result
from search.document import Document, flagged, make_document
from search.index import Index, Query
from search.storage.revisions import (
    FilingState,
    as_published,
    as_stored,
    next_write,
    read_states,
    refusal_to_load,
)
from search.storage.writing import update_with_retry, write_until_consistent
from tasks.clock import Clock
from tasks.stages.classify import suggest_symbols, with_neighbours
from tasks.stages.effects import EffectModel, mark_effects
from tasks.stages.store_results import Finding, Subject, finding_of, rank_for_sides, store_findings
from tasks.stopwatch import Stopwatch
from tasks.upkeep.refresh import announce
from tasks.upkeep.removal import remove_from_results

STAGES = ("encode", "effects", "store", "prior_art", "classify", "index", "refresh")

# One step of the refresh is small, because a fresh filing may be waiting behind it.
NEWS_PER_STEP = 16
RESULTS_PER_STEP = 8
_NEWS_PER_SWEEP = 512

Status = Literal["indexed", "duplicate", "superseded", "withdrawn", "refused"]


class Outcome(NamedTuple):
    """What became of one event. `result` is the filing's as it now stands."""

    id: str
    status: Status
    result: Result | None
    reason: str | None = None  # For what the sender must know of: a refusal, or a withdrawal that lost.


@dataclass
class Pipeline:
    index: Index
    encoder: Encoder
    effects: EffectModel
    reranker: Reranker
    classifier: Classifier
    top: int
    rerank: int
    office: str | None = None
    stage: Stopwatch = field(default_factory=lambda: Stopwatch(None))

    @property
    def models(self) -> dict[str, str]:
        return {
            "encoder": self.encoder.name,
            "classifier": self.classifier.name,
            "matcher": self.reranker.name,
            "effects": self.effects.name,
        }

    def process(self, events: Sequence[Event]) -> list[Outcome]:
        """Store the events, and give each filing that lacks a result its own. One outcome for each event."""
        before, stored = self._store(events)
        return _outcomes(events, before, self._finish(stored))

    def load(self, events: Sequence[Event]) -> list[Outcome]:
        """Add published patents. Only one that was here as a filing is matched, to keep its result."""
        states = read_states(self.index, (event.key for event in events))
        reasons = [(event, refusal_to_load(event, states[event.key])) for event in events]
        refused = [Outcome(event.id, "refused", None, reason) for event, reason in reasons if reason]
        events = [as_published(event) for event, reason in reasons if not reason]
        # With no result to bring up to date, a back file is spared the refresh and its second write.
        is_news = self._holds_filings()
        before, stored = self._store(events, wanted=False, is_news=is_news)
        if not is_news and self._holds_filings():
            published = [state.published for state in stored.values() if state.published]
            update_with_retry(self.index, published, lambda document: replace(document, news=True))
        return _outcomes(events, before, self._finish(stored)) + refused

    def admit(self, events: Sequence[Event]) -> list[Outcome]:
        """Only store the events. `run` admits all its input first, so that each filing finds the rest."""
        return _outcomes(events, *self._store(events))

    def report(self, events: Sequence[Event], arrived: int) -> list[Result]:
        """A result made afresh for each event of a filing. All were admitted by the tick `arrived`."""
        states = read_states(self.index, (event.key for event in events))
        seen = Clock(self.index).now()
        findings = self._analyse(self._subjects(states), seen)
        self._index(findings, arrived)
        # A filing's private text comes before its published one, and so wins here.
        results = {finding.document.key: finding.result for finding in reversed(findings)}
        # A withdrawn filing has no stored text. Its result is only printed.
        if gone := [make_document("pending", event, None) for event in events if event.key not in results]:
            self._read_texts(gone)
            found = self._analyse([Subject(document, self.top) for document in gone], seen)
            results |= {finding.document.key: finding.result for finding in found}
        return [results[event.key].model_copy(update={"id": event.id}) for event in events]

    def refresh(self) -> int:
        """One bounded step towards up-to-date results. Returns how many documents it handled; 0 is done."""
        with self.stage("refresh", whole=True):
            news = list(islice(self.index.scan(flagged("news")), NEWS_PER_STEP))
            if news:
                announce(self.index, news, self.reranker.idf)
            if len(news) == NEWS_PER_STEP:
                return len(news)  # More are waiting, and would make the same results stale again.
            [stale] = self.index.search([Query(RESULTS_PER_STEP, flagged("stale"))])
            self._rank_again([match.summary.key for match in stale])
            return len(news) + len(stale)

    def catch_up(self, batch_size: int) -> Iterator[int]:
        """One sweep over all that is waiting, which ends even while filings flow. Yields its progress."""
        for news in batched(self.index.scan(flagged("news")), _NEWS_PER_SWEEP):
            announce(self.index, news, self.reranker.idf)
            yield len(news)
        for stale in batched(self.index.scan(flagged("stale")), batch_size):
            self._rank_again([document.key for document in stale])
            yield len(stale)

    def close(self) -> None:
        self.index.close()

    def _store(
        self, events: Sequence[Event], *, wanted: bool = True, is_news: bool = True
    ) -> tuple[dict[str, FilingState], dict[str, FilingState]]:
        """Put each text on its side. Returns how the filings stood before, and how they stand now."""
        by_key: dict[str, list[Event]] = defaultdict(list)

        def plan(key: str, state: FilingState) -> Document | None:
            has_text = any(event.type != "withdrawn" for event in by_key[key])
            document = next_write(state, by_key[key], wanted=wanted and has_text)
            if document and not is_news and not state.pending and document.side == "published":
                document.news = False
            return document

        with self.stage("store"):
            before = read_states(self.index, (event.key for event in events))
            for event in as_stored(events, before):
                by_key[event.key].append(event)
            known = [document for state in before.values() for document in state if document]
            after = write_until_consistent(
                self.index, before, plan, lambda documents: self._read_texts(documents, known)
            )
            if withdrawn := [
                now.unpublished.event for now in after.values() if now.unpublished and not now.current
            ]:
                remove_from_results(self.index, withdrawn)
        return before, after

    def _read_texts(self, documents: Sequence[Document], known: Sequence[Document] = ()) -> None:
        """Give each new text its vector and effects. What a `known` document says is not encoded again."""
        new = [document for document in documents if document.vector is None and not document.tombstone]
        if not new:
            return
        with self.stage("encode"):
            vectors = {embedding_text(old.event): old.vector for old in known if old.vector is not None}
            texts = [embedding_text(document.event) for document in new]
            if missing := list(dict.fromkeys(text for text in texts if text not in vectors)):
                vectors.update(zip(missing, self.encoder.embed(missing), strict=True))
            for document, text in zip(new, texts, strict=True):
                document.vector = vectors[text]
        with self.stage("effects"):
            mark_effects(self.index, self.effects, new)

    def _analyse(
        self, subjects: Sequence[Subject], seen: int, *, keep_symbols: bool = False
    ) -> list[Finding]:
        kept = [subject.document.shown_result if keep_symbols else None for subject in subjects]
        others = [subject.document for subject, old in zip(subjects, kept, strict=True) if old is None]
        with ThreadPoolExecutor(1) as aside:
            # The index finds the classifier's neighbours in the gaps that ranking leaves it.
            samples = aside.submit(
                with_neighbours, self.index, others, self.classifier.method.neighbour_counts
            )
            with self.stage("prior_art"):
                rankings = rank_for_sides(self.index, self.reranker, subjects, self.rerank, self.office)
            with self.stage("classify"):
                classifications = iter(suggest_symbols(self.classifier, others, samples.result()))
        findings = []
        for subject, ranked, old in zip(subjects, rankings, kept, strict=True):
            event, effects = subject.document.event, subject.document.effects
            if old:
                rest = old.model_copy(update={"models": old.models | {"matcher": self.reranker.name}})
            else:
                rest = Result(
                    id=event.id, classification=next(classifications), effects=effects, models=self.models
                )
            findings.append(finding_of(subject, ranked, rest, seen))
        return findings

    def _index(self, findings: Sequence[Finding], arrived: int) -> dict[str, FilingState]:
        with self.stage("index"):
            return store_findings(self.index, findings, arrived)

    def _finish(self, states: dict[str, FilingState]) -> dict[str, FilingState]:
        subjects = [subject for subject in self._subjects(states) if subject.document.unfinished]
        if not subjects:
            return states
        tick = Clock(self.index).tick()
        return states | self._index(self._analyse(subjects, tick), tick)

    def _rank_again(self, keys: Sequence[str]) -> None:
        states = read_states(self.index, keys)
        states = write_until_consistent(self.index, states, lambda _, state: next_write(state))
        subjects = [
            subject._replace(top=subject.document.freshness.top or self.top)
            for subject in self._subjects(states)
            if _is_stale(subject.document, states[subject.document.key])
        ]
        if subjects:
            seen = Clock(self.index).now()
            self._index(self._analyse(subjects, seen, keep_symbols=True), seen)

    def _subjects(self, states: Mapping[str, FilingState]) -> list[Subject]:
        return [
            Subject(document, self.top, document.side == "pending" or state.unpublished is None)
            for state in states.values()
            for document in state.texts
        ]

    def _holds_filings(self) -> bool:
        return bool(self.index.search([Query(1, flagged("wanted"))])[0])


def _is_stale(document: Document, state: FilingState) -> bool:
    return document.stale or bool(state.office_copy and state.office_copy.stale)


def _outcomes(
    events: Sequence[Event], before: Mapping[str, FilingState], after: Mapping[str, FilingState]
) -> list[Outcome]:
    outcomes = []
    counted = set()
    for event in as_stored(events, before):
        key = event.key
        status: Status = "withdrawn" if event.type == "withdrawn" else "indexed"
        was_done = before[key].holds(event) and not any(text.unfinished for text in before[key].texts)
        if not after[key].holds(event):
            status = "superseded"
        elif was_done or (key, event.type) in counted:
            status = "duplicate"
        else:
            counted.add((key, event.type))
        document = after[key].current
        reason = None
        if event.type == "withdrawn" and status == "superseded" and document:
            reason = (
                f"not withdrawn: the withdrawal has revision {event.revision}, and revision "
                f"{document.event.revision} is stored. Send it again with that revision, or with none"
            )
        outcomes.append(Outcome(event.id, status, document.shown_result if document else None, reason))
    return outcomes
