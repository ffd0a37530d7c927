"""What only Elasticsearch must do: serve people directly, and fail without leaking or losing anything."""

import logging
import socket
import traceback
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from socketserver import StreamRequestHandler, TCPServer
from threading import Thread

import pytest
from elasticsearch import BadRequestError, Elasticsearch

from patsift.local import MIN_MERGED_LOAD, merge_after_load
from schemas.errors import FormatError, InvalidInputError, PatsiftError, UnavailableError
from schemas.result import Classification, Hit, Result, Suggestion
from schemas.settings import Settings
from search import open_backend, open_index
from search.document import SIDES
from search.elastic.connection import Connection
from search.filters import AnyOf, Followed, Not, OneOf, Phrase, Word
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
    filing = document(
        "CN 202610000001.X",
        "Gear pumps 齿轮泵",
        side="pending",
        filing_date="2026-03-01",
        first_publication_date="2026-09-01",
        priority_numbers=["US63/033111"],
        description="[0001] The teeth are helical.",
    )
    filing.result = Result(
        id=filing.event.id,
        classification=Classification(
            subclass=[Suggestion(symbol="F04C", confidence=0.9)],
            subgroup=[Suggestion(symbol="F04C2/08", confidence=0.6)],
        ),
        prior_art=[Hit(id="US1A", score=0.8, timing="before", same_office=False)],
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
        {"term": {"classification.subgroup.symbol": "F04C2/08"}},
        {"term": {"prior_art.id": "US1A"}},
        {"term": {"prior_art.same_office": False}},
        {"term": {"state.shadow": False}},
        {"term": {"priority_numbers": "US63/033111"}},
        {"term": {"first_publication_date": "2026-09-01"}},
        {"match_phrase": {"description.text": "are helical"}},
        {"term": {"models.classifier": "c1"}},
        {"range": {"filing_date": {"gte": "2026-01-01"}}},
    ):
        [source] = found("patsift-pending", query)
        assert Result.model_validate(source) == filing.result
        assert str(source).count("helic") == 1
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


@pytest.mark.servers
def test_a_crowd_that_fails_the_filter_on_one_side_hides_nothing_behind_it(index):
    target = unit_vector("filing")

    def near(id_, distance, **fields):
        return document(id_, vector=target + distance * unit_vector(id_), **fields)

    crowd = [near(f"C{n}", 0.2, side="pending", applicants=["Own"]) for n in range(80)]
    far = [document(f"F{n}") for n in range(20)]
    index.write([*crowd, near("EARLIER", 0.4, side="pending"), *far])

    without_crowd, anything = index.search(
        [Query(5, Not(OneOf("applicant", ["Own"])), vector=target), Query(5, vector=target)]
    )
    assert [match.summary.id[0] for match in without_crowd] == list("EFFFF")
    assert [match.summary.id[0] for match in anything] == list("CCCCC")


@pytest.mark.servers
def test_leading_terms_choose_the_candidates_and_all_terms_score(index):
    index.write([document("A", "gear"), document("B", "gear pump", side="pending"), document("C", "pump")])
    query = Query(9, terms={"gear": 2.0, "pump": 1.0})
    whole, quick = index.search([query, replace(query, leading_terms=1)])
    assert [match.summary.id for match in whole] == ["B", "A", "C"]
    assert quick == [(summary, pytest.approx(score)) for summary, score in whole[:2]]


@pytest.mark.servers
def test_a_search_that_is_too_costly_is_the_users_to_narrow(index, monkeypatch):
    stems = " ".join(f"gear{number}" for number in range(40_000))
    repeats = [document(f"A{n}", description="ab ba " * 10_000) for n in range(40)]
    index.write([document("STEMS", description=stems), *repeats])
    truncated = Word(prefixes=("gear",))
    assert index.browse(Query(0, Phrase("description", (truncated,)))).total == 1
    with pytest.raises(InvalidInputError, match="too many words"):
        index.browse(Query(0, Phrase("description", (truncated, truncated))))

    monkeypatch.setattr("search.elastic.store.WORD_SEARCH_MILLISECONDS", 1)
    ab, ba = Word(("ab",)), Word(("ba",))
    slow = AnyOf([Followed("description", (ab, ba) * size, (ab, ab), 3) for size in range(1, 30)])
    with pytest.raises(InvalidInputError, match="takes more than"):
        index.search([Query(9, slow)])


@pytest.mark.servers
def test_both_sides_have_shards_and_a_merge_leaves_the_index_in_use(index_settings, client):
    settings = index_settings.model_copy(update={"elasticsearch_shards": 5})
    with closing(open_index(settings, encoder=ENCODER, dimensions=DIMENSIONS)) as index:
        for batch in range(2):
            index.write([document(f"A{batch}{n}", side=side) for n in range(30) for side in SIDES])

        def segments(side):
            [found] = client.indices.segments(index=f"patsift-{side}")["indices"].values()
            return [copy["num_search_segments"] for [copy] in found["shards"].values()]

        assert (segments("published"), segments("pending")) == ([2] * 5, [2] * 2)
        merge_after_load(index, MIN_MERGED_LOAD - 1)
        assert segments("published") == [2] * 5
        merge_after_load(index, MIN_MERGED_LOAD)
        assert segments("published") == [1] * 5
        assert index.write([document("B")]) == [True]
        assert index.browse(Query(0, terms={"gear": 1})).total == 121


@contextmanager
def node(*, listening):
    """Its URL, and the requests that it read before hanging up. If not listening, it refuses them."""
    requests = []

    class HangUp(StreamRequestHandler):
        def handle(self):
            requests.append(self.rfile.readline())

    with TCPServer(("127.0.0.1", 0), HangUp, bind_and_activate=False) as server, ExitStack() as stack:
        server.server_bind()
        if listening:
            server.server_activate()
            Thread(target=server.serve_forever, args=[0.01]).start()
            stack.callback(server.shutdown)
        yield f"http://127.0.0.1:{server.server_address[1]}", requests


@pytest.mark.servers
def test_work_goes_on_while_one_node_is_down(index_settings, elasticsearch_url):
    with node(listening=False) as (down, _):
        settings = Settings(elasticsearch_url=f"{down}, {elasticsearch_url}")
        with closing(open_index(settings, encoder=ENCODER, dimensions=DIMENSIONS)) as index:
            assert index.write([document("A")]) == [True]
            assert index.browse(Query(0)).total == 1


@pytest.mark.parametrize(("method", "sent"), [("bulk", 1), ("msearch", 2)])
def test_a_read_is_repeated_on_another_node_but_a_write_that_may_have_arrived_is_not(method, sent):
    for _ in range(5):  # The client takes the nodes in a random order.
        with node(listening=True) as one, node(listening=True) as two, node(listening=False) as down:
            urls, requests = zip(one, two, down, strict=True)
            connection = Connection(Settings(elasticsearch_url=",".join(urls)))
            with closing(connection), pytest.raises(UnavailableError, match="Cannot reach"):
                connection.ask(getattr(connection.client, method), body=[{}])
        assert sum(map(len, requests)) == sent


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
        {"elasticsearch_url": "http://127.0.0.1:9,127.0.0.1:9"},
        {"elasticsearch_url": f"https://user:{SECRET}@127.0.0.1:9,http://127.0.0.1:9"},
        {"elasticsearch_url": f"http://user:{SECRET}@127.0.0.1:9,http://other:x@127.0.0.1:9"},
        {"elasticsearch_url": "https://127.0.0.1:9", "elasticsearch_ca": "absent.pem"},
        {"elasticsearch_url": "http://127.0.0.1:9", "elasticsearch_ca": __file__},
    ],
)
def test_bad_settings_are_refused_before_connecting(values):
    with pytest.raises(PatsiftError, match="must") as refusal:
        open_index(Settings(**values))
    assert SECRET not in everything_about(refusal.value)
