"""Empty indexes of both kinds, and small documents to put in them."""

import zlib
from contextlib import ExitStack, closing

import numpy as np
import pytest

from schemas.event import make_event
from schemas.settings import Settings
from search import open_index
from search.document import make_document

ENCODER, DIMENSIONS = "test-encoder", 8


def unit_vector(seed, dimensions=DIMENSIONS):
    """A direction that depends only on the seed text."""
    vector = np.random.default_rng(zlib.crc32(seed.encode())).normal(size=dimensions)
    return (vector / np.linalg.norm(vector)).astype(np.float32)


def document(id, title="gear pump", *, side="published", vector=None, **fields):
    event = make_event({"id": id, "title": title, **fields})
    return make_document(side, event, unit_vector(id) if vector is None else np.float32(vector))


def wipe_elasticsearch(url):
    from elasticsearch import Elasticsearch

    with Elasticsearch(url, request_timeout=60) as client:
        if names := list(client.indices.get_alias(index="patsift-*").body):
            client.indices.delete(index=names)


@pytest.fixture(params=["embedded", pytest.param("elasticsearch", marks=pytest.mark.servers)])
def index_settings(request, tmp_path):
    """Settings that point at nothing yet, once for each kind of index."""
    url = None
    if request.param == "elasticsearch":
        url = request.getfixturevalue("elasticsearch_url")
        wipe_elasticsearch(url)
    return Settings(home=tmp_path / "home", elasticsearch_url=url)


@pytest.fixture
def opened(index_settings):
    """Opens that index, as another process would. Whatever it opens is closed after the test."""
    with ExitStack() as stack:

        def open_one(encoder=ENCODER, dimensions=DIMENSIONS):
            index = open_index(index_settings, encoder=encoder, dimensions=dimensions if encoder else None)
            return stack.enter_context(closing(index))

        yield open_one


@pytest.fixture
def index(opened):
    return opened()
