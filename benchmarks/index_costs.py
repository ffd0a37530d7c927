"""The CPU that an index spends on filings and on the desk's searches, and the citations that it finds."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import rjieba

from patsift.desk.search import Searcher
from patsift.evaluation.citations import DEPTH, Citations, measure, stored_queries
from schemas.batches import batched
from schemas.event import Event
from schemas.search_request import SearchRequest
from schemas.text.terms import terms_of
from search.document import NEEDS_RESULT, SIDES
from search.elastic.conditions import required_parts
from search.index import Index, Query
from search.prior_art.retrieval import retrieve
from search.storage.backlog import refresh_backlog
from tasks.pipeline import Pipeline
from tasks.upkeep.effect_map import read_clusters

Clock = Callable[[], float]
WRITES = "writes"
_BATCH = 64
_WRITING = ("write", "put_records", "write_record", "delete_records")


def server_clock(pid: int) -> Clock:
    """CPU seconds of a Java process, without its compiler, which a long-running server has done with."""
    threads: dict[str, int] = {}

    def seconds() -> float:
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                if "Compiler" not in (thread / "comm").read_text():
                    threads[thread.name] = int((thread / "schedstat").read_text().split()[0])
        return sum(threads.values()) / 1e9

    return seconds


class MeteredIndex:
    """Passes every call on, one at a time, and adds up its CPU seconds by kind."""

    def __init__(self, index: Index, clock: Clock) -> None:
        self._index, self._clock = index, clock
        self._lock = threading.Lock()
        self.seconds: dict[str, float] = defaultdict(float)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        kinds = {"get": "whole documents", "paragraph_terms": "paragraphs' terms"}
        kind = WRITES if name in _WRITING else kinds.get(name, "counts and look-ups")
        return partial(self._call, kind, getattr(self._index, name))

    def search(self, queries: Sequence[Query]) -> list[Any]:
        answers: dict[int, Any] = {}
        for kind in set(map(_kind_of, queries)):
            alike = {place: query for place, query in enumerate(queries) if _kind_of(query) == kind}
            answers |= dict(zip(alike, self._call(kind, self._index.search, [*alike.values()]), strict=True))
        return [answers[place] for place in range(len(queries))]

    def _call(self, kind: str, method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        with self._lock:
            before = self._clock()
            answer = method(*arguments, **options)
            self.seconds[kind] += self._clock() - before
        return answer


def _kind_of(query: Query) -> str:
    if NEEDS_RESULT in required_parts(query.where):
        return "affected results"
    if query.terms is not None:
        return "BM25" if query.terms_field == "terms" else "BM25 in descriptions"
    return "counts and look-ups" if query.vector is None else "nearest vectors"


def filing_costs(pipeline: Pipeline, filings: Sequence[Event], clock: Clock) -> dict[str, float]:
    """Milliseconds a filing, for everything that the pipeline asks of the index. The filings are removed."""
    index = pipeline.index
    metered = MeteredIndex(index, clock)
    try:
        for batch in batched(filings, _BATCH):
            replace(pipeline, index=cast(Index, metered)).process(batch)
    finally:
        index.delete([(side, filing.key) for filing in filings for side in SIDES])
        refresh_backlog(index).remove(refresh_backlog(index).sample(10_000))
    return {kind: 1000 * seconds / len(filings) for kind, seconds in sorted(metered.seconds.items())}


def citation_scores(pipeline: Pipeline, citations: Sequence[Citations]) -> list[tuple[float, float, float]]:
    """Of retrieval alone. The made-up patents cite at random, so earlier citations are left out."""
    queries = stored_queries(pipeline.index, citations)
    found = (
        one.candidates[:DEPTH]
        for batch in batched(queries, _BATCH)
        for one in retrieve(pipeline.index, batch, idf=pipeline.reranker.idf, citations=False)
    )
    return [
        measure(query, (candidate.summary.id for candidate in candidates))
        for query, candidates in zip(citations, found, strict=True)
    ]


def desk_costs(
    pipeline: Pipeline, patents: Sequence[Event], clock: Clock
) -> dict[str, list[tuple[float, float]]]:
    """Milliseconds for each search, by kind: the index's CPU, and wall time with the desk's own work."""
    metered = MeteredIndex(pipeline.index, clock)
    clusters = read_clusters(pipeline.index)
    costs = defaultdict(list)
    for patent in patents:
        for kind, text in _searches_for(patent):
            searcher = Searcher(
                cast(Index, metered), lambda text: pipeline.encoder.embed([text])[0], clusters
            )
            metered.seconds.clear()
            start = time.perf_counter()
            searcher.search(SearchRequest(q=text))
            costs[kind].append((1000 * sum(metered.seconds.values()), 1000 * (time.perf_counter() - start)))
    return costs


def _searches_for(patent: Event) -> Iterator[tuple[str, str]]:
    """From the words that its abstract uses most, which are often common ones."""
    words = [word for word in rjieba.cut(patent.abstract.lower()) if word.isalpha() and len(word) > 1]
    frequent = [word for word, _ in Counter(filter(terms_of, words)).most_common(4)]
    if len(frequent) < 4:
        return
    a, b, c, d = frequent
    yield "words", f"{a} {b}"
    yield "pasted abstract", patent.abstract
    yield "AND, OR, NOT", f"({a} OR {b}) AND {c} NOT {d}"
    yield "phrase", '"{}"'.format((" " if a.isascii() else "").join(words[words.index(a) :][:2]))
    yield "NEAR", f"{a} NEAR/5 {b}"
    yield "fields", f"ti:{a} AND desc:{c}"
    if a.isascii() and len(a) > 3:
        yield "truncation", f"{a[:4]}* ADJ/3 {b}"


def percentiles(values: Sequence[float]) -> str:
    return "{:.0f} / {:.0f}".format(*np.percentile(values, [50, 95]))
