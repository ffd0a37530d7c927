"""How alike two clauses are in meaning, on a scale that holds for any encoder.

Each encoder spreads its cosines differently, and an office may tune its own. So the scale is set by what
the encoder makes of a few fixed clauses: translations, and other features of the same kind of invention.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.encoder import Encoder

DISCLOSED = 0.65
_SAME_FEATURE, _OTHER_FEATURE = 0.9, 0.1

# A feature, its translation, and another feature of the same invention.
_ANCHORS = (
    (
        "弹簧将阀芯压向阀座",
        "a spring urges the valve core against the seat",
        "the valve seat is made of ceramic",
    ),
    (
        "电机通过皮带驱动滚筒",
        "a motor drives the drum through a belt",
        "a sensor measures the speed of the drum",
    ),
    (
        "将滤液减压浓缩后干燥",
        "concentrating the filtrate under vacuum and drying it",
        "washing the filter cake with ethanol",
    ),
    ("服务器对请求进行加密", "the server encrypts the request", "the server stores the response in a cache"),
    (
        "栅极与沟道之间设有绝缘层",
        "an insulating layer between the gate and the channel",
        "a metal contact on the drain region",
    ),
    (
        "导管远端设有可膨胀球囊",
        "an inflatable balloon at the distal end of the catheter",
        "a handle for steering the catheter",
    ),
    (
        "从图像中提取边缘特征",
        "extracting edge features from the image",
        "compressing the image for transmission",
    ),
    ("盖板铰接于箱体顶部", "a lid hinged to the top of the box", "wheels mounted under the box"),
)


class _Scale(NamedTuple):
    """The cosines that stand for another feature and for the same one."""

    other: float
    same: float


_scales: dict[str, tuple[_Scale, _Scale]] = {}


def likeness(
    encoder: Encoder, features: Sequence[str], clauses: Sequence[str], foreign: Sequence[bool]
) -> NDArray[np.float32]:
    """From 0 to 1, for each feature and clause. `foreign` says which clauses are in another language."""
    if not features or not clauses:
        return np.zeros((len(features), len(clauses)), np.float32)
    rows = {text: row for row, text in enumerate(dict.fromkeys([*features, *clauses]))}
    vectors = encoder.embed(list(rows))
    cosines = vectors[[rows[text] for text in features]] @ vectors[[rows[text] for text in clauses]].T
    if encoder.name not in _scales:
        _scales[encoder.name] = _measure(encoder)
    within, across = _scales[encoder.name]
    other, same = np.array([across if is_foreign else within for is_foreign in foreign]).T
    slope = (_SAME_FEATURE - _OTHER_FEATURE) / np.maximum(same - other, 0.05)
    return np.asarray(np.clip(_OTHER_FEATURE + (cosines - other) * slope, 0, 1), np.float32)


def _measure(encoder: Encoder) -> tuple[_Scale, _Scale]:
    """The scale within one language, and across two."""
    vectors = encoder.embed([text for anchor in _ANCHORS for text in anchor])
    chinese, english, other = vectors[0::3], vectors[1::3], vectors[2::3]
    translated, other_across, other_within = (
        float((first * second).sum(axis=1).mean())
        for first, second in ((chinese, english), (chinese, other), (english, other))
    )
    # A rewording lies between a translation and a copy.
    return _Scale(other_within, (translated + 1) / 2), _Scale(other_across, translated)
