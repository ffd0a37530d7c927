"""The head of ALBERT-BiGRU, from an encoder's token states to one vector of features."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.classifiers.albert import DROPOUT, FEATURES


class BiGRU(nn.Module):
    """Wen, Zeng, Ren et al.: the final states of both directions, joined."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(DROPOUT)
        # Two one-way layers over padded rows train much faster on a CPU than one over packed rows.
        self.directions = nn.ModuleList(nn.GRU(width, FEATURES, batch_first=True) for _ in range(2))
        self.reduce = nn.Linear(2 * FEATURES, FEATURES)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        states, last = self.dropout(states.float()), mask.sum(1) - 1
        rows, places = (torch.arange(size, device=mask.device) for size in mask.shape)
        backwards = states[rows[:, None], (last[:, None] - places).clamp(min=0)]
        # Half precision drifts over hundreds of recurrent steps.
        with torch.autocast(states.device.type, enabled=False):
            passes = zip(self.directions, (states, backwards), strict=True)
            finals = [gru(tokens)[0][rows, last] for gru, tokens in passes]
        return functional.relu(self.reduce(torch.cat(finals, -1)))
