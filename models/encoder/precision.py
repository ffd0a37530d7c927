"""Chooses the device, and the fastest arithmetic that it has."""

import torch

from models.encoder.backbones import Network
from schemas.errors import ModelError


def choose_device(wanted: str) -> torch.device:
    if wanted == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if wanted.startswith("cuda") and not torch.cuda.is_available():
        raise ModelError(f"PATSIFT_DEVICE is {wanted}, but torch finds no CUDA device: set it to cpu or auto")
    return torch.device(wanted)


def has_fast_bfloat16(device: torch.device) -> bool:
    return torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()


def mixed_precision(device: torch.device) -> torch.autocast:
    """For training: bfloat16 products where the hardware has them."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bfloat16(device))


def for_inference(network: Network, device: torch.device, precision: str) -> Network:
    if precision == "auto":
        precision = "fp16" if device.type == "cuda" else "bf16" if has_fast_bfloat16(device) else "fp32"
    dtype = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}[precision]
    return network.requires_grad_(False).eval().to(device, dtype)
