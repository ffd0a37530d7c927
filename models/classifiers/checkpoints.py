"""Resuming training after a kill: batches fixed by the step, and finished stages kept on disk."""

import hashlib
import math
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

Arrays = Mapping[str, NDArray[Any]]


def fingerprint_of(parts: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(repr(part).encode())
    return digest.hexdigest()[:16]


def steps_for(count: int, size: int, epochs: int) -> int:
    return math.ceil(count / size) * epochs


@lru_cache(maxsize=2)
def _shuffled(count: int, epoch: int) -> NDArray[np.int64]:
    return np.random.default_rng(epoch).permutation(count)


def batch_at(step: int, count: int, size: int) -> NDArray[np.int64]:
    """The rows of a step, so that each epoch takes every row once, in its own order."""
    epoch, place = divmod(step, steps_for(count, size, 1))
    return _shuffled(count, epoch)[place * size : (place + 1) * size]


def file_in(folder: Path | None, name: str) -> Path | None:
    return folder and folder / name


def checkpointed(path: Path | None, compute: Callable[[], Arrays]) -> Arrays:
    """A stage's arrays, from `path` if an earlier run got that far."""
    if path and path.exists():
        return load_file(path)
    arrays = compute()
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".part")
        save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, draft)
        draft.replace(path)
    return arrays
