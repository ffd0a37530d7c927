"""The head of ALBERT-MCFN-Att, from an encoder's token states to one vector of features."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import weight_norm

from models.classifiers.albert import DROPOUT, FEATURES

Ablation = Literal["no-attention", "tcn", "cnn"]


def _causal(inputs: int, width: int, dilation: int = 1, *, normed: bool = False) -> nn.Sequential:
    """A convolution that sees no later token, so padding at the end changes nothing before it."""
    convolution = nn.Conv1d(inputs, FEATURES, width, dilation=dilation)
    padding = nn.ConstantPad1d(((width - 1) * dilation, 0), 0.0)
    return nn.Sequential(padding, weight_norm(convolution) if normed else convolution, nn.ReLU())


class _ResidualBlock(nn.Module):
    def __init__(self, inputs: int, dilation: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            _causal(inputs, 2, dilation, normed=True),
            nn.Dropout1d(DROPOUT),
            _causal(FEATURES, 2, dilation, normed=True),
            nn.Dropout1d(DROPOUT),
        )
        self.skip = nn.Identity() if inputs == FEATURES else nn.Conv1d(inputs, FEATURES, 1)

    def forward(self, states: Tensor) -> Tensor:
        return functional.relu(self.layers(states) + self.skip(states))


def _tcn(inputs: int) -> nn.Sequential:
    return nn.Sequential(_ResidualBlock(inputs, 1), _ResidualBlock(FEATURES, 2))


class MCFN(nn.Module):
    """Liu: three widths of convolution and the raw states each pass a TCN, then additive attention.

    Every ablation takes the mean in place of attention, as the paper compares them.
    """

    def __init__(self, width: int, ablation: Ablation | None = None) -> None:
        super().__init__()
        local = [] if ablation == "tcn" else [_causal(width, size) for size in (2, 3, 4)]
        if ablation != "cnn":
            local = [*(nn.Sequential(channel, _tcn(FEATURES)) for channel in local), _tcn(width)]
        self.channels = nn.ModuleList(local)
        joined = FEATURES * len(local)
        self.attention = (
            None
            if ablation
            else nn.Sequential(nn.Linear(joined, 256), nn.Tanh(), nn.Linear(256, 1, bias=False))
        )
        self.reduce = nn.Linear(joined, FEATURES)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        joined = torch.cat([channel(states.transpose(1, 2)) for channel in self.channels], 1).transpose(1, 2)
        scores = self.attention(joined)[..., 0].float() if self.attention else torch.zeros_like(mask).float()
        weights = scores.masked_fill(~mask, -torch.inf).softmax(1)
        features: Tensor = self.reduce((weights[:, None].to(joined.dtype) @ joined)[:, 0])
        return features
