"""What only Elasticsearch must do: serve people directly, and fail without leaking or losing anything."""

import logging
import socket
import traceback
from contextlib import closing
from dataclasses import replace

import pytest
from elasticsearch import BadRequestError, Elasticsearch

from schemas.errors import FormatError, InvalidInputError, PatsiftError, UnavailableError
from schemas.result import Classification, Hit, Result, Suggestion
from schemas.settings import Settings
from search import open_backend, open_index
from search.generations import Generation
from search.index import Query, Record
from tests.support.indexes import DIMENSIONS, ENCODER, document, unit_vector, wipe_elasticsearch

SECRET = "zanzibarite"


@pytest.fixture
def index_settings(elasticsearch_url):
    wipe_elasticsearch(elasticsearch_url)
    return Settings(elasticsearch_url=elasticsearch_url)


@pytest.fixture
def client(elasticsearch_url):
    with Elasticsearch(elasticsearch_url, request_timeout=60) as opened:
        yield opened


def everything_about(error):
    return "".join(traceback.format_exception(error, limit=0)) + repr(error.__context__)


@pytest.mark.servers
def test_people_find_natural_documents_behind_the_aliases(index, client):
    filing = document("CN 202610000001.X", "Gear pumps 齿轮泵", side="pending", filing_date="2026-03-01")
    filing.result = Result(
        id=filing.event.id,
        classification=Classification(subclass=[Suggestion(symbol="F04C", confidence=0.9)]),
        prior_art=[Hit(id="US1A", score=0.8, timing="before")],
        models={"classifier": "c1"},
    )
    withdrawn = replace(document("GONE", side="pending"), tombstone=True)
    unready = replace(document("SOON", side="pending"), needs_result=True, hidden_until_result=True)
    index.write([filing, withdrawn, unready, document("US1A")])

    def found(alias, query):
        return [hit["_source"] for hit in client.search(index=alias, query=query)["hits"]["hits"]]

    for query in (
        {"match_all": {}},
        {"term": {"id": "CN 202610000001.X"}},
        {"match": {"title": "PUMPS"}},
        {"match_phrase": {"title": "齿轮"}},
        {"term": {"classification.subclass.symbol": "F04C"}},
        {"term": {"prior_art.id": "US1A"}},
        {"term": {"models.classifier": "c1"}},
        {"range": {"filing_date": {"gte": "2026-01-01"}}},
    ):
        [source] = found("patsift-pending", query)
        assert Result.model_validate(source) == filing.result
    assert [source["id"] for source in found("patsift-published", {"match_all": {}})] == ["US1A"]
    with pytest.raises(BadRequestError, match="no write index"):
        client.index(index="patsift-published", document={"id": "X"})


@pytest.mark.servers
def test_refused_writes_and_a_closed_index_are_outages(index, client):
    index.write([document("A")])
    index.write_record("map", "a", Record("1"))
    # The second is what a full disk sets.
    for block in ("index.blocks.write", "index.blocks.read_only_allow_delete"):
        client.indices.put_settings(index="patsift-*", settings={block: True})
        with pytest.raises(UnavailableError, match="Free disk space"):
            index.write([document("B")])
        with pytest.raises(UnavailableError):
            index.write_record("map", "b", Record("1"))
        client.indices.put_settings(index="patsift-*", settings={block: None})
    assert index.write([document("B")]) == [True]

    client.indices.close(index="patsift-pending-1")
    for read in (
        lambda: index.search([Query(9, terms={"gear": 1})]),
        lambda: index.browse(Query(9)),
        lambda: index.get([("pending", "A")]),
        lambda: list(index.scan()),
    ):
        with pytest.raises(UnavailableError):
            read()


@pytest.mark.servers
def test_a_deleted_index_is_not_recreated_by_a_write(index, opened, client, elasticsearch_url):
    wipe_elasticsearch(elasticsearch_url)
    for action in (
        lambda: index.write([document("A")]),
        lambda: index.search([Query(1, vector=unit_vector(""))]),
    ):
        with pytest.raises(UnavailableError, match="no longer has"):
            action()
    assert client.indices.get_alias(index="patsift-*").body == {}

    opened("another")
    with pytest.raises(FormatError, match="encoder another"):
        index.write([document("A")])


@pytest.mark.servers
def test_a_document_that_cannot_be_stored_is_named_but_never_quoted(index, caplog):
    caplog.set_level(logging.DEBUG)
    bad = document("BAD1", SECRET, side="pending")
    source = bad.to_source()
    bad.to_source = lambda: source | {"revision": SECRET}
    with pytest.raises(InvalidInputError, match="field revision of BAD1") as refusal:
        index.write([bad])
    assert SECRET not in everything_about(refusal.value) + caplog.text

    # A field that the mapping lacks is the index's fault, so the filing must not be blamed.
    bad.to_source = lambda: source | {"novel": SECRET}
    with pytest.raises(FormatError, match="patsift reindex"):
        index.write([bad])


@pytest.mark.servers
def test_an_index_that_patsift_did_not_make_is_refused(opened, client):
    client.indices.create(index="patsift-published")
    with pytest.raises(FormatError, match="format unknown"):
        opened()


@pytest.mark.servers
def test_indexes_that_lost_their_aliases_are_not_replaced_by_empty_ones(index_settings, opened):
    with closing(open_backend(index_settings)) as backend:
        backend.create(Generation("restored", ENCODER, DIMENSIONS), live=False)
    with pytest.raises(UnavailableError, match="lost their aliases"):
        opened()


def test_an_unreachable_server_is_named_without_its_password():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{deaf.getsockname()[1]}"
        settings = Settings(elasticsearch_url=f"http://patsift:{SECRET}@{place}")
        with closing(open_index(settings)) as reader, pytest.raises(UnavailableError, match=place):
            reader.search([Query(1)])
        with pytest.raises(UnavailableError, match="PATSIFT_ELASTICSEARCH_URL") as outage:
            open_index(settings, encoder=ENCODER, dimensions=DIMENSIONS)
    assert SECRET not in everything_about(outage.value)


@pytest.mark.parametrize(
    "values",
    [
        {"elasticsearch_url": f"user:{SECRET}@127.0.0.1:9"},
        {"elasticsearch_url": f"http://user:{SECRET}/x@127.0.0.1:9"},
        {"elasticsearch_url": f"http://user:1/{SECRET}@127.0.0.1:9"},
        {"elasticsearch_url": "https://127.0.0.1:9", "elasticsearch_ca": "absent.pem"},
        {"elasticsearch_url": "http://127.0.0.1:9", "elasticsearch_ca": __file__},
    ],
)
def test_bad_settings_are_refused_before_connecting(values):
    with pytest.raises(PatsiftError, match="must") as refusal:
        open_index(Settings(**values))
    assert SECRET not in everything_about(refusal.value)
