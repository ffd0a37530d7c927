"""What patents teach about each word: how telling it is, and which words stand for it in either language."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from models.disclosure.thesaurus import known_relations
from models.disclosure.words import is_chinese
from models.store import to_int8

Floats = NDArray[np.float32]

# The columns of `Vocabulary.statistics`, and their values for an unknown word.
IDF, REPEAT_RATE, OPENING_RATE = range(3)
_UNKNOWN = (11.0, 0.5, 0.35)
# Cosines under the first mean nothing. From the second up, words of two languages are translations.
_UNRELATED, _TRANSLATION = 0.6, 0.93
_BEST_INEXACT, _SHARED_CHARACTERS = 0.9, 0.8


class Vocabulary:
    """Row 0 stands for every unknown word: as rare as any, and like no other."""

    def __init__(self, stems: Sequence[str], vectors: Floats, statistics: Floats) -> None:
        self._rows = {stem: row for row, stem in enumerate(stems, 1)}
        self.vectors: Floats = np.vstack([np.zeros_like(vectors[:1]), vectors])
        self.statistics: Floats = np.vstack([np.array(_UNKNOWN, np.float32), statistics])

    def rows(self, stems: Sequence[str]) -> NDArray[np.intp]:
        return np.array([self._rows.get(stem, 0) for stem in stems], np.intp)

    def idf(self, stems: Sequence[str]) -> Floats:
        return np.asarray(self.statistics[self.rows(stems), IDF], np.float32)

    def to_tensors(self) -> dict[str, torch.Tensor]:
        vectors, scales = to_int8(torch.from_numpy(self.vectors[1:]))
        return {
            "stems": torch.frombuffer(bytearray(" ".join(self._rows).encode()), dtype=torch.uint8),
            "vectors": vectors,
            "scales": scales.half(),
            "statistics": torch.from_numpy(self.statistics[1:]).half(),
        }

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, torch.Tensor]) -> "Vocabulary":
        stems = tensors["stems"].numpy().tobytes().decode().split(" ")
        vectors = tensors["vectors"] * tensors["scales"].float()
        return cls(stems, vectors.numpy(), tensors["statistics"].float().numpy())


class WordSet:
    """The distinct words of a passage or a document, ready to be compared with a feature's."""

    def __init__(self, vocabulary: Vocabulary, stems: Sequence[str]) -> None:
        self._vocabulary = vocabulary
        self.columns = {stem: column for column, stem in enumerate(dict.fromkeys(stems))}
        self.sequence = np.array([self.columns[stem] for stem in stems], np.intp)
        self._rows = vocabulary.rows(list(self.columns))
        self._chinese = np.array([is_chinese(stem) for stem in self.columns], bool)
        self._by_character: dict[str, list[int]] = defaultdict(list)
        for stem, column in self.columns.items():
            for character in set(stem) if is_chinese(stem) else ():
                self._by_character[character].append(column)

    def cosines(self, stems: Sequence[str]) -> Floats:
        vectors = self._vocabulary.vectors
        return vectors[self._vocabulary.rows(stems)] @ vectors[self._rows].T

    def matches(self, stems: Sequence[str]) -> Floats:
        """[stems, words]: how well each word here discloses each of the stems. 1 means that it is sure."""
        cosines = self.cosines(stems) - _UNRELATED
        alike = np.clip(cosines / (1 - _UNRELATED), 0, 1) ** 2 * _BEST_INEXACT
        translated = np.clip(cosines / (_TRANSLATION - _UNRELATED), 0, 1) ** 2
        foreign = np.array([is_chinese(stem) for stem in stems], bool)[:, None] != self._chinese
        matches: Floats = np.where(foreign, translated, alike).astype(np.float32)
        for stem, row in zip(stems, matches, strict=True):
            if is_chinese(stem):
                np.maximum(row, _SHARED_CHARACTERS * self._shared_characters(stem) ** 2, out=row)
            for other, discloses in {**known_relations().get(stem, {}), stem: True}.items():
                if other in self.columns:
                    row[self.columns[other]] = discloses
        return matches

    def _shared_characters(self, stem: str) -> Floats:
        """Chinese words that share characters often share meaning, or were only cut differently."""
        share = np.zeros(len(self.columns), np.float32)
        for character in stem:
            share[self._by_character.get(character, [])] += 1 / len(stem)
        return share
