"""Models that release 0.1.0 trained on `coded_patents`, and on transistors under the retired H01L29/78."""

from pathlib import Path

import numpy as np
import pytest

from models.classifiers.classifier import open_classifier
from models.classifiers.examples import Neighbour, ipc_labels
from schemas.event import Event
from schemas.patents import scheme
from schemas.settings import Settings
from search.document import make_document
from tasks.stages.classify import sample_of

FOLDER = Path(__file__).parent / "release-0.1.0"


def classify(method, title, direction, neighbours_code=None):
    classifier = open_classifier(Settings(classifier=str(FOLDER / f"{method}.safetensors")), "test-encoder")
    event = Event(id="new", title=title, abstract=f"{title} {title}")
    sample = sample_of(make_document("pending", event, np.eye(8, dtype=np.float32)[direction]))
    if neighbours_code:
        neighbours = [Neighbour(ipc_labels([neighbours_code], "en"), 0.98)] * 20
        sample = sample._replace(by_vector=neighbours, by_words=neighbours[:16])
    [result] = classifier.classify([sample])
    return result


@pytest.mark.parametrize("method", ["default", "lda"])
def test_it_opens_and_gives_five_whole_symbols(method):
    result = classify(method, "kettle boil spout limescale", 1, "A47J27/21")
    assert (result.main_group[0].symbol, result.subgroup[0].symbol) == ("A47J27/00", "A47J27/21")
    assert len(result.subgroup) == 5


@pytest.mark.parametrize("method", ["default", "lda"])
def test_its_retired_symbols_give_way_to_successors_that_are_not_routed(method):
    result = classify(method, "transistor gate drain channel", 5)
    levels = (result.subclass, result.main_group, result.subgroup, result.secondary)
    assert all(scheme.is_current(one.symbol) for level in levels for one in level)
    assert (result.class_[0].symbol, result.routing) == ("H10", "review")


def test_the_default_still_routes_what_is_current():
    assert classify("default", "kettle boil spout limescale", 1, "A47J27/21").routing == "automatic"
