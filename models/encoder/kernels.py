"""Faster replacements for `Dense` on a CPU: oneDNN's kernels on weights that are packed once."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from models.encoder.buckets import BucketedPacking
from models.encoder.network import Dense, PackedBert
from models.store import to_int8

_ROWS_HINT = 1024
# Inputs may run this far past the largest value seen in calibration before they are clipped.
_HEADROOM = 1.1
_MIN_GELU = -0.17
# A layer with huge activations would lose its small ones in a byte, and keeps floats there.
_MAX_STEP = 0.06
# Without VNNI, a processor adds each two products in sixteen bits, which larger weights would overflow.
_MAX_WEIGHT = 127 if torch.cpu._is_vnni_supported() else 64


def _activation(dense: Dense) -> tuple[str, list[float], str]:
    return ("gelu", [], "none") if dense.gelu else ("none", [], "")


class PackedDense(nn.Module):
    """bfloat16, with the activation fused in."""

    def __init__(self, dense: Dense) -> None:
        super().__init__()
        weight = torch.ops.mkldnn._reorder_linear_weight(dense.weight.bfloat16(), _ROWS_HINT)
        self._arguments = (weight, dense.bias.bfloat16(), *_activation(dense))

    def forward(self, states: Tensor) -> Tensor:
        output: Tensor = torch.ops.mkldnn._linear_pointwise(states, *self._arguments)
        return output


class Bytes(NamedTuple):
    """A value is stored as the byte `value / step + zero`."""

    step: float
    zero: int


class ByteDense(nn.Module):
    """Eight-bit products on input that is in bytes already. It writes bytes too, or else floats."""

    def __init__(self, dense: Dense, per_step: Tensor, zero: Tensor, output: Bytes | torch.dtype) -> None:
        super().__init__()
        weight, scale = to_int8(dense.weight / per_step, _MAX_WEIGHT)
        packed = torch.ops.onednn.qlinear_prepack(weight, [_ROWS_HINT, weight.shape[1]])
        bias = dense.bias - ((weight * scale) * zero).sum(1)
        weights = (packed, scale.flatten(), torch.zeros(len(weight), dtype=torch.int64), bias)
        written = (*output, None) if isinstance(output, Bytes) else (1.0, 0, output)
        self._arguments = (1.0, 0, *weights, *written, *_activation(dense))

    def forward(self, states: Tensor) -> Tensor:
        output: Tensor = torch.ops.onednn.qlinear_pointwise(states, *self._arguments)
        return output


class QuantisingDense(nn.Module):
    """Turns its input into bytes by fixed scales, so a text's vector does not depend on its batch."""

    def __init__(
        self, dense: Dense, extremes: Tensor, floats: torch.dtype, output: Bytes | None = None
    ) -> None:
        super().__init__()
        middle, span = extremes.mean(0), (extremes[1] - extremes[0]) * _HEADROOM
        # A few channels are far larger than the rest, so input and weights share their range (SmoothQuant).
        smoothing = (span / dense.weight.abs().amax(0)).sqrt()
        self._per_step = (255 / (smoothing * (span / smoothing).max())).to(floats)
        self._zero = (128 - middle * self._per_step).round().to(floats)
        self.product = ByteDense(dense, self._per_step, self._zero, output or floats)

    def forward(self, states: Tensor) -> Tensor:
        steps = torch.addcmul(self._zero, states, self._per_step).clamp_(0, 255).round_()
        output: Tensor = self.product(steps.to(torch.uint8))
        return output


def speed_up(network: PackedBert, floats: torch.dtype, extremes: Mapping[str, Tensor] | None) -> None:
    """Swap in the kernels: eight-bit where `extremes` are given and it pays, else those for `floats`."""
    half = floats == torch.bfloat16
    if half or extremes:
        network.packing = BucketedPacking
    for name, layer in network.layers.named_children():
        dense = {part: module for part, module in layer.named_children() if isinstance(module, Dense)}
        faster: dict[str, nn.Module] = {part: PackedDense(module) for part, module in dense.items() if half}
        if extremes:
            seen = {part: extremes[f"layers.{name}.{part}.extremes"] for part in dense}
            faster |= _in_bytes(dense, seen, floats)
        for part, module in faster.items():
            layer.set_submodule(part, module)


def _in_bytes(
    dense: Mapping[str, Dense], seen: Mapping[str, Tensor], floats: torch.dtype
) -> dict[str, nn.Module]:
    def quantising(part: str, output: Bytes | None = None) -> nn.Module:
        return QuantisingDense(dense[part], seen[part], floats, output)

    kernels = {"project": quantising("project")}
    # The last layer's other products see one token per text, and so cost nothing.
    if "query" in dense:
        return kernels
    step = float(seen["contract"].max() - _MIN_GELU) / 255
    between = Bytes(step, math.ceil(-_MIN_GELU / step)) if step < _MAX_STEP else None
    kernels["expand"] = quantising("expand", between)
    if between:
        per_step, zero = torch.tensor(1 / step), torch.tensor(between.zero)
        kernels["contract"] = ByteDense(dense["contract"], per_step, zero, floats)
    # Beside bfloat16, this small product would not repay turning its input into bytes.
    if floats == torch.float32:
        kernels["mix"] = quantising("mix")
    return kernels


@contextmanager
def recording_extremes(network: nn.Module) -> Iterator[dict[str, Tensor]]:
    """Collects the least and greatest input of each channel of each `Dense`, for the eight-bit kernels."""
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
