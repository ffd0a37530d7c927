"""What an index costs as it grows: python -m benchmarks.index FOLDER --size N --patents HOME ...

The index in FOLDER is filled to that size with made-up patents, and kept, so a larger size only adds to it.
Then real patents that were held out go through the pipeline as new filings, and through the desk's search.
"""

import random
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from typing import Annotated

import psutil
from typer import Option, run

from benchmarks.index_costs import (
    WRITES,
    Clock,
    citation_scores,
    desk_costs,
    filing_costs,
    percentiles,
    server_clock,
)
from benchmarks.servers import Servers
from benchmarks.synthetic import PatentMixer
from patsift.commands.options import training_events
from patsift.evaluation.citations import read_citations, table
from patsift.readers import read_rows
from schemas.batches import batched
from schemas.event import Event
from schemas.settings import Settings
from search import open_index
from search.document import Document
from search.index import Index
from tasks.pipeline import Pipeline
from tasks.wiring import open_pipeline

HELD_OUT = 2000
DESCRIBED_SHARE = 0.1


def stored_in(homes: Sequence[Path]) -> list[Document]:
    documents = []
    for home in homes:
        with closing(open_index(Settings(home=home, elasticsearch_url=None))) as index:
            documents += sorted(index.scan(), key=lambda document: document.key)
    return [replace(document, version=None) for document in documents]


def grow(index: Index, size: int, pool: Sequence[Document], mixer: PatentMixer) -> None:
    # The pool has no descriptions, so the patents that follow it make up for that.
    def patent(number: int) -> Document:
        if number < len(pool):
            return pool[number]
        return mixer.patent(number, DESCRIBED_SHARE * (2 if number < 2 * len(pool) else 1))

    for numbers in batched(range(sum(index.status().documents.values()), size), 256):
        index.write(list(map(patent, numbers)), refresh=False)
    index.refresh()


def as_filings(patents: Sequence[Event], described: Sequence[Event], day: date) -> list[Event]:
    """Under new ids, and one in ten with a description."""
    descriptions = [event.description for event in described if event.language == patents[0].language]
    return [
        Event(
            id=f"NEW-{number}",
            filing_date=day,
            description=[] if number % 10 else descriptions[number % len(descriptions)],
            **patent.model_dump(include={"title", "abstract", "claims"}),
        )
        for number, patent in enumerate(patents)
    ]


def report_filings(pipeline: Pipeline, filings: Sequence[Event], clock: Clock) -> None:
    costs = filing_costs(pipeline, filings, clock)
    writes = costs.pop(WRITES)
    print(f"  {len(filings)} filings of {filings[0].filing_date}: {sum(costs.values()):.1f} ms of CPU each")
    for kind, cost in costs.items():
        print(f"    {kind}: {cost:.1f}")
    print(f"    and for its writes: {writes:.1f}")


def report_desk(pipeline: Pipeline, patents: Sequence[Event], clock: Clock) -> None:
    print("  searches, ms at p50 / p95: the index's CPU, and wall time")
    costs = desk_costs(pipeline, patents, clock)
    costs["all"] = [pair for pairs in costs.values() for pair in pairs]
    for kind, pairs in costs.items():
        cpu, wall = zip(*pairs, strict=True)
        print(f"    {kind} ({len(pairs)}): {percentiles(cpu)}, {percentiles(wall)}")


def main(
    folder: Path,
    patents: Annotated[list[Path], Option(help="A loaded PATSIFT_HOME, whose patents are mixed.")],
    descriptions: Annotated[list[Path], Option(help="A file of patents with descriptions.")],
    size: int = 40_000,
    pool: Annotated[list[Path] | None, Option(help="A loaded home, whose patents are added whole.")] = None,
    citations: Annotated[Path | None, Option(help="Examiners' citations within the pool.")] = None,
    elasticsearch: Annotated[bool, Option(help="Start a server in FOLDER, and stop it afterwards.")] = False,
    merge: Annotated[bool, Option(help="Merge the index, as a large `load` does.")] = True,
    filings: Annotated[int, Option(max=HELD_OUT // 8)] = 192,
    searches: Annotated[int, Option(help="Patents whose words are searched for.")] = 40,
) -> None:
    sources, described = stored_in(patents), training_events(descriptions)
    random.Random(0).shuffle(sources)
    mixer = PatentMixer(sources[HELD_OUT:], described)
    held_out = [document.event for document in sources[:HELD_OUT]]
    own = [event for event in held_out if event.language == mixer.own_language]
    folder.mkdir(parents=True, exist_ok=True)
    servers = Servers(folder)
    url = servers.start("elasticsearch") if elasticsearch else None
    try:
        clock = server_clock(_java_in(folder)) if url else time.process_time
        with closing(open_pipeline(Settings(home=folder, elasticsearch_url=url))) as pipeline:
            grow(pipeline.index, size, stored_in(pool or []), mixer)
            if merge:
                pipeline.index.merge()
            status = pipeline.index.status()
            count = sum(status.documents.values())
            print(f"{status.kind}: {count:,} patents of {status.bytes / count:,.0f} bytes")
            # These warm the caches and the server's compiler.
            filing_costs(pipeline, as_filings(own[-2 * filings :], described, date.today()), clock)
            desk_costs(pipeline, held_out[-searches:], clock)
            for day in (date.today(), date.today() - timedelta(10 * 365)):
                report_filings(pipeline, as_filings(own[:filings], described, day), clock)
            report_desk(pipeline, held_out[:searches], clock)
            if citations:
                cited = read_citations(read_rows(citations), str(citations))
                print(table(cited, citation_scores(pipeline, cited)))
    finally:
        if url:
            servers.run("stop")


def _java_in(folder: Path) -> int:
    launcher = psutil.Process(int((folder / "services/elasticsearch.pid").read_text()))
    return next(int(child.pid) for child in launcher.children() if child.name() == "java")


if __name__ == "__main__":
    run(main)
