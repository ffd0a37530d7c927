"""FEI-Joint's two networks: the classifier of effect clauses, and the CNN that gives 300 features."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from models.effects.extraction.words import WordMatches
from models.effects.space import FEATURES, direction
from models.encoder import Encoder

WORD_WIDTH = 96
PADDING, UNKNOWN = "", "?"
_CUES = 7
_CONTEXT = 48
# Cosines to the kinds' directions become logits at this scale.
_LOGIT_SCALE = 8


class Clause(NamedTuple):
    text: str
    words: list[str]
    ids: list[int]
    matches: WordMatches


class Convolutions(nn.Module):
    """Convolutions of several widths with max pooling, over clauses laid end to end without padding."""

    def __init__(self, widths: Sequence[int], maps: int) -> None:
        super().__init__()
        self.span = max(widths)
        self.filters = nn.ModuleList(nn.Linear(width * WORD_WIDTH, maps) for width in widths)
        self.widths = widths

    def forward(self, words: nn.Embedding, clauses: Sequence[Clause]) -> Tensor:
        gap = [0] * (self.span // 2)
        ids = torch.tensor([*gap, *(word for clause in clauses for word in (*clause.ids, *gap))])
        windows = ids.unfold(0, self.span, 1)
        windows = windows[windows[:, self.span // 2] != 0]
        vectors = functional.dropout1d(words(windows).flatten(0, 1), 0.1, self.training).view(
            len(windows), -1
        )
        maps = [
            convolve(vectors[:, (self.span - width) // 2 * WORD_WIDTH :][:, : width * WORD_WIDTH])
            for width, convolve in zip(self.widths, self.filters, strict=True)
        ]
        starts = torch.tensor([0, *accumulate(len(clause.ids) for clause in clauses[:-1])])
        return functional.embedding_bag(
            torch.arange(len(windows)), torch.cat(maps, 1), starts, mode="max"
        ).relu()


def _cues(abstract: Sequence[Clause]) -> list[list[float]]:
    return [
        [
            *map(bool, clause.matches),
            place / len(abstract),
            1 / (len(abstract) - place),
            3 / (2 + len(clause.ids)),
        ]
        for place, clause in enumerate(abstract)
    ]


def _listed(clauses: Sequence[Clause]) -> Tensor:
    """The directions of the kinds that the word list finds stated, and merely named."""
    found = np.zeros((len(clauses), 2, FEATURES), np.float32)
    for row, clause in zip(found, clauses, strict=True):
        for total, attributes in zip(row, clause.matches[:2], strict=True):
            for attribute in attributes:
                total += direction(attribute.kind) / len(attributes)
    return torch.from_numpy(found)


class EffectNetwork(nn.Module):
    """With an `encoder`, that reads the clauses for the classifier, as ERNIE does in the paper."""

    directions: Tensor

    def __init__(self, vocabulary: int, kinds: Sequence[str], encoder: Encoder | None = None) -> None:
        super().__init__()
        self.kinds = list(kinds)
        self.register_buffer("directions", torch.tensor(np.stack([*map(direction, kinds)])), persistent=False)
        self.words = nn.Embedding(vocabulary, WORD_WIDTH, padding_idx=0)
        self.dropout = nn.Dropout(0.3)

        self.encoder = encoder
        self.reader = encoder.network if encoder else Convolutions((1, 2, 3), 64)
        self.clause = nn.Linear((encoder.dimensions if encoder else 3 * 64) + _CUES, 2 * _CONTEXT)
        self.context = nn.GRU(2 * _CONTEXT, _CONTEXT, bidirectional=True)
        self.verdicts = nn.Linear(4 * _CONTEXT, 2)

        self.convolutions = Convolutions((3, 4, 5), FEATURES // 3)
        self.of_clause = nn.Linear(FEATURES, FEATURES)
        self.of_title = nn.Linear(FEATURES, FEATURES, bias=False)
        self.of_list = nn.Parameter(torch.tensor([2.0, 1.0]))
        nn.init.zeros_(self.of_title.weight)

    def mark(self, abstracts: Sequence[Sequence[Clause]]) -> tuple[Tensor, Tensor]:
        """Two logits for each clause of each abstract: that it states an effect, and the main one."""
        clauses = [clause for abstract in abstracts for clause in abstract]
        if self.encoder:
            vectors = self.encoder.vectors(self.encoder.tokenise([clause.text for clause in clauses]))
            read = vectors * self.encoder.dimensions**0.5
        else:
            read = self.reader(self.words, clauses)
        cues = torch.tensor([row for abstract in abstracts for row in _cues(abstract)])
        alone = self.clause(torch.cat([self.dropout(read), 3 * cues], 1)).relu()
        # Packing the row numbers instead of the rows keeps the backward pass to two gathers.
        rows = torch.split(torch.arange(len(clauses)), [len(abstract) for abstract in abstracts])
        packed = nn.utils.rnn.pack_sequence(list(rows), enforce_sorted=False)
        states = self.context(packed._replace(data=alone[packed.data]))[0].data[packed.data.argsort()]
        effect, main = self.verdicts(self.dropout(torch.cat([alone, states], 1))).unbind(1)
        return effect, main

    def features(self, clauses: Sequence[Clause], titles: Sequence[Clause], owners: Sequence[int]) -> Tensor:
        """Unit features of each clause, read with the title that `owners` gives it."""
        pooled = self.dropout(self.convolutions(self.words, [*clauses, *titles]))
        of_title = functional.dropout1d(self.of_title(pooled[len(clauses) :]), 0.3, self.training)
        joined = self.of_clause(pooled[: len(clauses)]) + 0.3 * of_title[list(owners)]
        return functional.normalize(joined + 3 * self.of_list @ _listed(clauses))

    def kind_logits(self, features: Tensor) -> Tensor:
        return _LOGIT_SCALE * features @ self.directions.T
