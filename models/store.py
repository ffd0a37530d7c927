"""Model files: safetensors with a format version. The office's own are preferred to the shipped ones."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from schemas.errors import ModelError
from schemas.settings import Settings

FORMAT_VERSION = "1"
SHIPPED = Path(__file__).parent / "weights"


def save_weights(path: Path, tensors: Mapping[str, torch.Tensor], metadata: Mapping[str, str]) -> None:
    """Write whole or not at all, so that a worker starting meanwhile never reads half a model."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}.part")
    on_cpu = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    save_file(on_cpu, draft, {**metadata, "format_version": FORMAT_VERSION})
    # safetensors keeps the file to its owner, but a worker may run as another user.
    draft.chmod(0o644)
    draft.replace(path)


def load_weights(path: Path) -> tuple[dict[str, torch.Tensor], dict[str, str]]:
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            if metadata.get("format_version") != FORMAT_VERSION:
                raise ModelError(
                    f"{path} has model format {metadata.get('format_version')}, and this patsift reads "
                    f"{FORMAT_VERSION}: upgrade patsift or train the model again"
                )
            return {name: file.get_tensor(name) for name in file.keys()}, metadata  # noqa: SIM118
    except (OSError, SafetensorError) as error:
        raise ModelError(f"cannot read the model {path} ({error}): restore it or train it again") from error


def own_weights(settings: Settings, name: str) -> Path:
    """Where the office's own training of a model goes."""
    return settings.models_folder / f"{name}.safetensors"


def find_weights(settings: Settings, name: str) -> Path:
    own = own_weights(settings, name)
    return own if own.exists() else SHIPPED / own.name


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def weights_id(path: Path) -> str:
    return f"{path.stem}-{checksum(path)[:10]}"


def to_int8(matrix: torch.Tensor, largest: int = 127) -> tuple[torch.Tensor, torch.Tensor]:
    """A matrix as bytes and one scale per row; multiply them to get it back."""
    scale = matrix.abs().amax(-1, keepdim=True).clamp(min=1e-12) / largest
    return (matrix / scale).round().to(torch.int8), scale
