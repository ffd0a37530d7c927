import copy
from contextlib import closing

from patsift.desk.web.guard import Access
from search import open_backend
from search.storage.revisions import current
from tasks.upkeep.reindex import Reindex
from tests.support.desk import COLD_PLATE, EMITTER, client_of


def test_a_result_is_the_stored_one(client, desk):
    answer = client.get(f"/api/filings/{COLD_PLATE}")
    assert answer.text == current(desk.index, COLD_PLATE).shown_result.model_dump_json()
    assert list(answer.json()) == ["id", "classification", "prior_art", "effects", "models"]
    assert answer.json()["classification"]["class"][0]["symbol"] == "H01"


def test_an_unknown_id_is_a_404_with_a_message(client):
    for part in ("filings", "documents", "charts", "feedback"):
        for id in ("nothing", "", "%00", "x" * 600):
            answer = client.get(f"/api/{part}/{id}")
            assert (answer.status_code, answer.json()["detail"][:21]) == (404, "No filing has this id")


def test_search_answers_alike_by_get_and_post(client):
    search_request = {"q": "滴灌 灌水器", "exact": True}
    listing = client.post("/api/search", json=search_request).json()
    assert listing == client.get("/api/search", params=search_request).json()
    first = listing["documents"][0]
    assert first["id"] == "DEMO-201"
    assert [first["title"][start:end] for start, end in first["title_highlights"]] == ["滴灌灌水器"]


def test_bad_requests_are_refused_without_quoting_them(client):
    for body in (
        {"q": "secret" * 10_000},
        {"q": ["secret", "twice"]},
        {"q": "secret", "query": 1},
        {"q": "?!"},
        ["secret"],
    ):
        answer = client.post("/api/search", json=body)
        assert answer.status_code == 400
        assert "secret" not in answer.text
    headers = {"Content-Type": "application/json"}
    for raw in (b"{", b"[" * 100_000, b"\xff", rb'{"q": "\ud800 a"}'):
        assert client.post("/api/search", content=raw, headers=headers).status_code == 400
    assert client.post("/api/search", content=b" " * 2**21, headers=headers).status_code == 413


def test_feedback_is_signed_with_the_name_given_at_sign_in(desk):
    client = client_of(desk, Access(password="long enough password"))
    client.auth = ("examiner 7", "long enough password")
    client.put(f"/api/symbols/{EMITTER}", json={"symbols": ["a01g 25/02"]})
    client.post(f"/api/marks/{EMITTER}", json={"id": "DEMO-201", "mark": "X"})
    stored = client.get(f"/api/feedback/{EMITTER}").json()
    assert stored["symbols"] == ["A01G25/02"]
    assert [(m["id"], m["mark"], m["signed"]["examiner"]) for m in stored["marks"]] == [
        ("DEMO-201", "X", "examiner 7")
    ]


def test_a_cross_site_write_changes_nothing(client):
    foreign = {"Origin": "http://other.example"}
    assert client.post(f"/feedback/{EMITTER}", data={"accept": "A01G"}, headers=foreign).status_code == 403
    assert client.get(f"/api/feedback/{EMITTER}").json()["symbols"] == []


def test_the_chart_has_a_finding_for_each_feature_of_each_hit(client):
    chart = client.get(f"/api/charts/{EMITTER}").json()
    assert [len(hit["findings"]) for hit in chart["hits"]] == [len(chart["features"])] * 5


def test_the_matrix_counts_only_listed_clusters(client):
    clusters = {cluster["id"] for cluster in client.get("/api/effects").json()}
    assert clusters >= {cell["cluster"] for cell in client.get("/api/matrix").json()} != set()


def test_the_reference_page_lists_every_operation(client):
    paths = client.get("/openapi.json").json()["paths"]
    reference = client.get("/docs").text
    assert "/api/filings/{id}" in paths
    assert all(path in reference for path in paths)


def test_the_desk_and_its_feedback_follow_a_reindex(client, desk, demo_settings, monkeypatch):
    given = client.put(f"/api/symbols/{EMITTER}", json={"symbols": ["A01G25/02"]}).json()
    renamed = copy.copy(desk.encoder)
    renamed.name = "next-encoder"
    monkeypatch.setattr("patsift.desk.service.load_encoder", lambda *_, **__: renamed)
    with closing(open_backend(demo_settings)) as backend:
        list(Reindex(backend, renamed).run())
    assert [client.get("/readyz").status_code for _ in range(2)] == [503, 200]
    assert client.get(f"/api/feedback/{EMITTER}").json() == given
    reviewed = client.get("/api/search?q=emitter&routing=reviewed").json()["documents"]
    assert [document["id"] for document in reviewed] == [EMITTER]
