"""The judge's network: each word of the feature is given an importance, and a chance of being missing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from models.disclosure.signals import Signals

_HIDDEN = 16


class Batch(NamedTuple):
    """The words of all pairs in one run. `owners` holds the pair of each."""

    words: Tensor
    vectors: Tensor
    pairs: Tensor
    owners: Tensor

    @classmethod
    def of(cls, signals: Sequence[Signals]) -> "Batch":
        return cls(
            torch.from_numpy(np.concatenate([one.words for one in signals])),
            torch.from_numpy(np.concatenate([one.vectors for one in signals])),
            torch.from_numpy(np.stack([one.pair for one in signals])),
            torch.repeat_interleave(torch.tensor([len(one.words) for one in signals])),
        )


class AlignmentNetwork(nn.Module):
    """A feature is disclosed only if all of it is, so what is missing adds up and is not averaged away."""

    def __init__(self, word_signals: int, pair_signals: int, width: int) -> None:
        super().__init__()
        self.scale_words = nn.BatchNorm1d(word_signals, eps=1e-2, momentum=None, affine=False)
        self.scale_pairs = nn.BatchNorm1d(pair_signals, eps=1e-2, momentum=None, affine=False)
        self.word = nn.Sequential(
            nn.Linear(word_signals + pair_signals, _HIDDEN), nn.Tanh(), nn.Linear(_HIDDEN, 2)
        )
        self.importance = nn.Parameter(torch.zeros(width))
        self.verdict = nn.Linear(pair_signals + 3, 1)

    def forward(self, batch: Batch) -> Tensor:
        """The log-odds that each pair's feature is disclosed."""
        pairs = self.scale_pairs(batch.pairs)
        importance, missing = self.word(torch.cat([self.scale_words(batch.words), pairs[batch.owners]], 1)).T
        importance = (importance + batch.vectors @ self.importance).exp()
        total, lost = (
            torch.zeros(len(pairs)).index_add(0, batch.owners, part)
            for part in (importance, importance * missing.sigmoid())
        )
        summary = torch.cat([pairs, torch.stack([lost, lost.sqrt(), lost / total], 1)], 1)
        logits: Tensor = self.verdict(summary)[:, 0] - 2 * (lost + 0.3).log()
        return logits
