"""The encoder that search and classification share: a base model plus what tuning on patents changed."""

import hashlib
from pathlib import Path

import torch

from models.encoder.backbones import HubNetwork, Network, open_backbone
from models.encoder.files import DEFAULT_BASE, base_files, base_name, fetch_encoder, is_module_file
from models.encoder.precision import choose_device, for_inference
from models.encoder.runtime import MAX_TOKENS, Encoder, embedding_text
from models.store import find_weights, load_weights
from schemas.settings import Settings

__all__ = ["Encoder", "embedding_text", "fetch_encoder", "load_encoder", "open_base"]


def load_encoder(settings: Settings, *, download: bool = True) -> Encoder:
    folder, checksums = base_files(settings, download=download)
    base = base_name(settings)
    tokeniser, network = open_backbone(folder, packed=base == DEFAULT_BASE)
    identity = hashlib.sha256("".join(_identifying(checksums, folder, network)).encode())
    changes = {}
    if (path := find_weights(settings, "encoder")).exists():
        tensors, metadata = load_weights(path)
        if metadata["base"] == base:
            changes = tensors
    _apply(changes, network)
    # The int8 calibration ranges only affect rounding, so they are left out of the encoder's name.
    extremes = {name: changes.pop(name) for name in list(changes) if name.endswith(".extremes")}
    for name in sorted(changes):
        identity.update(changes[name].numpy().tobytes())
    network = for_inference(network, choose_device(settings.device), settings.precision, extremes)
    return Encoder(f"{Path(base).name}-{identity.hexdigest()[:10]}", tokeniser, network)


def open_base(settings: Settings, max_tokens: int, *, download: bool = True) -> Encoder:
    """The untuned encoder in full precision, ready to be trained."""
    base = base_name(settings)
    folder, _ = base_files(settings, download=download)
    tokeniser, network = open_backbone(folder, packed=base == DEFAULT_BASE)
    return Encoder(base, tokeniser, network.to(choose_device(settings.device)), max_tokens=max_tokens)


def _identifying(checksums: dict[str, str], folder: Path, network: Network) -> list[str]:
    """An encoder keeps the name that an index of format 1 knows it by, unless its vectors were wrong then."""
    if isinstance(network, HubNetwork) and network.differs_from_format_1(folder, MAX_TOKENS):
        return [*checksums.values(), "sentence-transformers"]
    return [checksum for file, checksum in checksums.items() if not is_module_file(file)]


@torch.no_grad()
def _apply(changes: dict[str, torch.Tensor], network: Network) -> None:
    for name, weight in network.named_parameters():
        if name in changes:
            weight.addcmul_(changes[name], changes[f"{name}.scale"])
