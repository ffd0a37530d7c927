"""What each index costs, and how alike the two rank: python -m benchmarks.index FILE... [--size N]

The first patents of a fixed shuffle are the back file and the last are new filings. Each filing is
written, searched for as the pipeline does, and written again. Times are CPU, the server's included.
"""

import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Annotated

import psutil
import typer

from benchmarks.servers import Servers
from models.encoder import embedding_text, load_encoder
from models.reranker.reranker import load_reranker
from patsift.commands.options import training_events
from schemas.batches import batched
from schemas.result import Hit, Result
from schemas.settings import Settings
from search import open_index
from search.document import Document, make_document
from search.index import Index
from search.prior_art.retrieval import Idf, retrieve
from tasks.stages.classify import find_neighbours

BATCH = 64
STEPS = ("write", "retrieve", "neighbours", "get")


class Meter:
    """CPU seconds by step, of this process and of a server."""

    def __init__(self, server_seconds: Callable[[], float] = float) -> None:
        self._server_seconds = server_seconds
        self.seconds: dict[str, float] = defaultdict(float)

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        before = time.process_time() + self._server_seconds()
        yield
        self.seconds[name] += time.process_time() + self._server_seconds() - before


def process(index: Index, filings: Sequence[Document], idf: Idf, meter: Meter) -> list[list[str]]:
    """The index's share of the pipeline for one batch. Returns the keys of each filing's candidates."""
    filings = [replace(filing, side="pending", version=None) for filing in filings]
    with meter.step("write"):
        index.write(filings)
    with meter.step("retrieve"):
        retrieved = retrieve(index, filings, idf=idf)
        found = [one.candidates for one in retrieved]
    with meter.step("neighbours"):
        find_neighbours(index, filings, retrieved)
    with meter.step("get"):
        index.get(
            [(candidate.summary.side, candidate.summary.key) for best in found for candidate in best[:30]]
        )
    for filing, best in zip(filings, found, strict=True):
        hits = [
            Hit(id=hit.summary.id, score=hit.relevance, timing=hit.citability.timing) for hit in best[:20]
        ]
        filing.result = Result(id=filing.event.id, prior_art=hits)
    with meter.step("write"):
        index.write(filings)
    return [[candidate.summary.key for candidate in best] for best in found]


def measure(
    index: Index, back_file: Sequence[Document], filings: Sequence[Document], idf: Idf, meter: Meter
) -> list[list[str]]:
    with meter.step("load"):
        for batch in batched(back_file, BATCH):
            index.write([replace(document) for document in batch])
    status = index.status()
    print(f"{status.kind}, {len(back_file):,} patents")
    print(f"  load: {1000 * meter.seconds['load'] / len(back_file):.2f} ms a patent")
    print(f"  size: {status.bytes / len(back_file):,.0f} bytes a patent")
    # The first half warms the caches and the server's compiler.
    ranked = []
    for half in batched(filings, (len(filings) + 1) // 2):
        meter.seconds.clear()
        ranked += [keys for batch in batched(half, BATCH) for keys in process(index, batch, idf, meter)]
    costs = {step: 1000 * meter.seconds[step] / len(half) for step in STEPS}
    steps = ", ".join(f"{step} {cost:.1f}" for step, cost in costs.items())
    print(f"  a filing: {sum(costs.values()):.1f} ms ({steps})")
    return ranked


def main(
    files: list[Path],
    size: Annotated[int, typer.Option(help="Patents in the back file.")] = 30_000,
    filings: int = 1024,
) -> None:
    events = list({event.key: event for event in training_events(files)}.values())
    random.Random(0).shuffle(events)
    events = events[:-filings][:size] + events[-filings:]
    encoder, idf = load_encoder(Settings()), load_reranker(Settings()).idf
    vectors = encoder.embed([embedding_text(event) for event in events])
    documents = [make_document("published", *pair) for pair in zip(events, vectors, strict=True)]

    def run(settings: Settings, meter: Meter) -> list[list[str]]:
        with closing(open_index(settings, encoder=encoder.name, dimensions=encoder.dimensions)) as index:
            return measure(index, documents[:-filings], documents[-filings:], idf, meter)

    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        exact = run(Settings(home=home, elasticsearch_url=None), Meter())
        servers = Servers(home)
        try:
            settings = Settings(elasticsearch_url=servers.start("elasticsearch"))
            launcher = psutil.Process(int((home / "services/elasticsearch.pid").read_text()))
            java = [launcher, *launcher.children(recursive=True)]
            approximate = run(settings, Meter(lambda: sum(sum(part.cpu_times()[:2]) for part in java)))
        finally:
            servers.remove()
    for depth in (10, 100):
        pairs = zip(exact, approximate, strict=True)
        shared = fmean(
            len({*one[:depth]} & {*other[:depth]}) / len(one[:depth]) for one, other in pairs if one
        )
        print(f"in both indexes' top {depth}: {shared:.3f}")


if __name__ == "__main__":
    typer.run(main)
