"""The default method: each source scores the symbols, and the rankers combine those scores."""

import heapq
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import torch

from models.classifiers.checkpoints import Arrays
from models.classifiers.ensemble.candidates import NEIGHBOUR_COUNTS, Candidates, Table
from models.classifiers.ensemble.dense import DenseModel
from models.classifiers.ensemble.ranker import Ranker
from models.classifiers.ensemble.svm import TermSvm
from models.classifiers.ensemble.symbols import LANGUAGES, Symbols
from models.classifiers.examples import Floats, Sample, SymbolPath
from models.classifiers.interface import ModelState, NeighbourCounts, Prediction
from schemas.batches import batched

SUBCLASSES_EXPANDED = 5
_BATCH = 128


class Ensemble:
    """`parts` holds the arrays of each language's SVMs, the dense model ("meaning") and the rankers."""

    def __init__(
        self, symbols: Symbols, parts: Mapping[str, Arrays], encoder: str, *, use_vectors: bool = True
    ) -> None:
        self.symbols, self.encoder = symbols, encoder
        self.parts = parts = {name: arrays for name, arrays in parts.items() if arrays}
        self.svms = {name: TermSvm.from_arrays(parts[name]) for name in LANGUAGES if name in parts}
        self.dense = DenseModel.from_arrays(symbols, parts["meaning"]) if use_vectors else None
        self.rankers = {
            name: Ranker.from_arrays(parts[name]) for name in ("subclass", "group") if name in parts
        }
        self.neighbour_counts = (
            NEIGHBOUR_COUNTS if use_vectors else NeighbourCounts(by_words=NEIGHBOUR_COUNTS.by_words)
        )

    def scores(self, samples: Sequence[Sample]) -> tuple[Floats, Floats]:
        """Samples by symbols, from the SVMs and from the dense model."""
        words, dense = np.full((2, len(samples), len(self.symbols.names) + 1), -np.inf, np.float32)
        for language, svm in self.svms.items():
            if rows := [row for row, sample in enumerate(samples) if sample.language == language]:
                words[rows] = svm.margins([samples[row] for row in rows])
        if self.dense and (rows := [row for row, sample in enumerate(samples) if sample.vector is not None]):
            dense[rows] = self.dense.scores([samples[row] for row in rows])
        return words, dense

    def predict(self, samples: Sequence[Sample]) -> list[Prediction]:
        if not self.dense:
            samples = [sample._replace(vector=None, by_vector=()) for sample in samples]
        predictions = []
        for batch in batched(samples, _BATCH):
            scored = zip(batch, *self.scores(batch), strict=True)
            predictions += self.ranked([Candidates(self.symbols, *one) for one in scored])
        return predictions

    def ranked(self, filings: Sequence[Candidates], fold: int | None = None) -> list[Prediction]:
        """Each subclass's probability, with that of the likeliest shared out among their main groups."""
        tables = [filing.subclasses() for filing in filings]
        probabilities: list[dict[SymbolPath, float]] = []
        listed: list[dict[SymbolPath, float]] = [{} for _ in filings]
        expanded: list[tuple[int, float, Table]] = []
        for row, scores in enumerate(self.rankers["subclass"].score(tables, fold)):
            probabilities.append(dict(zip(tables[row].paths, scores.main, strict=True)))
            chances = dict(zip(tables[row].paths, scores.listed, strict=True))
            for subclass, table in self._expanded(filings[row], probabilities[row], chances):
                expanded.append((row, chances[subclass], table))
        group_scores = (
            self.rankers["group"].score([table for *_, table in expanded], fold) if expanded else []
        )
        for (row, chance, table), scores in zip(expanded, group_scores, strict=True):
            subclass = table.paths[0][:-1]
            whole = probabilities[row][subclass]
            for group, main, also in zip(table.paths, *scores, strict=True):
                probabilities[row][group], listed[row][group] = whole * main, chance * also
            probabilities[row][subclass] = whole * max(1 - sum(scores.main), 0)
        return [Prediction(*pair) for pair in zip(probabilities, listed, strict=True)]

    def _expanded(
        self,
        filing: Candidates,
        probabilities: Mapping[SymbolPath, float],
        chances: Mapping[SymbolPath, float],
    ) -> Iterator[tuple[SymbolPath, Table]]:
        if "group" in self.rankers:
            # Some subclasses, such as A61P, are often listed and never the main one.
            for subclass in heapq.nlargest(
                SUBCLASSES_EXPANDED, probabilities, key=lambda one: probabilities[one] + chances[one]
            ):
                if table := filing.groups(subclass):
                    yield subclass, table

    def stored(self) -> ModelState:
        tensors = {
            f"{part}/{name}": torch.tensor(array)
            for part, arrays in self.parts.items()
            for name, array in arrays.items()
        }
        facts = {
            "encoder": self.encoder,
            "subclasses": self.symbols.subclasses,
            "groups": self.symbols.groups,
        }
        return ModelState(tensors | {"symbols/uses": torch.from_numpy(self.symbols.uses)}, facts)


def restore(stored: ModelState, *, use_vectors: bool) -> Ensemble:
    tensors, facts = stored
    parts: dict[str, dict[str, Floats]] = {}
    for path, tensor in tensors.items():
        part, name = path.split("/")
        parts.setdefault(part, {})[name] = tensor.numpy()
    symbols = Symbols(list(map(tuple, facts["subclasses"])), facts["groups"], parts.pop("symbols")["uses"])
    return Ensemble(symbols, parts, facts["encoder"], use_vectors=use_vectors)
