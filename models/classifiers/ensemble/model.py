"""The default method: each source scores the symbols, and the rankers combine those scores."""

import heapq
import io
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from models.classifiers.checkpoints import Arrays
from models.classifiers.ensemble.candidates import Candidates, SourceScores
from models.classifiers.ensemble.dense import DenseModel
from models.classifiers.ensemble.profiles import Profiles, ProfileScores
from models.classifiers.ensemble.prototypes import Prototypes
from models.classifiers.ensemble.ranker import Ranker
from models.classifiers.ensemble.subgroups import Subgroups
from models.classifiers.ensemble.svm import TermSvm
from models.classifiers.ensemble.symbols import LANGUAGES, Symbols
from models.classifiers.ensemble.terms import count_terms
from models.classifiers.examples import MAIN_GROUP, SUBCLASS, SUBGROUP, Floats, Sample, SymbolPath
from models.classifiers.interface import ModelState, NeighbourCounts, Prediction
from schemas.batches import batched
from schemas.errors import ModelError

NEIGHBOUR_COUNTS = NeighbourCounts(by_vector=60, by_words=40)
# What a model file that does not state its counts was trained with.
_UNSTATED_COUNTS = NeighbourCounts(by_vector=24, by_words=16)
# Each level's ranker, by the name of its part in a model file.
RANKER_PARTS = {SUBCLASS: "subclass", MAIN_GROUP: "group", SUBGROUP: "subgroup"}
PARENTS_EXPANDED = 5
BATCH = 32
# Ends the name of a tensor that holds an array as a compressed .npy file, which saves a quarter of the size.
_COMPRESSED = ".npy.zlib"

Probabilities = dict[SymbolPath, float]


class Ensemble:
    """`parts` holds the arrays of the sources and the rankers.

    A language's SVMs are under its name, its profiles under "profiles-" and its name, and the dense model
    under "meaning". A model with no "subgroups" part stops at main groups.
    """

    def __init__(
        self,
        symbols: Symbols,
        parts: Mapping[str, Arrays],
        encoder: str,
        neighbour_counts: NeighbourCounts = NEIGHBOUR_COUNTS,
        *,
        use_vectors: bool = True,
    ) -> None:
        self.symbols, self.encoder = symbols, encoder
        self.parts = parts = {name: arrays for name, arrays in parts.items() if arrays}
        self.subgroups = Subgroups.from_arrays(parts["subgroups"]) if "subgroups" in parts else Subgroups([])
        self.svms = {name: TermSvm.from_arrays(parts[name]) for name in LANGUAGES if name in parts}
        self.profiles = {
            name: Profiles(parts[f"profiles-{name}"]) for name in LANGUAGES if f"profiles-{name}" in parts
        }
        self.dense = DenseModel.from_arrays(symbols, parts["meaning"]) if use_vectors else None
        self.prototypes = None
        if self.dense and "prototypes" in parts:
            self.prototypes = Prototypes(parts["prototypes"], self.dense)
        self.rankers = {
            depth: Ranker.from_arrays(parts[name]) for depth, name in RANKER_PARTS.items() if name in parts
        }
        self.neighbour_counts = neighbour_counts if use_vectors else neighbour_counts._replace(by_vector=0)

    def predict(self, samples: Sequence[Sample]) -> list[Prediction]:
        if not self.dense:
            samples = [sample._replace(vector=None, by_vector=()) for sample in samples]
        predictions = []
        for batch in batched(samples, BATCH):
            predictions += self.rank(self.candidates(batch, self.source_scores(batch)))
        return predictions

    def source_scores(self, samples: Sequence[Sample]) -> list[SourceScores]:
        svm, dense = np.full((2, len(samples), len(self.symbols.names) + 1), -np.inf, np.float32)
        profiles = [self._blank_profile_scores()] * len(samples)
        prototypes = np.zeros((len(samples), len(self.subgroups.names) + 1), np.float32)
        for language in {sample.language for sample in samples}:
            rows = [row for row, sample in enumerate(samples) if sample.language == language]
            counts = [count_terms(samples[row]) for row in rows]
            if language in self.svms:
                svm[rows] = self.svms[language].margins(counts)
            if language in self.profiles:
                for row, scores in zip(rows, self.profiles[language].scores(counts), strict=True):
                    profiles[row] = scores
        if self.dense and (rows := [row for row, sample in enumerate(samples) if sample.vector is not None]):
            with_vectors = [samples[row] for row in rows]
            dense[rows] = self.dense.scores(with_vectors)
            if self.prototypes:
                prototypes[rows] = self.prototypes.cosines(with_vectors)
        return [SourceScores(*scores) for scores in zip(svm, dense, profiles, prototypes, strict=True)]

    def _blank_profile_scores(self) -> ProfileScores | None:
        """For a language that training never saw."""
        if not self.subgroups.names:
            return None
        zeros = np.zeros((len(self.subgroups.names) + 1, 2), np.float32)
        return ProfileScores(zeros[:, 0], zeros[:, 0], zeros)

    def candidates(self, samples: Sequence[Sample], scores: Sequence[SourceScores]) -> list[Candidates]:
        pairs = zip(samples, scores, strict=True)
        return [Candidates(self.symbols, self.subgroups, sample, own) for sample, own in pairs]

    def rank(self, filings: Sequence[Candidates], fold: int | None = None) -> list[Prediction]:
        """Ranks the subclasses, and then shares out the likeliest symbols' probability level by level."""
        tables = [filing.subclasses() for filing in filings]
        ranked = list(zip(tables, self.rankers[SUBCLASS].score(tables, fold), strict=True))
        main = [dict(zip(table.paths, scores.main, strict=True)) for table, scores in ranked]
        listed = [dict(zip(table.paths, scores.listed, strict=True)) for table, scores in ranked]
        for depth in (MAIN_GROUP, SUBGROUP):
            if depth not in self.rankers:
                break
            expanded = [
                (row, table)
                for row, filing in enumerate(filings)
                for parent in _likeliest_parents(main[row], listed[row], depth)
                if (table := filing.under(parent))
            ]
            all_scores = self.rankers[depth].score([table for _, table in expanded], fold)
            for (row, table), scores in zip(expanded, all_scores, strict=True):
                parent = table.paths[0][:-1]
                for path, as_main, as_listed in zip(table.paths, *scores, strict=True):
                    main[row][path] = main[row][parent] * as_main
                    listed[row][path] = listed[row][parent] * as_listed
                main[row][parent] *= max(1 - sum(scores.main), 0)
        return [
            Prediction(own, {path: chance for path, chance in chances.items() if len(path) == MAIN_GROUP + 1})
            for own, chances in zip(main, listed, strict=True)
        ]

    def stored(self) -> ModelState:
        tensors = {
            f"{part}/{name}{_COMPRESSED}": _compressed(array)
            for part, arrays in self.parts.items()
            for name, array in arrays.items()
        }
        facts = {
            "encoder": self.encoder,
            "subclasses": self.symbols.subclasses,
            "groups": self.symbols.groups,
            "neighbour_counts": self.neighbour_counts,
        }
        return ModelState(tensors | {"symbols/uses": torch.from_numpy(self.symbols.uses)}, facts)


def _likeliest_parents(main: Probabilities, listed: Probabilities, depth: int) -> list[SymbolPath]:
    """The symbols one level above `depth` whose children are worth ranking."""
    scores = {path: probability for path, probability in main.items() if len(path) == depth}
    if depth == MAIN_GROUP:
        # Some subclasses, such as A61P, are often listed and never the main one. They give secondary symbols.
        scores = {path: probability + listed[path] for path, probability in scores.items()}
    return heapq.nlargest(PARENTS_EXPANDED, scores, key=scores.__getitem__)


def _compressed(array: NDArray[Any]) -> torch.Tensor:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return torch.frombuffer(bytearray(zlib.compress(file.getvalue())), dtype=torch.uint8)


def _expanded(tensor: torch.Tensor) -> NDArray[Any]:
    try:
        array: NDArray[Any] = np.load(
            io.BytesIO(zlib.decompress(tensor.numpy().tobytes())), allow_pickle=False
        )
    except zlib.error as error:
        raise ModelError(
            f"the classifier's file is damaged ({error}): restore it or train it again"
        ) from None
    return array


def restore(stored: ModelState, *, use_vectors: bool) -> Ensemble:
    tensors, facts = stored
    parts: dict[str, dict[str, Floats]] = {}
    for path, tensor in tensors.items():
        part, name = path.removesuffix(_COMPRESSED).split("/")
        parts.setdefault(part, {})[name] = _expanded(tensor) if path.endswith(_COMPRESSED) else tensor.numpy()
    symbols = Symbols(list(map(tuple, facts["subclasses"])), facts["groups"], parts.pop("symbols")["uses"])
    counts = NeighbourCounts(*facts.get("neighbour_counts", _UNSTATED_COUNTS))
    return Ensemble(symbols, parts, facts["encoder"], counts, use_vectors=use_vectors)
