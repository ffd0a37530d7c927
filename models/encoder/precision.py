"""Chooses the device, and the fastest arithmetic that it has."""

from collections.abc import Mapping
from functools import cache

import torch

from models.encoder.backbones import Network
from models.encoder.kernels import speed_up
from models.encoder.network import PackedBert
from schemas.errors import ModelError


@cache
def usable_gpus() -> list[str]:
    """The CUDA devices that this build of torch has kernels for, and that can take work now."""
    return [device for device in map("cuda:{}".format, range(torch.cuda.device_count())) if _can_run(device)]


def _can_run(device: str) -> bool:
    try:
        return bool(torch.ones(1, device=device).add(1).item() == 2)
    except RuntimeError:
        return False


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device(next(iter(usable_gpus()), "cpu"))
    if name.startswith("cuda") and not (torch.cuda.is_available() and _can_run(name)):
        raise ModelError(f"PATSIFT_DEVICE is {name}, but torch can use no such device: set it to cpu or auto")
    return torch.device(name)


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        # An older GPU only emulates it.
        return torch.cuda.get_device_capability(device)[0] >= 8
    return torch.cpu._is_avx512_bf16_supported()


def mixed_precision(device: torch.device) -> torch.autocast:
    """For training: bfloat16 products where the hardware has them."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bfloat16(device))


def for_inference(
    network: Network, device: torch.device, precision: str, extremes: Mapping[str, torch.Tensor] | None = None
) -> Network:
    """`extremes` are the ranges that tuning recorded. Eight bits need them, and a processor with AVX2."""
    own_kernels = device.type == "cpu" and isinstance(network, PackedBert)
    can_quantise = own_kernels and bool(extremes) and torch.cpu._is_avx2_supported()
    if precision == "auto" and device.type == "cuda":
        precision = "fp16"
    elif precision == "auto" and can_quantise:
        precision = "int8"
    elif precision == "auto":
        precision = "bf16" if has_fast_bfloat16(device) else "fp32"
    elif precision == "int8" and not can_quantise:
        raise ModelError("int8 needs the tuned default encoder and a CPU with AVX2: unset PATSIFT_PRECISION")
    native = torch.bfloat16 if has_fast_bfloat16(device) else torch.float32
    floats = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16, "int8": native}[precision]
    network.requires_grad_(False).eval()
    if own_kernels and isinstance(network, PackedBert) and floats == native:
        speed_up(network, floats, extremes if precision == "int8" else None)
    # It is in fp32 already, but for the word table, which is mapped from its file. A copy would take 400 MB.
    return network.to(device) if floats == torch.float32 else network.to(device, floats)
