"""The shipped effect model, and made-up effect features."""

import numpy as np
import pytest

from models.effects.clustering.cluster_map import MapUpdate
from models.effects.space import FEATURES, EffectMention, direction, unit
from schemas.effects import Label

STRUCTURE = "本实用新型公开了一种阀门，包括阀体和阀杆，阀杆穿过阀体并与手轮连接。"


@pytest.fixture(scope="session")
def effect_model():
    from schemas.settings import Settings
    from tasks.stages.effects import load_effects

    return load_effects(Settings())


def document_of(model, event, side="published"):
    """With its effects as the shipped map assigns them."""
    from search.document import make_document
    from tasks.stages.effects import effects_of, read_effects

    document = make_document(side, event, None)
    document.effects, _ = effects_of(model.first_map, read_effects(model, [document])[0])
    return document


def mentions(kind, count, *, noise=0.3, seed=0):
    """Scattered around a kind's direction, and labelled with its name."""
    scatter = unit(np.random.default_rng(seed).standard_normal((count, FEATURES), np.float32))
    return [EffectMention(point, [], Label(kind, kind)) for point in unit(direction(kind) + noise * scatter)]


def updates(found, *, published=True):
    return [MapUpdate([mention], moves_neurons=True, votes=published) for mention in found]


def cluster_of(clusters, kind):
    return clusters.neurons[clusters.winners(direction(kind)[None])[0]].cluster
