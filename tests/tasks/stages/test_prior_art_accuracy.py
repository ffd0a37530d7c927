"""Guards the shipped accuracy. The pool is small, so these scores are far above those of the manual."""

import gzip
import json
from statistics import fmean

import pytest

from models.encoder import embedding_text
from patsift.evaluation.citations import measure, rank_queries, read_citations, stored_queries
from patsift.readers import read_rows
from schemas.event import make_event
from search.document import make_document

QUERIES = 80


@pytest.mark.parametrize(
    ("folder", "pool", "field", "least_ndcg"),
    [("en", "backfile", "water", 0.53), ("zh_cited", "pool", "same_language", 0.53)],
)
def test_the_shipped_models_find_what_examiners_cited(
    embedded_pipeline, shared_data, folder, pool, field, least_ndcg
):
    index, encoder = embedded_pipeline.index, embedded_pipeline.encoder
    rows = read_citations(read_rows(shared_data / folder / "citations_dev.jsonl"), folder)
    rows = [row for row in rows if row.field == field][:QUERIES]
    # Each query's wrong answers are the other queries, and what was cited against them.
    wanted = {id for row in rows for id in (row.query, *row.cited)}
    with gzip.open(shared_data / folder / f"{pool}.jsonl.gz") as lines:
        events = [make_event(fields) for fields in map(json.loads, lines) if fields["id"] in wanted]
    vectors = encoder.embed([embedding_text(event) for event in events])
    index.write([make_document("published", *pair) for pair in zip(events, vectors, strict=True)])
    queries = stored_queries(index, rows)
    lists = rank_queries(index, encoder, embedded_pipeline.reranker, queries, embedded_pipeline.rerank)
    scores = [measure(row, (hit.id for hit in hits)) for row, hits in zip(rows, lists, strict=True)]
    assert fmean(ndcg for ndcg, *_ in scores) >= least_ndcg
