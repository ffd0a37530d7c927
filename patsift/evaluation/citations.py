"""Examiners' citations as the measure of prior art."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel, ValidationError, field_validator

from models.encoder import Encoder
from models.metrics import ndcg, recall
from models.reranker.reranker import Reranker
from schemas.batches import batched
from schemas.errors import InvalidInputError
from schemas.patents.numbers import invention_key
from schemas.result import Hit
from search.document import Document
from search.index import Index
from search.storage.revisions import current
from tasks.stages.ranking import rank_prior_art

MEASURES = ("nDCG@10", "recall@10", "recall@100")
DEPTH = 100


class Citations(BaseModel, coerce_numbers_to_str=True):
    """What was cited against one filing."""

    query: str
    cited: list[str]
    field: str = ""

    @field_validator("cited", mode="before")
    @classmethod
    def _split_cell(cls, value: object) -> object:
        return [id.strip() for id in value.split(";") if id.strip()] if isinstance(value, str) else value

    @property
    def inventions(self) -> set[str]:
        return set(map(invention_key, self.cited))


class Figure(NamedTuple):
    """A mean, and its 95% interval."""

    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.mean:.3f} [{self.low:.3f}, {self.high:.3f}]"


def read_citations(rows: Iterable[Mapping[str, Any]], source: str) -> list[Citations]:
    found = []
    for number, row in enumerate(rows, 1):
        try:
            found.append(Citations.model_validate(row))
        except ValidationError:
            raise InvalidInputError(
                f'{source}, record {number}: expected {{"query": "ID", "cited": ["ID", …]}}'
            ) from None
    return [citations for citations in found if citations.cited]


def stored_queries(index: Index, citations: Sequence[Citations]) -> list[Document]:
    documents = []
    for query in citations:
        if (document := current(index, query.query)) is None:
            raise InvalidInputError(f"the query {query.query} is not in the index: `patsift load` it first")
        documents.append(document)
    return documents


def rank_queries(
    index: Index, encoder: Encoder, reranker: Reranker, queries: Sequence[Document], rerank: int
) -> Iterator[list[Hit]]:
    """Rank as for a new filing, and store nothing."""
    for batch in batched(queries, 64):
        rankings = rank_prior_art(index, encoder, reranker, batch, top=DEPTH, rerank=rerank)
        yield from (found.hits for found in rankings)


def measure(citations: Citations, ranked: Iterable[str]) -> tuple[float, float, float]:
    """The `MEASURES` of one list of ids. Only the id that a hit shows counts, not its family."""
    wanted = citations.inventions
    right = [key in wanted for key in dict.fromkeys(map(invention_key, ranked))]
    return ndcg(right, len(wanted)), recall(right, len(wanted), 10), recall(right, len(wanted), DEPTH)


def table(citations: Sequence[Citations], scores: Sequence[Sequence[float]]) -> str:
    """Each measure for all the queries, then for each field."""
    fields = defaultdict(list)
    for query, score in zip(citations, scores, strict=True):
        if query.field:
            fields[query.field].append(score)
    lines = [f"{'field':16}{'queries':>8}" + "".join(f"{name:>24}" for name in MEASURES)]
    for name, rows in [("all", scores), *sorted(fields.items())]:
        figures = (f"{figure_of(column)!s:>24}" for column in zip(*rows, strict=True))
        lines.append(f"{name:16}{len(rows):8}" + "".join(figures))
    return "\n".join(lines)


def figure_of(values: Sequence[float]) -> Figure:
    from scipy.stats import bootstrap

    mean = float(np.mean(values))
    if len(set(values)) < 2:
        return Figure(mean, mean, mean)
    interval = bootstrap([values], np.mean, n_resamples=2000, method="percentile", rng=0).confidence_interval
    return Figure(mean, float(interval.low), float(interval.high))
