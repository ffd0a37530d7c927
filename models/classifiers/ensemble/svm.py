"""Lexical evidence for one language: sparse linear SVMs over hashed terms, pruned and stored in bytes.

Each subclass is told from all the others, and each main group from the others of its subclass.
"""

import math
import zlib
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
from models.classifiers.examples import MAIN_GROUP, SUBCLASS, Example, Floats, Sample

TITLE_WEIGHT, CLAIM_WEIGHT, PAIR_WEIGHT = 3.0, 0.4, 0.6
ENDING_TERMS = 3
FEWEST_USES, FEWEST_PAIR_USES, MOST_FEATURES = 2, 3, 140_000
WEIGHT_STEP, IDF_STEP = 1 / 48, 1 / 16
# A secondary symbol is no wrong answer, but rewarding it costs accuracy on the main one.
SECONDARY = {SUBCLASS: 0.05, MAIN_GROUP: 0.2}
EPOCHS, BATCH, RATE, DROPOUT, POSITIVE_WEIGHT = 5, 256, 0.65, 0.3, 2.0
_FEWEST_BATCHES = 4
_SUBCLASS_SHARE = 0.6  # Of the weights kept.


def _hashed(terms: str) -> NDArray[np.uint32]:
    # Hashes keep an office's words out of the model file.
    return np.array([zlib.crc32(term) for term in terms.encode().split()], np.uint32)


def _counted(sample: Sample) -> tuple[NDArray[np.uint32], Floats]:
    """A sample's features and their damped counts. The lowest bit marks a pair of adjacent terms."""
    title, abstract, claims = (_hashed(view) for view in sample.terms)
    views = [(title, TITLE_WEIGHT), (abstract, 1.0), (claims, CLAIM_WEIGHT)]
    parts = [(view << 1, weight) for view, weight in views]
    if sample.language == "zh":
        # Its terms are pairs already. Its title ends on the head noun, which says what is claimed.
        parts.append(((title[-ENDING_TERMS:] * np.uint32(0x85EBCA6B)) << 1, 1.0))
    else:
        parts += [
            (((view[:-1] * np.uint32(0x9E3779B1) + view[1:]) << 1) | 1, weight) for view, weight in views
        ]
    features, places = np.unique(np.concatenate([part for part, _ in parts]), return_inverse=True)
    counts = np.bincount(places, np.repeat([weight for _, weight in parts], [len(part) for part, _ in parts]))
    damped = np.log1p(counts) * np.where(features & 1, PAIR_WEIGHT, 1)
    return features.astype(np.uint32), damped.astype(np.float32)


def _rows(
    counted: Sequence[tuple[NDArray[np.uint32], Floats]], features: NDArray[np.uint32], idf: Floats
) -> sparse.csr_array:
    """Unit TF-IDF rows over the known features."""
    columns, values = [], []
    for found, counts in counted:
        places = np.searchsorted(features, found).clip(max=len(features) - 1)
        known = features[places] == found
        row = counts[known] * idf[places[known]]
        columns.append(places[known].astype(np.int32))
        values.append(row / max(np.sqrt(row @ row), np.float32(1e-9)))
    starts = np.cumsum([0, *map(len, columns)], dtype=np.int32)
    return sparse.csr_array(
        (np.concatenate(values), np.concatenate(columns), starts), shape=(len(counted), len(features))
    )


@dataclass
class TermSvm:
    features: NDArray[np.uint32]
    idf: Floats
    weights: sparse.csr_array  # Features by symbols.
    bias: Floats  # Minus infinity for a symbol that this language never met.

    def margins(self, samples: Sequence[Sample]) -> Floats:
        """Samples by symbols. A main group's margin compares only with those of its own subclass."""
        rows = _rows([_counted(sample) for sample in samples], self.features, self.idf)
        margins: Floats = (rows @ self.weights).toarray() + self.bias
        return margins

    def to_arrays(self) -> Arrays:
        return {
            "features": self.features,
            "idf": np.round(self.idf / IDF_STEP).astype(np.uint8),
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
        return cls(arrays["features"], arrays["idf"] * np.float32(IDF_STEP), weights, arrays["bias"])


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
    counted = [_counted(example.sample) for example in examples]
    features, uses = np.unique(np.concatenate([found for found, _ in counted]), return_counts=True)
    common = np.flatnonzero(uses >= np.where(features & 1, FEWEST_PAIR_USES, FEWEST_USES))
    common = np.sort(common[np.argsort(-uses[common], kind="stable")[:MOST_FEATURES]])
    if not len(common):
        return {}
    features, uses = features[common], uses[common]
    idf = (np.round((np.log(len(examples) / uses) + 1) / IDF_STEP) * IDF_STEP).astype(np.float32)
    rows = _rows(counted, features, idf)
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
    matrix = sparse.csr_array((weights, (found, places)), shape=(len(features), len(bias)))
    return TermSvm(features, idf, matrix, bias).to_arrays()
