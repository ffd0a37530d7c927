"""The space of effect features, which every training shares, so that a cluster map outlives its model."""

import hashlib
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from schemas.effects import EffectPassage, Label, Span

FEATURES = 300
Vectors = NDArray[np.float32]

# An effect of no known kind, and praise that names no attribute ("has good prospects").
OTHER, GENERAL = "other", "general"


class EffectMention(NamedTuple):
    """One effect of one patent."""

    features: Vectors
    spans: list[Span]
    label: Label | None
    passages: Sequence[EffectPassage] = ()
    """In place of `spans`, for an effect that only the description states."""


class FoundEffects(NamedTuple):
    spans: list[Span]
    mentions: list[EffectMention]
    """The main effect first."""


@cache
def direction(kind: str) -> Vectors:
    """Where the features of a kind point. Hashed from its name, so any two are nearly orthogonal."""
    digest = np.frombuffer(hashlib.shake_256(kind.encode()).digest(FEATURES), np.uint8)
    return unit(np.where(digest & 1, 1, -1).astype(np.float32))


def unit(vectors: Vectors) -> Vectors:
    scaled: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled
