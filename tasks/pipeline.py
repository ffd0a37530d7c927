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
from models.matcher import Matcher
from schemas.batches import batched
from schemas.event import Event
from schemas.result import Result
from search.document import Document, flagged, make_document
from search.index import Index, Query
from tasks.classification import suggest_symbols, with_neighbours
from tasks.clock import Clock
from tasks.effects import EffectModel, mark_effects
from tasks.lifecycle import Standing, as_published, as_stored, next_write, read_standings, refusal_to_load
from tasks.refresh import announce
from tasks.removal import remove_from_results
from tasks.results import Finding, Subject, finding_of, rank_for_sides, store_findings
from tasks.stopwatch import Stopwatch
from tasks.writing import converge, rewrite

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
    matcher: Matcher
    classifier: Classifier
    top: int
    rerank: int
    office: str | None = None
    stage: Stopwatch = field(default_factory=lambda: Stopwatch(None))

    @property
    def models(self) -> dict[str, str]:
        return {name: getattr(self, name).name for name in ("encoder", "classifier", "matcher", "effects")}

    def process(self, events: Sequence[Event]) -> list[Outcome]:
        """Store the events, and give each filing that lacks a result its own. One outcome for each event."""
        before, stored = self._store(events)
        return _outcomes(events, before, self._finish(stored))

    def load(self, events: Sequence[Event]) -> list[Outcome]:
        """Add published patents. Only one that was here as a filing is matched, to keep its result."""
        standings = read_standings(self.index, (event.key for event in events))
        reasons = [(event, refusal_to_load(event, standings[event.key])) for event in events]
        refused = [Outcome(event.id, "refused", None, reason) for event, reason in reasons if reason]
        events = [as_published(event) for event, reason in reasons if not reason]
        # With no result to bring up to date, a back file is spared the refresh and its second write.
        is_news = self._holds_filings()
        before, stored = self._store(events, wanted=False, is_news=is_news)
        if not is_news and self._holds_filings():
            published = [standing.published for standing in stored.values() if standing.published]
            rewrite(self.index, published, lambda document: replace(document, news=True))
        return _outcomes(events, before, self._finish(stored)) + refused

    def admit(self, events: Sequence[Event]) -> list[Outcome]:
        """Only store the events. `run` admits all its input first, so that each filing finds the rest."""
        return _outcomes(events, *self._store(events))

    def report(self, events: Sequence[Event], arrived: int) -> list[Result]:
        """A result made afresh for each event of a filing. All were admitted by the tick `arrived`."""
        standings = read_standings(self.index, (event.key for event in events))
        seen = Clock(self.index).now()
        findings = self._analyse(self._subjects(standings), seen)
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
                announce(self.index, news, self.matcher.rarity)
            if len(news) == NEWS_PER_STEP:
                return len(news)  # More are waiting, and would make the same results stale again.
            [stale] = self.index.search([Query(RESULTS_PER_STEP, flagged("stale"))])
            self._rank_again([match.card.key for match in stale])
            return len(news) + len(stale)

    def catch_up(self, batch_size: int) -> Iterator[int]:
        """One sweep over all that is waiting, which ends even while filings flow. Yields its progress."""
        for news in batched(self.index.scan(flagged("news")), _NEWS_PER_SWEEP):
            announce(self.index, news, self.matcher.rarity)
            yield len(news)
        for stale in batched(self.index.scan(flagged("stale")), batch_size):
            self._rank_again([document.key for document in stale])
            yield len(stale)

    def close(self) -> None:
        self.index.close()

    def _store(
        self, events: Sequence[Event], *, wanted: bool = True, is_news: bool = True
    ) -> tuple[dict[str, Standing], dict[str, Standing]]:
        """Put each text on its side. Returns how the filings stood before, and how they stand now."""
        by_key: dict[str, list[Event]] = defaultdict(list)

        def plan(key: str, standing: Standing) -> Document | None:
            has_text = any(event.type != "withdrawn" for event in by_key[key])
            document = next_write(standing, by_key[key], wanted=wanted and has_text)
            if document and not is_news and not standing.pending and document.side == "published":
                document.news = False
            return document

        with self.stage("store"):
            before = read_standings(self.index, (event.key for event in events))
            for event in as_stored(events, before):
                by_key[event.key].append(event)
            known = [document for standing in before.values() for document in standing if document]
            after = converge(self.index, before, plan, lambda documents: self._read_texts(documents, known))
            if withdrawn := [now.private.event for now in after.values() if now.private and not now.current]:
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
            samples = aside.submit(with_neighbours, self.index, others, self.classifier.method.reach)
            with self.stage("prior_art"):
                rankings = rank_for_sides(self.index, self.matcher, subjects, self.rerank, self.office)
            with self.stage("classify"):
                classifications = iter(suggest_symbols(self.classifier, others, samples.result()))
        findings = []
        for subject, ranked, old in zip(subjects, rankings, kept, strict=True):
            event, effects = subject.document.event, subject.document.effects
            if old:
                rest = old.model_copy(update={"models": old.models | {"matcher": self.matcher.name}})
            else:
                rest = Result(
                    id=event.id, classification=next(classifications), effects=effects, models=self.models
                )
            findings.append(finding_of(subject, ranked, rest, seen))
        return findings

    def _index(self, findings: Sequence[Finding], arrived: int) -> dict[str, Standing]:
        with self.stage("index"):
            return store_findings(self.index, findings, arrived)

    def _finish(self, standings: dict[str, Standing]) -> dict[str, Standing]:
        subjects = [subject for subject in self._subjects(standings) if subject.document.unfinished]
        if not subjects:
            return standings
        tick = Clock(self.index).tick()
        return standings | self._index(self._analyse(subjects, tick), tick)

    def _rank_again(self, keys: Sequence[str]) -> None:
        standings = read_standings(self.index, keys)
        standings = converge(self.index, standings, lambda _, standing: next_write(standing))
        subjects = [
            subject._replace(top=subject.document.freshness.top or self.top)
            for subject in self._subjects(standings)
            if _is_stale(subject.document, standings[subject.document.key])
        ]
        if subjects:
            seen = Clock(self.index).now()
            self._index(self._analyse(subjects, seen, keep_symbols=True), seen)

    def _subjects(self, standings: Mapping[str, Standing]) -> list[Subject]:
        return [
            Subject(document, self.top, document.side == "pending" or standing.private is None)
            for standing in standings.values()
            for document in standing.texts
        ]

    def _holds_filings(self) -> bool:
        return bool(self.index.search([Query(1, flagged("wanted"))])[0])


def _is_stale(document: Document, standing: Standing) -> bool:
    return document.stale or bool(standing.mirror and standing.mirror.stale)


def _outcomes(
    events: Sequence[Event], before: Mapping[str, Standing], after: Mapping[str, Standing]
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
