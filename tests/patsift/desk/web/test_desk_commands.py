"""serve, search and feedback export, as a user types them."""

import json
import socket
import sys

import pytest

from patsift.cli import main
from patsift.commands.options import training_events
from patsift.evaluation.citations import read_citations
from patsift.readers import read_rows
from tests.support.desk import AWKWARD, COLD_PLATE, EMITTER


@pytest.fixture
def patsift(demo_settings, loaded_pipeline, monkeypatch, capfd):
    monkeypatch.setattr("patsift.desk.service.load_encoder", lambda *_, **__: loaded_pipeline.encoder)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["patsift", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, capfd.readouterr().out

    return call


def test_search_prints_matches_and_facets(patsift):
    status, out = patsift("search", "drip", "emitter", "--status", "pending", "--exact")
    assert status == 0
    assert EMITTER in out and "1 found" in out and "A (1)" in out
    assert "\x1b" not in patsift("search", AWKWARD.id)[1]
    assert patsift("search", "--ipc", "battery")[0].startswith("patsift: That is not an IPC symbol")
    assert len(patsift("search", "--csv", "--ipc", "A47J")[1].splitlines()) == 2


def test_search_saves_combines_and_says_how_it_read(patsift):
    assert (
        "Saved as #1" in patsift("search", "ti:drip", "--ipc", "A01G", "--ipc", "B05B", "--save", "drips")[1]
    )
    out = patsift("search", "#1 NOT nozzle", "--sort", "oldest")[1]
    assert "Read as #1 AND NOT nozzle" in out and "found" in out
    assert "#1  drips  ti:drip  ipc=A01G; B05B" in patsift("searches")[1]
    assert "No search is saved" in patsift("searches", "--delete", "1")[1]


@pytest.mark.parametrize(
    ("query", "foreign"),
    [("electrostatic dust removal for solar panels", "DEMO-402"), ("固件升级", "DEMO-501")],
)
def test_search_finds_art_in_the_other_language(patsift, query, foreign):
    listing = json.loads(patsift("search", query, "--json")[1])
    assert foreign in [document["id"] for document in listing["documents"]]


def test_exported_feedback_is_what_training_reads(patsift, client, tmp_path):
    client.put(f"/api/symbols/{EMITTER}", json={"symbols": ["B05B1/30", "A01G25/02"]})
    for id, mark in [("DEMO-103", "X"), ("DEMO-104", "irrelevant"), ("DEMO-108", "A")]:
        client.post(f"/api/marks/{COLD_PLATE}", json={"id": id, "mark": mark})
    folder = tmp_path / "export"
    assert patsift("feedback", "export", folder)[0] == 0
    (event,) = training_events([folder / "symbols.jsonl"])
    assert (event.id, event.ipc, event.title[:4]) == (EMITTER, ["B05B1/30", "A01G25/02"], "Drip")
    (citations,) = read_citations(read_rows(folder / "citations.jsonl"), "")
    assert (citations.query, citations.cited) == (COLD_PLATE, ["DEMO-103", "DEMO-108"])
    assert [path.stat().st_mode & 0o777 for path in folder.iterdir()] == [0o600, 0o600]


def test_serve_refuses_an_open_address_and_names_a_busy_port(patsift):
    assert "PATSIFT_DESK_PASSWORD" in patsift("serve", "--host", "0.0.0.0")[0]
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "--port" in patsift("serve", "--port", busy.getsockname()[1])[0]
