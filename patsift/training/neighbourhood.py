"""The neighbours that held-out records would get from an index of the training set, found in memory."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from tqdm import tqdm

from models.classifiers.ensemble.candidates import NEIGHBOUR_COUNTS
from models.classifiers.examples import Example, Floats, Neighbour
from patsift.training.labelled import Record
from schemas.batches import batched
from search.embedded.postings import K1, B
from tasks.stages.classify import word_query

_SCORES_AT_ONCE = 10_000_000


def _bm25(
    pool: Sequence[Record], queries: Sequence[dict[str, float]]
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Queries by terms, and terms by records: their product is the score."""
    vocabulary = {term: place for place, term in enumerate(sorted({""}.union(*queries)))}
    texts = [" ".join(record.document.terms) for record in pool]
    counter = CountVectorizer(analyzer=str.split, vocabulary=vocabulary, dtype=np.float32)
    postings = sparse.csr_array(counter.transform(texts).T)
    lengths = np.array([text.count(" ") for text in texts], np.float32)
    uses = np.diff(postings.indptr)
    idf = np.log1p((len(pool) - uses + 0.5) / (uses + 0.5)).astype(np.float32)
    damping = K1 * (1 - B + B * lengths / lengths.mean())
    postings.data *= np.repeat(idf, uses) / (postings.data + damping[postings.indices])
    asked = sparse.dok_array((len(queries), len(vocabulary)), dtype=np.float32)
    for row, query in enumerate(queries):
        for term, weight in query.items():
            asked[row, vocabulary[term]] = weight
    return asked.tocsr(), postings


def _nearest(scores: Floats, pool: Sequence[Record], count: int, least: float) -> list[Neighbour]:
    best = np.argpartition(-scores, min(count, len(scores) - 1))[:count]
    ranked = best[np.argsort(-scores[best])]
    return [Neighbour(pool[row].labels, float(scores[row])) for row in ranked if scores[row] > least]


def with_known_neighbours(
    held_out: Sequence[Record], others: Sequence[Record], shares: Sequence[float]
) -> dict[float, list[Example]]:
    """The held-out examples once for each share of `others` that an index might hold. None may be kin."""
    pool = [others[row] for row in np.random.default_rng(0).permutation(len(others))]
    vectors = np.array([record.document.vector for record in pool], np.float32)
    asked, postings = _bm25(pool, [word_query(record.document) for record in held_out])
    examples = defaultdict(list)
    rows = tqdm(range(len(held_out)), "neighbours", mininterval=2)
    for chunk in batched(rows, max(_SCORES_AT_ONCE // len(pool), 1)):
        cosines = np.array([held_out[row].document.vector for row in chunk], np.float32) @ vectors.T
        for row, by_vector, by_words in zip(chunk, cosines, (asked[chunk] @ postings).toarray(), strict=True):
            sample, labels = held_out[row].example
            for share in shares:
                size = max(round(len(pool) * share), 1)
                found = sample._replace(
                    by_vector=_nearest(by_vector[:size], pool, NEIGHBOUR_COUNTS.by_vector, -np.inf),
                    by_words=_nearest(by_words[:size], pool, NEIGHBOUR_COUNTS.by_words, 0),
                )
                examples[share].append(Example(found, labels))
    return dict(examples)
