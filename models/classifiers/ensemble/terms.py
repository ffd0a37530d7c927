"""A filing's words as hashed features, and TF-IDF rows of them. Hashes keep words out of model files."""

import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from models.classifiers.checkpoints import Arrays
from models.classifiers.examples import Floats, Sample

Hashes = NDArray[np.uint32]

TITLE_WEIGHT, ABSTRACT_WEIGHT, CLAIM_WEIGHT, DESCRIPTION_WEIGHT = 3.0, 1.0, 0.4, 0.3
# Derived features are single Chinese characters, and English pairs and pieces of terms. Their hashes are odd.
DERIVED_WEIGHT = 0.6
FEWEST_USES, FEWEST_DERIVED_USES = 2, 3
ENDING_TERMS = 3
PIECE_LETTERS, PIECE_WEIGHT = 4, 0.45
IDF_STEP = 1 / 16
_FIRST_HAN = 0x3400
_MULTIPLIER, _ENDING_MULTIPLIER = np.uint32(0x9E3779B1), np.uint32(0x85EBCA6B)


class TermCounts(NamedTuple):
    features: Hashes
    counts: Floats

    def without_derived(self) -> "TermCounts":
        plain = self.features & 1 == 0
        return TermCounts(self.features[plain], self.counts[plain])


def hash_terms(terms: str) -> Hashes:
    return np.array([zlib.crc32(term) for term in terms.encode().split()], np.uint32)


@lru_cache(maxsize=100_000)
def _hash_pieces(term: str) -> list[int]:
    """Runs of letters, which let "cardiac" and "myocardial" share features. A short term has none."""
    marked = f"<{term}>" if len(term) > PIECE_LETTERS else ""
    starts = range(len(marked) - PIECE_LETTERS + 1)
    return [zlib.crc32(marked[start : start + PIECE_LETTERS].encode()) for start in starts]


def count_terms(sample: Sample) -> TermCounts:
    """A sample's features, and the logarithm of their weighted counts."""
    texts = (*sample.terms, sample.description_terms)
    weights = (TITLE_WEIGHT, ABSTRACT_WEIGHT, CLAIM_WEIGHT, DESCRIPTION_WEIGHT)
    parts = []
    for text, weight in zip(texts, weights, strict=True):
        terms = hash_terms(text)
        parts.append((terms << 1, weight))
        if sample.language == "zh":
            # Chinese terms are overlapping pairs, so each character stands in them twice.
            characters = np.frombuffer(text.encode("utf-32-le"), np.uint32)
            parts.append(((characters[characters >= _FIRST_HAN] * _MULTIPLIER) << 1 | 1, weight / 2))
        else:
            parts.append(((terms[:-1] * _MULTIPLIER + terms[1:]) << 1 | 1, weight))
            pieces = np.array([piece for term in text.split() for piece in _hash_pieces(term)], np.uint32)
            parts.append((pieces << 1 | 1, weight * PIECE_WEIGHT))
    if sample.language == "zh":
        # A Chinese title ends on the head noun, which says what is claimed.
        parts.append(((hash_terms(texts[0])[-ENDING_TERMS:] * _ENDING_MULTIPLIER) << 1, 1.0))

    features, places = np.unique(np.concatenate([part for part, _ in parts]), return_inverse=True)
    counts = np.bincount(places, np.repeat([weight for _, weight in parts], [len(part) for part, _ in parts]))
    damped = np.log1p(counts) * np.where(features & 1, DERIVED_WEIGHT, 1)
    return TermCounts(features.astype(np.uint32), damped.astype(np.float32))


class Vocabulary(NamedTuple):
    features: Hashes  # Sorted.
    idf: Floats

    @classmethod
    def fit(cls, texts: Sequence[TermCounts], size: int) -> tuple["Vocabulary", NDArray[np.int64]]:
        """The commonest features, and how many of the texts have each."""
        features, uses = np.unique(np.concatenate([text.features for text in texts]), return_counts=True)
        common = np.flatnonzero(uses >= np.where(features & 1, FEWEST_DERIVED_USES, FEWEST_USES))
        common = np.sort(common[np.argsort(-uses[common], kind="stable")[:size]])
        idf = np.round((np.log(len(texts) / uses[common]) + 1) / IDF_STEP) * IDF_STEP
        return cls(features[common], idf.astype(np.float32)), uses[common]

    def rows(self, texts: Sequence[TermCounts]) -> sparse.csr_array:
        """TF-IDF rows of length one, over the known features."""
        columns, values = [], []
        for features, counts in texts:
            places = np.searchsorted(self.features, features).clip(max=len(self.features) - 1)
            known = self.features[places] == features
            row = counts[known] * self.idf[places[known]]
            columns.append(places[known].astype(np.int32))
            values.append(row / max(np.sqrt(row @ row), np.float32(1e-9)))
        starts = np.cumsum([0, *map(len, columns)], dtype=np.int32)
        shape = (len(texts), len(self.features))
        return sparse.csr_array((np.concatenate(values), np.concatenate(columns), starts), shape=shape)

    def to_arrays(self) -> Arrays:
        return {"features": self.features, "idf": np.round(self.idf / IDF_STEP).astype(np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Vocabulary":
        return cls(arrays["features"], arrays["idf"] * np.float32(IDF_STEP))
