"""Faster stand-ins for `Dense` on a CPU: oneDNN's kernels on weights that are packed once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor, nn

from models.encoder.network import Dense
from models.store import to_int8

_ROWS_HINT = 1024
# Inputs may run this far past the largest value seen in calibration before they are clipped.
_HEADROOM = 1.1


class PackedDense(nn.Module):
    """bfloat16, with the activation fused in."""

    def __init__(self, dense: Dense) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(dense.weight.bfloat16(), _ROWS_HINT)
        self._bias = dense.bias.bfloat16()
        self._activation = ("gelu", [], "none") if dense.gelu else ("none", [], "")

    def forward(self, states: Tensor) -> Tensor:
        output: Tensor = torch.ops.mkldnn._linear_pointwise(
            states, self._weight, self._bias, *self._activation
        )
        return output


class Int8Dense(nn.Module):
    """Eight-bit products. Scales are fixed, so a text's vector does not depend on its batch-mates."""

    def __init__(self, dense: Dense, extremes: Tensor) -> None:
        super().__init__()
        low, high = extremes * _HEADROOM
        # A few channels are far larger than the rest, so input and weights share their range (SmoothQuant).
        smoothing = ((high - low) / dense.weight.abs().amax(0)).sqrt().clamp(min=1e-3)
        step = smoothing * ((high - low) / smoothing).max() / 255
        self._per_step = (1 / step).bfloat16()
        # Byte 128 stands for each channel's middle, so that one-sided inputs use the whole byte.
        self._offset = (128 - (high + low) / 2 * self._per_step).round().bfloat16()
        weight, scale = to_int8(dense.weight / self._per_step)
        self._weight = torch.ops.onednn.qlinear_prepack(weight, [_ROWS_HINT, len(low)])
        self._bias = dense.bias - (weight * scale) @ self._offset.float()
        self._scale, self._zero = scale.flatten(), torch.zeros(len(weight), dtype=torch.int64)
        self._activation = ("gelu", [], "none") if dense.gelu else ("none", [], "")

    def forward(self, states: Tensor) -> Tensor:
        steps = torch.addcmul(self._offset, states, self._per_step).clamp_(0, 255).round_().to(torch.uint8)
        weights = (self._weight, self._scale, self._zero, self._bias)
        output: Tensor = torch.ops.onednn.qlinear_pointwise(
            steps, 1.0, 0, *weights, 1.0, 0, torch.bfloat16, *self._activation
        )
        return output


def replace_dense(network: nn.Module, make: Callable[[str, Dense], nn.Module]) -> None:
    for name, module in list(network.named_modules()):
        if isinstance(module, Dense):
            network.set_submodule(name, make(name, module))


@contextmanager
def recording_extremes(network: nn.Module) -> Iterator[dict[str, Tensor]]:
    """Collects the least and greatest input of each channel of each `Dense`, which `Int8Dense` needs."""
    extremes: dict[str, Tensor] = {}

    def record(name: str, _: nn.Module, inputs: tuple[Tensor]) -> None:
        seen = inputs[0].detach().float().cpu()
        extremes[name] = torch.stack(torch.cat([seen, extremes.get(name, seen[:1])]).aminmax(dim=0))

    hooks = [
        module.register_forward_pre_hook(partial(record, f"{name}.extremes"))
        for name, module in network.named_modules()
        if isinstance(module, Dense)
    ]
    yield extremes
    for hook in hooks:
        hook.remove()
