"""How alike two clauses are in meaning, on a scale that holds for any encoder.

Each encoder spreads its cosines differently, and an office may tune its own. So the scale is set by what
the encoder makes of a few fixed clauses: translations, and other features of the same kind of invention.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from models.encoder import Encoder

DISCLOSED = 0.65
_TRANSLATION, _OTHER_FEATURE = 0.9, 0.1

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
_scales: dict[str, tuple[float, float]] = {}


def likeness(encoder: Encoder, features: Sequence[str], clauses: Sequence[str]) -> NDArray[np.float32]:
    """From 0 to 1, for each feature and clause."""
    if not features or not clauses:
        return np.zeros((len(features), len(clauses)), np.float32)
    rows = {text: row for row, text in enumerate(dict.fromkeys([*features, *clauses]))}
    vectors = encoder.embed(list(rows))
    cosines = vectors[[rows[text] for text in features]] @ vectors[[rows[text] for text in clauses]].T
    other, translation = _scale(encoder)
    slope = (_TRANSLATION - _OTHER_FEATURE) / max(translation - other, 0.05)
    return np.asarray(np.clip(_OTHER_FEATURE + (cosines - other) * slope, 0, 1), np.float32)


def _scale(encoder: Encoder) -> tuple[float, float]:
    """The mean cosine to another feature, and to a translation."""
    if encoder.name not in _scales:
        vectors = encoder.embed([text for anchor in _ANCHORS for text in anchor])
        feature, translation, other = vectors[0::3], vectors[1::3], vectors[2::3]
        _scales[encoder.name] = (
            float((feature * other).sum(axis=1).mean()),
            float((feature * translation).sum(axis=1).mean()),
        )
    return _scales[encoder.name]
