"""The one pipeline, for the queue, `run` and `load` alike. After a crash, process the same events again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from models.classifiers.classifier import Classifier
from models.effects.extraction.model import EffectModel
from models.encoder import Encoder
from models.reranker.reranker import Reranker
from schemas.event import Event
from schemas.result import Result
from search.document import NEEDS_RESULT
from search.index import Index, Query
from search.storage.backlog import refresh_backlog
from search.storage.revisions import FilingState, as_published, read_states, refusal_to_load
from tasks.batch import Batch, Outcome
from tasks.stages.affected_results import mark_affected_results
from tasks.stages.classify import classify_batch
from tasks.stages.effects import mark_batch_effects
from tasks.stages.encode import encode
from tasks.stages.prior_art import RankOptions, find_prior_art
from tasks.stages.store_results import store_results
from tasks.stages.store_texts import resolve_revisions, store_texts, stored_batch

# The names under which stages are timed.
STAGES = ("encode", "effects", "store", "prior_art", "classify", "index", "refresh")
# Few, because a new filing may be waiting behind them.
RESULTS_PER_REFRESH = 32

Observer = Callable[[str, float], None]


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
    observe: Observer = lambda stage, seconds: None

    def process(self, events: Sequence[Event]) -> list[Outcome]:
        """Store the events, and give each filing its result. One outcome for each event."""
        batch = resolve_revisions(events, self._states(events))
        encode(batch, self.encoder)
        mark_batch_effects(batch, self.index, self.effects)
        store_texts(batch, self.index)  # Batch-mates and other workers can now find them.
        mark_affected_results(batch, self.index, self.reranker.idf)
        find_prior_art(batch, self.index, self.encoder, self.reranker, self._options)
        classify_batch(batch, self.index, self.classifier, self.models)
        store_results(batch, self.index)
        for stage, seconds in batch.seconds.items():
            self.observe(stage, seconds)
        return batch.outcomes()

    def refresh(self) -> int:
        """Bring some of the refresh backlog up to date. Returns how many filings that was; 0 is done."""
        batch = stored_batch(self.index, refresh_backlog(self.index).sample(RESULTS_PER_REFRESH))
        if batch.states:
            store_texts(batch, self.index)  # Completes a publication that a crash left half done.
            mark_affected_results(batch, self.index, self.reranker.idf)
            self._give_results(batch)
            self.observe("refresh", sum(batch.seconds.values()))
        return len(batch.states)

    def load(self, events: Sequence[Event], *, make_searchable: bool = True) -> list[Outcome]:
        """Add published patents. Only one that was here as a filing is ranked, to keep its result."""
        states = self._states(events)
        reasons = [(event, refusal_to_load(event, states[event.key])) for event in events]
        refused = [Outcome(event.id, "refused", None, reason) for event, reason in reasons if reason]
        batch = self._prepare([as_published(event) for event, reason in reasons if not reason], states)
        # Until the index holds a filing, no result can be affected, and nothing need be searchable at once.
        if self.holds_filings():
            self._store_in_backlog(batch, as_filings=False)
            self._give_results(batch)
        else:
            store_texts(batch, self.index, as_filings=False, make_searchable=make_searchable)
        return batch.outcomes() + refused

    def store_only(self, events: Sequence[Event]) -> list[Outcome]:
        """The first half of `process`. `run` stores all its input first, so each filing finds the rest."""
        batch = self._prepare(events, self._states(events))
        self._store_in_backlog(batch, as_filings=True)
        return batch.outcomes()

    def rank_stored(self, events: Sequence[Event]) -> list[Result]:
        """The second half: a result made afresh for each of these events, none of which is a withdrawal."""
        batch = stored_batch(self.index, (event.key for event in events))
        self._give_results(batch, afresh=True)
        # A withdrawn filing has no stored text. Its result is only printed.
        withdrawn = [event for event in events if not batch.states[event.key].needing_results]
        ranked = [*batch.ranked, *self._rank_unstored(withdrawn).ranked]
        # Of a filing's two texts the latest comes first, and so wins here.
        results = {one.document.key: one.result(one.rankings[-1]) for one in reversed(ranked)}
        return [results[event.key].model_copy(update={"id": event.id}) for event in events]

    @property
    def models(self) -> dict[str, str]:
        return {
            "encoder": self.encoder.name,
            "classifier": self.classifier.name,
            "matcher": self.reranker.name,
            "effects": self.effects.name,
        }

    def holds_filings(self) -> bool:
        return bool(self.index.search([Query(1, NEEDS_RESULT)])[0])

    def close(self) -> None:
        self.index.close()

    @property
    def _options(self) -> RankOptions:
        return RankOptions(self.top, self.rerank, self.office)

    def _states(self, events: Sequence[Event]) -> dict[str, FilingState]:
        return read_states(self.index, (event.key for event in events))

    def _prepare(self, events: Sequence[Event], states: dict[str, FilingState]) -> Batch:
        batch = resolve_revisions(events, states)
        encode(batch, self.encoder)
        mark_batch_effects(batch, self.index, self.effects)
        return batch

    def _store_in_backlog(self, batch: Batch, *, as_filings: bool) -> None:
        """No queue repeats a command's events, so the backlog keeps what an interruption leaves undone."""
        refresh_backlog(self.index).add(batch.changed)
        store_texts(batch, self.index, as_filings=as_filings)
        mark_affected_results(batch, self.index, self.reranker.idf)

    def _give_results(self, batch: Batch, *, afresh: bool = False) -> None:
        find_prior_art(batch, self.index, self.encoder, self.reranker, self._options, afresh=afresh)
        classify_batch(batch, self.index, self.classifier, self.models)
        store_results(batch, self.index)

    def _rank_unstored(self, events: Sequence[Event]) -> Batch:
        batch = self._prepare(events, {event.key: FilingState() for event in events})
        for text in batch.new_texts:
            batch.states[text.key] = FilingState(pending=replace(text, needs_result=True))
        find_prior_art(batch, self.index, self.encoder, self.reranker, self._options)
        classify_batch(batch, self.index, self.classifier, self.models)
        return batch
