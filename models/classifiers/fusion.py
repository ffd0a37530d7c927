"""The default method: words, the encoder's vector and the neighbours' codes, weighed by a learned judge."""

import heapq
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import torch

from models.classifiers.candidates import REACH, Candidates, Table
from models.classifiers.examples import Floats, Lineage, Sample
from models.classifiers.interface import Prediction, Reach, Stored
from models.classifiers.judge import Judge
from models.classifiers.lexicon import Lexicon
from models.classifiers.meaning import Meaning
from models.classifiers.progress import Arrays
from models.classifiers.symbols import LANGUAGES, Symbols
from schemas.batches import batched

SUBCLASSES_OPENED = 5
_BATCH = 128


class Fusion:
    """`parts` holds the arrays of each language's lexicon, of "meaning", and of the two judges."""

    def __init__(
        self, symbols: Symbols, parts: Mapping[str, Arrays], encoder: str, *, use_vectors: bool = True
    ) -> None:
        self.symbols, self.encoder = symbols, encoder
        self.parts = parts = {name: arrays for name, arrays in parts.items() if arrays}
        self.lexicons = {name: Lexicon.from_arrays(parts[name]) for name in LANGUAGES if name in parts}
        self.meaning = Meaning.from_arrays(symbols, parts["meaning"]) if use_vectors else None
        self.judges = {
            name: Judge.from_arrays(parts[name]) for name in ("subclass", "group") if name in parts
        }
        self.reach = REACH if use_vectors else Reach(by_words=REACH.by_words)

    def scores(self, samples: Sequence[Sample]) -> tuple[Floats, Floats]:
        """Samples by symbols, by words and by meaning."""
        words, meaning = np.full((2, len(samples), len(self.symbols.names) + 1), -np.inf, np.float32)
        for language, lexicon in self.lexicons.items():
            if rows := [row for row, sample in enumerate(samples) if sample.language == language]:
                words[rows] = lexicon.margins([samples[row] for row in rows])
        if self.meaning and (
            rows := [row for row, sample in enumerate(samples) if sample.vector is not None]
        ):
            meaning[rows] = self.meaning.scores([samples[row] for row in rows])
        return words, meaning

    def predict(self, samples: Sequence[Sample]) -> list[Prediction]:
        if not self.meaning:
            samples = [sample._replace(vector=None, by_vector=()) for sample in samples]
        predictions = []
        for batch in batched(samples, _BATCH):
            scored = zip(batch, *self.scores(batch), strict=True)
            predictions += self.judged([Candidates(self.symbols, *one) for one in scored])
        return predictions

    def judged(self, filings: Sequence[Candidates], fold: int | None = None) -> list[Prediction]:
        """Each subclass's belief, with that of the likeliest shared out among their main groups."""
        tables = [filing.subclasses() for filing in filings]
        beliefs: list[dict[Lineage, float]] = []
        listed: list[dict[Lineage, float]] = [{} for _ in filings]
        opened: list[tuple[int, float, Table]] = []
        for row, verdict in enumerate(self.judges["subclass"].verdicts(tables, fold)):
            beliefs.append(dict(zip(tables[row].lineages, verdict.main, strict=True)))
            chances = dict(zip(tables[row].lineages, verdict.listed, strict=True))
            for subclass, table in self._opened(filings[row], beliefs[row], chances):
                opened.append((row, chances[subclass], table))
        verdicts = self.judges["group"].verdicts([table for *_, table in opened], fold) if opened else []
        for (row, chance, table), verdict in zip(opened, verdicts, strict=True):
            subclass = table.lineages[0][:-1]
            whole = beliefs[row][subclass]
            for group, main, also in zip(table.lineages, *verdict, strict=True):
                beliefs[row][group], listed[row][group] = whole * main, chance * also
            beliefs[row][subclass] = whole * max(1 - sum(verdict.main), 0)
        return [Prediction(*pair) for pair in zip(beliefs, listed, strict=True)]

    def _opened(
        self, filing: Candidates, beliefs: Mapping[Lineage, float], chances: Mapping[Lineage, float]
    ) -> Iterator[tuple[Lineage, Table]]:
        if "group" in self.judges:
            # Some subclasses, such as A61P, are often listed and never the main one.
            for subclass in heapq.nlargest(
                SUBCLASSES_OPENED, beliefs, key=lambda one: beliefs[one] + chances[one]
            ):
                if table := filing.groups(subclass):
                    yield subclass, table

    def stored(self) -> Stored:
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
        return Stored(tensors | {"symbols/uses": torch.from_numpy(self.symbols.uses)}, facts)


def restore(stored: Stored, *, use_vectors: bool) -> Fusion:
    tensors, facts = stored
    parts: dict[str, dict[str, Floats]] = {}
    for path, tensor in tensors.items():
        part, name = path.split("/")
        parts.setdefault(part, {})[name] = tensor.numpy()
    symbols = Symbols(list(map(tuple, facts["subclasses"])), facts["groups"], parts.pop("symbols")["uses"])
    return Fusion(symbols, parts, facts["encoder"], use_vectors=use_vectors)
