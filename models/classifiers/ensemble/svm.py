"""Sparse linear SVMs over one language's hashed terms, pruned and stored in bytes.

Each subclass is told from all the others, and each main group from the others of its subclass.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from tqdm import tqdm

from models.classifiers.checkpoints import Arrays, batch_at, steps_for
from models.classifiers.ensemble.symbols import Symbols, subclass_of
from models.classifiers.ensemble.terms import TermCounts, Vocabulary, count_terms
from models.classifiers.examples import MAIN_GROUP, SUBCLASS, Example, Floats

MOST_FEATURES = 120_000
WEIGHT_STEP = 1 / 48
# A secondary symbol is no wrong answer, but rewarding it costs accuracy on the main one.
SECONDARY = {SUBCLASS: 0.05, MAIN_GROUP: 0.2}
EPOCHS, BATCH, RATE, DROPOUT, POSITIVE_WEIGHT = 5, 256, 0.65, 0.3, 2.0
_FEWEST_BATCHES = 4
_SUBCLASS_SHARE = 0.6  # Of the weights kept.


@dataclass
class TermSvm:
    vocabulary: Vocabulary
    weights: sparse.csr_array  # Features by symbols.
    bias: Floats  # Minus infinity for a symbol that this language never met.

    def margins(self, counts: Sequence[TermCounts]) -> Floats:
        """Samples by symbols. A main group's margin compares only with those of its own subclass."""
        margins: Floats = (self.vocabulary.rows(counts) @ self.weights).toarray() + self.bias
        return margins

    def to_arrays(self) -> Arrays:
        return {
            **self.vocabulary.to_arrays(),
            "sizes": np.diff(self.weights.indptr).astype(np.min_scalar_type(len(self.bias))),
            "symbols": self.weights.indices.astype(np.min_scalar_type(len(self.bias))),
            "weights": np.round(self.weights.data / WEIGHT_STEP).astype(np.int8),
            "bias": self.bias,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "TermSvm":
        starts = np.concatenate([[0], np.cumsum(arrays["sizes"])]).astype(np.int32)
        weights = sparse.csr_array(
            (arrays["weights"] * np.float32(WEIGHT_STEP), arrays["symbols"].astype(np.int32), starts),
            shape=(len(arrays["features"]), len(arrays["bias"])),
        )
        return cls(Vocabulary.from_arrays(arrays), weights, arrays["bias"])


def _product(rows: sparse.csr_array, dense: torch.Tensor) -> torch.Tensor:
    # Several times quicker than scipy's, which is not vectorised.
    indices, starts, values = map(torch.from_numpy, (rows.indices, rows.indptr, rows.data))
    return torch.nn.functional.embedding_bag(
        indices, dense, starts, mode="sum", per_sample_weights=values, include_last_offset=True
    )


def _fit_svms(
    rows: sparse.csr_array, shares: sparse.csr_array, progress: str | None
) -> tuple[Floats, Floats]:
    """Weights and biases of all the one-against-the-rest SVMs at once: squared hinge, Adagrad, word dropout.

    It matches liblinear's accuracy in a fraction of the time, since a step touches only its batch's words.
    """
    count = rows.shape[0]
    weights, bias = torch.zeros(rows.shape[1], shares.shape[1]), -torch.ones(shares.shape[1])
    squares, generator = np.ones(rows.shape[1], np.float32), np.random.default_rng(0)
    size = min(BATCH, math.ceil(count / _FEWEST_BATCHES))
    steps = steps_for(count, size, EPOCHS)
    for step in tqdm(range(steps), progress, mininterval=2, disable=not progress):
        batch = batch_at(step, count, size)
        words, wanted = rows[batch], torch.from_numpy(shares[batch].toarray())
        words.data *= (generator.random(words.nnz, np.float32) > DROPOUT) / np.float32(1 - DROPOUT)
        words.eliminate_zeros()
        margins = _product(words, weights) + bias
        errors = (1 + margins).relu() * (wanted == 0) - (1 - margins).relu() * wanted * POSITIVE_WEIGHT
        by_word = words.T.tocsr()
        used = np.flatnonzero(np.diff(by_word.indptr))
        by_word = by_word[used]
        squares[used] += by_word.power(2) @ errors.square().sum(1).numpy()
        decay = min(1, 2 * (1 - step / steps))
        by_word.data *= np.repeat(-RATE * decay / np.sqrt(squares[used]), np.diff(by_word.indptr))
        weights.index_add_(0, torch.from_numpy(used), _product(by_word, errors))
        bias -= 0.001 * decay * errors.sum(0)
    return weights.numpy(), bias.numpy()


_Entries = tuple[NDArray[Any], NDArray[Any], NDArray[Any]]  # Features, symbols and weights.


def _fit_rivals(
    rows: sparse.csr_array,
    answers: Sequence[tuple[int, int, float]],
    bias: Floats,
    progress: str | None = None,
) -> _Entries:
    """Train an SVM for each symbol of `answers` (row, symbol, share) against the rest. Sets its `bias`."""
    owners, places, shares = map(np.array, zip(*answers, strict=True))
    (members, owners), (rivals, places) = (np.unique(ids, return_inverse=True) for ids in (owners, places))
    rows = rows[members]
    used = np.flatnonzero(np.bincount(rows.indices))
    if not len(used):
        return used, used, used.astype(np.float32)
    weights, bias[rivals] = _fit_svms(
        rows[:, used], sparse.csr_array((shares.astype(np.float32), (owners, places))), progress
    )
    features, columns = np.nonzero((weights > WEIGHT_STEP / 2) | (weights < -WEIGHT_STEP / 2))
    return used[features].astype(np.int32), rivals[columns].astype(np.int32), weights[features, columns]


def _strongest(parts: Sequence[_Entries], uses: NDArray[Any], most: int) -> _Entries:
    """The weights that move margins the most."""
    features, symbols, weights = map(np.concatenate, zip(*parts, strict=True))
    strength = np.abs(weights) * (uses**0.25).astype(np.float32)[features]
    best = np.argpartition(-strength, most)[:most] if len(strength) > most else slice(None)
    return features[best], symbols[best], weights[best]


def train_svm(examples: Sequence[Example], symbols: Symbols, *, most_weights: int) -> Arrays:
    """The arrays of a `TermSvm` for one language's examples; none if they have no word in common."""
    counted = [count_terms(example.sample) for example in examples]
    vocabulary, uses = Vocabulary.fit(counted, MOST_FEATURES)
    if not len(uses):
        return {}
    rows = vocabulary.rows(counted)
    del counted

    rival_sets = defaultdict(
        list
    )  # By the subclass whose groups compete, or "" for the subclasses themselves.
    for row, example in enumerate(examples):
        for depth, secondary in SECONDARY.items():
            for symbol, share in example.labels.shares(depth, secondary).items():
                parent = subclass_of(symbol) if depth == MAIN_GROUP else ""
                rival_sets[parent].append((row, symbols.places[symbol], share))
    bias = np.full(len(symbols.names) + 1, -np.inf, np.float32)
    subclasses = _fit_rivals(rows, rival_sets.pop(""), bias, "words of subclasses")
    kept = [_strongest([subclasses], uses, int(most_weights * _SUBCLASS_SHARE))]
    del subclasses
    if rival_sets:
        families = tqdm(rival_sets.values(), "words of main groups", mininterval=2)
        groups = [_fit_rivals(rows, answers, bias) for answers in families]
        kept.append(_strongest(groups, uses, most_weights - len(kept[0][0])))
    found, places, weights = map(np.concatenate, zip(*kept, strict=True))
    weights = weights.clip(-127 * WEIGHT_STEP, 127 * WEIGHT_STEP)
    matrix = sparse.csr_array((weights, (found, places)), shape=(len(uses), len(bias)))
    return TermSvm(vocabulary, matrix, bias).to_arrays()
