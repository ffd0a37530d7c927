"""What the desk works with: the index and the encoder. Safe to share between threads."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from models.disclosure.judge import load_judge
from models.effects.extraction.model import EffectModel
from models.encoder import Encoder, load_encoder
from models.reranker.reranker import Reranker, load_reranker
from patsift.desk.claim_chart.chart import ClaimCharter
from patsift.desk.claim_chart.column import Corrections
from patsift.desk.filing_view import FilingView, build_filing_view
from patsift.desk.landscape import Landscape
from patsift.desk.references import Reference
from patsift.desk.search import Searcher, SearchResults
from schemas.errors import FormatError, PatsiftError
from schemas.event import Event
from schemas.evidence import ClaimChart
from schemas.patents.claims import numbered_claims
from schemas.result import Hit
from schemas.search_request import SearchRequest
from schemas.settings import Settings
from search import open_index
from search.document import Document
from search.filters import OneOf
from search.index import Query
from search.prior_art.rules import PriorArtRules, rules_for
from search.storage.backlog import refresh_backlog
from tasks.stages.effects import load_effects
from tasks.upkeep.effect_map import ClusterView, read_clusters
from tasks.upkeep.refresh import refreshed

_SECONDS_BETWEEN_RELOADS = 10


class Desk:
    def __init__(self, settings: Settings, *, download: bool = True, encoder: Encoder | None = None) -> None:
        self._settings, self._download = settings, download
        # One inference at a time: each already uses every core.
        self._encoder_lock = threading.Lock()
        self.charter = ClaimCharter(load_judge(settings))
        self._next_reopening = 0.0
        self._has_positions = False
        self._open(encoder or load_encoder(settings, download=download))

    def _open(self, encoder: Encoder) -> None:
        self.index = open_index(self._settings, encoder=encoder.name, dimensions=encoder.dimensions)
        self.encoder = encoder

    def reopen(self) -> None:
        """Follow a reindex to its new encoder. If that fails, a later request tries again."""
        with self._encoder_lock, suppress(PatsiftError):
            if time.monotonic() < self._next_reopening:
                return
            self._next_reopening = time.monotonic() + _SECONDS_BETWEEN_RELOADS
            old = self.index
            self._open(load_encoder(self._settings, download=self._download))
            old.close()

    def warm_up(self) -> None:
        """Run one search, so that the first examiner does not wait for models and caches to load."""
        self.search(SearchRequest(q="电池 battery"))

    def is_ready(self) -> bool:
        try:
            self.index.browse(Query(0, OneOf("key", [""])))
        except PatsiftError as error:
            # A desk that is not ready gets no other request that could make it follow a reindex.
            if isinstance(error, FormatError):
                self.reopen()
            return False
        return True

    def close(self) -> None:
        self.index.close()

    def clusters(self) -> ClusterView:
        return read_clusters(self.index)

    def searcher(self, examiner: str | None = None) -> Searcher:
        # An index only ever moves to a newer format, so only an old one is asked again.
        self._has_positions = self._has_positions or self.index.status().format > 1
        office = self._settings.office
        return Searcher(self.index, self._embed, self.clusters(), office, examiner, self._has_positions)

    def search(self, search_request: SearchRequest, examiner: str | None = None) -> SearchResults:
        return self.searcher(examiner).search(search_request)

    def matching(self, search_request: SearchRequest, examiner: str | None = None) -> Query:
        """All that a search matches, as a filter."""
        return self.searcher(examiner).matching(search_request)

    def is_stale(self, filing: Document) -> bool:
        return bool(filing.result and refresh_backlog(self.index).read([filing.key]))

    def up_to_date(self, filing: Document) -> Document:
        """The filing, ranked again first if documents have arrived that may change its result."""
        if not self.is_stale(filing):
            return filing
        with self._encoder_lock:
            return refreshed(self.index, filing, self.encoder, self._reranker, self._settings)

    @cached_property
    def _reranker(self) -> Reranker:
        return load_reranker(self._settings)

    def filing_view(self, filing: Document, claim: int | None = None, *, charted: bool = True) -> FilingView:
        """With the chart of this claim, or else of the first."""
        build_chart = partial(self._chart, claim=claim) if charted else None
        return build_filing_view(self.index, filing, self.rules(filing), build_chart)

    def features(self, filing: Event, claim: int | None) -> list[tuple[int | None, str]]:
        """The features that a claim's chart has, each with the claim that states it."""
        if claim is not None and claim not in numbered_claims(filing.claims):
            return []
        chart = self.charter.chart(filing, [], combinable=(), claim=claim)
        return [(row.claim, feature) for row, feature in zip(chart.rows, chart.features, strict=True)]

    def rules(self, filing: Document) -> PriorArtRules:
        return rules_for(self.index, [filing], self._settings.office)[0]

    def landscape(self, search_request: SearchRequest, examiner: str | None = None) -> Landscape:
        searcher = self.searcher(examiner)
        query = searcher.matching(search_request)
        exact = search_request.model_copy(update={"exact": True})
        includes_closest = bool(search_request.q) and query != searcher.matching(exact)
        return Landscape(self.index, searcher.clusters, search_request, query, includes_closest)

    @cached_property
    def effect_model(self) -> EffectModel:
        return load_effects(self._settings)

    def _embed(self, text: str) -> NDArray[np.float32]:
        with self._encoder_lock:
            vector: NDArray[np.float32] = self.encoder.embed([text])[0]
        return vector

    def _chart(
        self, filing: Event, references: Sequence[Reference], corrections: Corrections, claim: int | None
    ) -> ClaimChart:
        hits = [
            (Hit(id=each.id, score=0, timing=each.citability.timing), each.document.event)
            for each in references
            if each.citability
        ]
        combinable = {each.id for each in references if each.combinable}
        return self.charter.chart(filing, hits, combinable=combinable, claim=claim, corrections=corrections)
