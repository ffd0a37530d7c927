"""Prior art in descriptions: python -m benchmarks.descriptions buried|half FULL_TEXTS …

Both take a back file's abstracts from the index that PATSIFT_HOME names, and work in a temporary one.
"""

import random
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import typer

from benchmarks.buried import BURIED, Case, bury, undated
from models.encoder import embedding_text
from patsift.commands.options import training_events
from patsift.evaluation.citations import measure, rank_queries, read_citations, stored_queries, table
from patsift.readers import read_rows
from schemas.batches import batched
from schemas.patents.description import Paragraph, paragraph_labels
from schemas.patents.numbers import invention_key
from schemas.result import Hit
from schemas.settings import Settings
from search import open_index
from search.document import Document, make_document
from tasks.pipeline import Pipeline
from tasks.wiring import open_pipeline

app = typer.Typer()


@app.command()
def buried(full_texts: Path, cases: int = 600) -> None:
    """How often three paragraphs are found in an unrelated patent, among the full texts and the back file."""
    patents = {event.key: undated(event) for event in training_events([full_texts])}
    hidden = bury(list(patents.values()), cases)
    patents |= {case.host.key: case.host for case in hidden}
    with closing(open_pipeline(Settings())) as source, _empty(source) as pipeline:
        texts = [embedding_text(event) for event in patents.values()]
        vectors = dict(zip(patents, source.encoder.embed(texts), strict=True))
        _write(pipeline, (document for document in source.index.scan() if document.key not in patents))
        _write(pipeline, (make_document("published", one, vectors[key]) for key, one in patents.items()))
        for whole in (True, False):
            filings = [
                case.filing if whole else case.filing.model_copy(update={"description": []})
                for case in hidden
            ]
            print("Filings", "with" if whole else "without", "their own descriptions")
            lists = _ranked(pipeline, [make_document("pending", one, vectors[one.key]) for one in filings])
            _report(list(zip(hidden, lists, strict=True)))


def _report(results: Sequence[tuple[Case, list[Hit]]]) -> None:
    for disclosing in (True, False):
        group = [(case, hits) for case, hits in results if case.disclosing == disclosing]
        found = [
            (rank, _names_a_buried_paragraph(case, hit))
            for case, hits in group
            for rank, hit in enumerate(hits[:10], 1)
            if hit.id == case.host.id
        ]
        shares = (
            f"top {depth} {sum(rank <= depth for rank, _ in found) / len(group):.3f}" for depth in (1, 5, 10)
        )
        named = f"best paragraph is a buried one {fmean(is_named for _, is_named in found):.3f}"
        print(f"  {len(group)} {'disclosing' if disclosing else 'random'}:", *shares, named, sep="  ")


def _names_a_buried_paragraph(case: Case, hit: Hit) -> bool:
    labels = paragraph_labels(case.host.description)[case.start : case.start + BURIED]
    return any(best.number in labels for best in hit.paragraphs[:1])


@app.command()
def half(full_texts: Path, citations: Path, queries: int = 1000) -> None:
    """Citation scores before and after half of a pool gets descriptions.

    The pool has the cited patents, and is filled to twice the number of full texts. A description is the
    patent's own abstract and claims, as real ones repeat them, and then a stranger's whole description.
    """
    chance, strangers = random.Random(0), training_events([full_texts])
    rows = read_citations(read_rows(citations), str(citations))
    rows = chance.sample(rows, min(queries, len(rows)))
    wanted = {key for row in rows for key in row.inventions}
    with closing(open_pipeline(Settings())) as source:
        filings = stored_queries(source.index, rows)
        pool = sorted(source.index.scan(), key=lambda document: document.key)
        chance.shuffle(pool)
        pool.sort(key=lambda document: invention_key(document.event.id) not in wanted)
        pool = pool[: 2 * len(strangers)]
        chance.shuffle(pool)
        described = [
            _with_description(document, stranger.description)
            for document, stranger in zip(pool, strangers, strict=False)
        ]
        ids = {document.event.id for document in described}
        for name, documents in (("Abstracts", pool), ("Half described", described + pool[len(described) :])):
            with _empty(source) as pipeline:
                _write(pipeline, documents)
                lists = _ranked(pipeline, filings)
            share = fmean(hit.id in ids for hits in lists for hit in hits[:10])
            print(f"{name}: that half has {share:.3f} of the first ten places")
            print(
                table(
                    rows,
                    [measure(row, (hit.id for hit in hits)) for row, hits in zip(rows, lists, strict=True)],
                )
            )


def _with_description(document: Document, paragraphs: Sequence[Paragraph]) -> Document:
    event = document.event
    own = [Paragraph(text=text) for text in (event.abstract, *event.claims) if text]
    return replace(document, event=event.model_copy(update={"description": [*own, *paragraphs]}))


@contextmanager
def _empty(source: Pipeline) -> Iterator[Pipeline]:
    with tempfile.TemporaryDirectory() as home:
        settings = Settings(home=Path(home), elasticsearch_url=None)
        with closing(
            open_index(settings, encoder=source.encoder.name, dimensions=source.encoder.dimensions)
        ) as index:
            yield replace(source, index=index)


def _write(pipeline: Pipeline, documents: Iterable[Document]) -> None:
    for batch in batched(documents, 256):
        pipeline.index.write([replace(document, version=None) for document in batch], refresh=False)
    pipeline.index.refresh()


def _ranked(pipeline: Pipeline, filings: Sequence[Document]) -> list[list[Hit]]:
    start = time.process_time()
    lists = list(rank_queries(pipeline.index, pipeline.encoder, pipeline.reranker, filings, pipeline.rerank))
    print(f"  {1000 * (time.process_time() - start) / len(filings):.0f} ms of CPU to rank a filing")
    return lists


if __name__ == "__main__":
    app()
