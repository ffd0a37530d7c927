"""Learns term vectors from a back file alone. Terms of the same or similar patents get similar vectors."""

import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.utils.extmath import randomized_svd
from torch import Tensor, nn
from torch.nn import functional

from models.corpus import Corpus
from models.encoder.tuning import SymbolHeads, matching_loss, neighbour_loss, topical_batches
from models.reranker.term_vectors import TermVectors
from models.training import fit
from schemas.text.normalise import language_of
from schemas.text.terms import without_numbers

WIDTH = 128
_MAX_TERMS = 80_000
_EPOCHS = 4
_TEMPERATURE = 0.06


def train_term_vectors(
    corpus: Corpus, views: Sequence[Sequence[str]], checkpoint: Path | None = None
) -> TermVectors:
    """`views` holds the space-joined terms of each patent of the corpus."""
    vectoriser = TfidfVectorizer(
        analyzer=without_numbers, min_df=3, max_features=_MAX_TERMS, sublinear_tf=True, dtype=np.float32
    )
    patents = vectoriser.fit_transform(" ".join((own[0], *own)) for own in views)
    terms = [str(term) for term in vectoriser.get_feature_names_out()]
    idfs, initial = _idfs_and_initial_vectors(corpus, terms, patents)
    vectors = nn.Parameter(0.1 * initial / initial.std())
    heads = SymbolHeads(corpus.events, WIDTH)
    generator = random.Random(0)
    batches = [rows for _ in range(_EPOCHS) for rows in topical_batches(corpus, generator, topics=24)]

    def loss_at(step: int) -> Tensor:
        rows = batches[step]
        batch = patents[rows]
        columns, starts = torch.tensor(batch.indices).long(), torch.tensor(batch.indptr[:-1]).long()
        # Each patent's terms are split in two. The halves share no term, so they can match only by meaning.
        in_first = torch.rand(len(columns)) < 0.5
        first, second = functional.embedding_bag(
            columns.repeat(2),
            vectors,
            torch.cat([starts, starts + len(columns)]),
            mode="sum",
            per_sample_weights=torch.tensor(batch.data).repeat(2) * torch.cat([in_first, ~in_first]),
        ).chunk(2)
        whole = functional.normalize(functional.dropout(first + second, 0.1))
        loss: Tensor = heads(whole, [corpus.events[row] for row in rows])
        loss = loss + matching_loss(functional.normalize(first), functional.normalize(second), _TEMPERATURE)
        return loss + neighbour_loss(whole, torch.from_numpy(corpus.closeness(rows)), _TEMPERATURE)

    model = nn.ModuleList([nn.ParameterList([vectors]), heads])
    optimiser = torch.optim.Adam(model.parameters(), 1e-2, fused=True)
    fit(
        model,
        optimiser,
        loss_at,
        steps=len(batches),
        label="lexicon",
        checkpoint=checkpoint,
        fingerprint=corpus.fingerprint,
        clip=None,
    )
    # Quantised as for storage, so that MVAN trains on the vectors that it will use.
    return TermVectors.from_tensors(TermVectors(terms, idfs, vectors.detach()).to_tensors())


def _idfs_and_initial_vectors(
    corpus: Corpus, terms: Sequence[str], patents: sparse.csr_matrix
) -> tuple[Tensor, Tensor]:
    """Each term's IDF among the patents of its own language, and an initial vector by LSA."""
    idfs = np.full(len(terms), np.log(patents.shape[0]), np.float32)
    vectors = np.zeros((len(terms), WIDTH), np.float32)
    patent_languages = np.array([event.language for event in corpus.events])
    term_languages = np.array([language_of(term) for term in terms])
    for language in set(patent_languages) & set(term_languages):
        own = term_languages == language
        part = patents[patent_languages == language][:, own]
        idfs[own] = np.log((part.shape[0] + 1) / (part.getnnz(0) + 0.5))
        _, singular_values, directions = randomized_svd(
            part, min(WIDTH, *part.shape), n_iter=2, random_state=0
        )
        damping = np.sqrt(singular_values.mean() / singular_values.clip(min=singular_values.mean() / 4))
        vectors[own, : len(singular_values)] = directions.T * damping
    return torch.from_numpy(idfs), torch.from_numpy(vectors)
