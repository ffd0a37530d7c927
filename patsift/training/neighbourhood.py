"""The neighbours that prior-art retrieval would give held-out records, found in memory."""

import math
from collections.abc import Sequence
from datetime import date

import numpy as np
import torch
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from tqdm import tqdm

from models.classifiers.ensemble.model import NEIGHBOUR_COUNTS
from models.classifiers.examples import Example, Neighbour
from patsift.training.labelled import Record
from schemas.batches import batched
from schemas.patents.timing import cutoff_of
from search.index import K1, B
from search.prior_art.query_terms import query_terms
from search.prior_art.rules import citable_from

_SCORES_AT_ONCE = 10_000_000


def with_known_neighbours(
    held_out: Sequence[Record], others: Sequence[Record], shares: Sequence[float]
) -> dict[float, list[Example]]:
    """The held-out examples once for each share of `others` that an index might hold.

    Only the patents that are citable against an example count. None of `others` may be of its family.
    """
    pool = [others[row] for row in np.random.default_rng(0).permutation(len(others))]
    vectors = _vectors(pool)
    citable = torch.tensor(
        [citable_from(one.document.event.dates, published=True).toordinal() for one in pool]
    )
    queries, postings = _bm25(pool, held_out)
    examples: dict[float, list[Example]] = {share: [] for share in shares}
    rows = tqdm(range(len(held_out)), "neighbours", mininterval=2)
    for chunk in batched(rows, max(_SCORES_AT_ONCE // len(pool), 1)):
        records = [held_out[row] for row in chunk]
        cutoffs = [(cutoff_of(record.document.event.dates) or date.max).toordinal() for record in records]
        too_late = citable > torch.tensor(cutoffs)[:, None]
        cosines = (_vectors(records) @ vectors.T).masked_fill_(too_late, -torch.inf)
        matches = torch.from_numpy((queries[chunk] @ postings).toarray()).masked_fill_(too_late, 0)
        for share in shares:
            size = max(round(len(pool) * share), 1)
            by_vector = _nearest(cosines[:, :size], pool, NEIGHBOUR_COUNTS.by_vector, -math.inf)
            by_words = _nearest(matches[:, :size], pool, NEIGHBOUR_COUNTS.by_words, 0)
            for record, near, matching in zip(records, by_vector, by_words, strict=True):
                sample = record.example.sample._replace(by_vector=near, by_words=matching)
                examples[share].append(Example(sample, record.labels))
    return examples


def _vectors(records: Sequence[Record]) -> torch.Tensor:
    return torch.from_numpy(np.array([record.document.vector for record in records], np.float32))


def _bm25(pool: Sequence[Record], asking: Sequence[Record]) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Queries by terms, and terms by the pool's records: their product is the score."""
    counter = CountVectorizer(analyzer=_language_terms, dtype=np.float32)
    counts = counter.fit_transform(pool)
    lengths, postings = np.asarray(counts.sum(1)).ravel(), sparse.csr_array(counts.T)
    uses = np.diff(postings.indptr)
    idf = np.log1p((len(pool) - uses + 0.5) / (uses + 0.5)).astype(np.float32)
    damping = K1 * (1 - B + B * lengths / lengths.mean())
    postings.data *= np.repeat(idf, uses) / (postings.data + damping[postings.indices])

    idf_of = dict(zip(counter.get_feature_names_out(), idf.tolist(), strict=True))
    rows, columns, weights = [], [], []
    for row, record in enumerate(asking):
        prefix = record.document.event.language
        terms = query_terms(record.document.terms, idf=lambda term: idf_of.get(prefix + term, 0))  # noqa: B023
        for term, weight in terms.items():
            if prefix + term in idf_of:
                rows.append(row)
                columns.append(counter.vocabulary_[prefix + term])
                weights.append(weight)
    queries = sparse.csr_array((weights, (rows, columns)), (len(asking), len(idf)), np.float32)
    return queries, postings


def _language_terms(record: Record) -> list[str]:
    """Each term behind its language, since retrieval matches words within one language only."""
    prefix = record.document.event.language
    return [prefix + term for term in " ".join(record.document.terms).split()] or [prefix]


def _nearest(scores: torch.Tensor, pool: Sequence[Record], count: int, least: float) -> list[list[Neighbour]]:
    best = scores.topk(min(count, scores.shape[1]))
    return [
        [Neighbour(pool[row].labels, score) for score, row in zip(values, rows, strict=True) if score > least]
        for values, rows in zip(best.values.tolist(), best.indices.tolist(), strict=True)
    ]
