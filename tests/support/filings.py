"""Fictional filings, and the real pipeline over a test's index."""

from contextlib import closing
from dataclasses import replace

import pytest

from schemas.event import Event
from schemas.settings import Settings
from search import open_index
from search.storage.revisions import current

TOPICS = {
    "kettle": (
        "Kettle with a self-descaling heating plate",
        "An electric kettle flexes its heating plate after each boil so that scale cracks off into a trap.",
    ),
    "ladder": (
        "Folding ladder with levelling feet",
        "A ladder has telescopic feet joined by a fluid line, which level the rungs on sloping ground.",
    ),
    "hive": (
        "Beehive entrance that counts bees",
        "Infrared gates in a beehive entrance count departing and returning bees and warn of swarming.",
    ),
}


def filing(id, topic="kettle", **fields):
    title, abstract = TOPICS[topic]
    return Event(**{"id": id, "title": title, "abstract": abstract} | fields)


def patent(id, topic="kettle", **fields):
    """Published long before any filing in the tests."""
    dates = {"filing_date": "2001-01-10", "publication_date": "2002-07-10"}
    return filing(id, topic, **dates | fields)


def withdrawal(id, revision=0):
    return Event(type="withdrawn", id=id, revision=revision)


def hit_ids(result):
    return [hit.id for hit in result.prior_art]


def named_ids(result):
    return {id for hit in result.prior_art for id in (hit.id, *hit.family, *hit.cited_by)}


def stored_result(pipeline, id):
    return current(pipeline.index, id).shown_result


def drain(pipeline):
    """Refresh until nothing is left, as an idle worker does."""
    for _ in range(50):
        if not pipeline.refresh():
            return
    pytest.fail("the refresh does not end")


@pytest.fixture(scope="session")
def loaded_pipeline(tmp_path_factory):
    """The shipped models, loaded once."""
    from tasks.wiring import open_pipeline

    pipeline = open_pipeline(Settings(home=tmp_path_factory.mktemp("pipeline")))
    yield pipeline
    pipeline.close()


@pytest.fixture
def pipeline(loaded_pipeline, index_settings):
    """Over an empty index, once for each kind."""
    with closing(pipeline_over(loaded_pipeline, index_settings)) as pipeline:
        yield pipeline


@pytest.fixture
def embedded_pipeline(loaded_pipeline, tmp_path):
    """Over an empty embedded index, for tests of logic that no index takes part in."""
    with closing(pipeline_over(loaded_pipeline, Settings(home=tmp_path))) as pipeline:
        yield pipeline


@pytest.fixture(scope="module")
def long_lived_pipeline(loaded_pipeline, tmp_path_factory):
    """One embedded index for all the examples of a property test."""
    settings = Settings(home=tmp_path_factory.mktemp("index"))
    with closing(pipeline_over(loaded_pipeline, settings)) as pipeline:
        yield replace(pipeline, top=3, rerank=0)


def pipeline_over(loaded, settings):
    index = open_index(settings, encoder=loaded.encoder.name, dimensions=loaded.encoder.dimensions)
    return replace(loaded, index=index)
