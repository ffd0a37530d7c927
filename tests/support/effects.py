"""The shipped effect model, and made-up effect features."""

import numpy as np
import pytest

from models.effects.cluster_map import Lesson
from models.effects.space import FEATURES, Finding, direction, unit
from schemas.effects import Label

STRUCTURE = "本实用新型公开了一种阀门，包括阀体和阀杆，阀杆穿过阀体并与手轮连接。"


@pytest.fixture(scope="session")
def effect_model():
    from schemas.settings import Settings
    from tasks.stages.effects import load_effects

    return load_effects(Settings())


def findings(kind, count, *, noise=0.3, seed=0):
    """Scattered around a kind's direction, and labelled with its name."""
    scatter = unit(np.random.default_rng(seed).standard_normal((count, FEATURES), np.float32))
    return [Finding(point, [], Label(kind, kind)) for point in unit(direction(kind) + noise * scatter)]


def lessons(found, *, published=True):
    return [Lesson([finding], teaches=True, votes=published) for finding in found]


def cluster_of(clusters, kind):
    return clusters.neurons[clusters.winners(direction(kind)[None])[0]].cluster
