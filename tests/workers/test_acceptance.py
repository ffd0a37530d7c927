"""The main job as an office sees it: JSON onto the queue, a result out of Elasticsearch."""

import json

import pytest
from amqp import Message

from benchmarks.faults import ask_elasticsearch, invented_filing, wait_for_results
from benchmarks.stack import wait_until
from tasks.pipeline import STAGES
from tests.support.queue import RELEASED_BATCH, plain_channel, subscribed
from workers.metrics import metric_names

pytestmark = pytest.mark.servers

EARLIER = """{"type": "published", "id": "CN900000001A", "filing_date": "2018-01-05",
  "publication_date": "2019-07-12", "ipc": ["A01D41/12"], "title": "联合收割机的脱粒滚筒",
  "abstract": "一种联合收割机的脱粒滚筒，滚筒上装有可调的钉齿。本发明降低了籽粒破碎率。"}"""
FILING = """{"id": "CN202690000002.X", "filing_date": "2026-03-01", "title": "一种联合收割机脱粒装置",
  "abstract": "一种联合收割机脱粒装置，包括滚筒和间隙可调的凹板。本发明提高了脱粒效率。",
  "claims": ["1. 一种脱粒装置，其特征在于，包括滚筒和凹板。"], "examiner": {"unknown": "field"}}"""


def stored(stack, alias):
    hits = ask_elasticsearch(stack, "GET", f"/{alias}/_search?size=1000")["hits"]["hits"]
    return {hit["_source"]["id"]: hit["_source"] for hit in hits}


def test_raw_json_becomes_a_searchable_result_and_is_counted(stack):
    counters = [
        ("patsift_events_received_total", {}, 3),
        ("patsift_filings_total", {"outcome": "indexed"}, 2),
        ("patsift_dead_letters_total", {"reason": "invalid"}, 1),
        ("patsift_publish_to_index_seconds_count", {}, 2),
        ("patsift_batch_size_sum", {}, 2),
        ("patsift_queue_depth", {"queue": "dead"}, 1),
    ]

    def read_counters():
        return [stack.up.metric(name, **labels) for name, labels, _ in counters]

    expected = [before + gain for before, (_, _, gain) in zip(read_counters(), counters, strict=True)]
    url = stack.environment["PATSIFT_BROKER_URL"]
    with subscribed(url) as outcomes, plain_channel(url) as channel:
        for text in (EARLIER, '{"id": "NO-TEXT"}', FILING):
            channel.basic_publish(Message(text.encode()), "patsift", "filings", mandatory=True)
        wait_until(lambda: read_counters() == expected, "the counters", 120)
        told = {outcome.pop("id"): outcome for outcome in outcomes()}
    assert {
        id: (outcome["outcome"], outcome["type"], outcome["revision"]) for id, outcome in told.items()
    } == {
        "CN900000001A": ("indexed", "published", 0),
        "NO-TEXT": ("dead", None, 0),
        "CN202690000002.X": ("indexed", "filed", 0),
    }
    assert set(told["CN900000001A"]) == {"format", "revision", "type", "outcome", "reason", "time"}

    result = stored(stack, "patsift-pending")["CN202690000002.X"]
    assert (result["prior_art"][0]["id"], result["prior_art"][0]["timing"]) == ("CN900000001A", "before")
    assert result["classification"]["subclass"][0]["symbol"] == "A01D"
    assert result["effects"]["spans"]
    assert "CN900000001A" in stored(stack, "patsift-published")
    assert "CN202690000002.X" not in stored(stack, "patsift-published")
    assert json.loads(stack.run("show", "CN202690000002.X").stdout)["prior_art"] == result["prior_art"]
    assert stack.up.metric("patsift_stage_seconds_count", stage="prior_art") > 0
    assert any(line.get("id") == "CN202690000002.X" for line in stack.up.lines())
    stack.run("dead", "discard", "NO-TEXT")


def test_a_batch_queued_by_version_0_1_is_processed(stack):
    released = json.loads(RELEASED_BATCH.read_text())
    message = Message(
        released["body"], application_headers=released["headers"], content_type="application/json"
    )
    with plain_channel(stack.environment["PATSIFT_BROKER_URL"]) as channel:
        channel.basic_publish(message, "patsift.internal", "work", mandatory=True)
    wait_for_results(stack, {"RELEASED-1": 2, "RELEASED-2": 0}, 120)


def test_every_metric_is_there_before_its_first_use(stack):
    text = stack.up.get("/metrics")[1]
    assert {line.split()[2] for line in text.splitlines() if line.startswith("# TYPE")} == metric_names()
    assert all(f'patsift_stage_seconds_count{{stage="{stage}"}}' in text for stage in STAGES)
    assert stack.up.get("/healthz")[0] == 200


def test_an_earlier_filing_that_arrives_later_reaches_the_result_that_it_affects(stack):
    text = {"title": "Folding kayak with a telescopic keel", "abstract": "The keel of a kayak slides shut."}
    stack.send([{"id": "LATE", "filing_date": "2026-05-01", **text}])
    wait_for_results(stack, {"LATE": 0})
    stack.send([{"id": "EARLY", "filing_date": "2026-04-01", **text}])

    def timing():
        hits = stored(stack, "patsift-pending")["LATE"]["prior_art"]
        return next((hit["timing"] for hit in hits if hit["id"] == "EARLY"), None)

    assert wait_until(timing, "the refresh", 120, 1) == "conflicting"
    wait_until(lambda: not stack.up.metric("patsift_upkeep_backlog"), "empty backlogs", 120)


def test_an_unpublished_filing_reaches_no_published_document_log_or_metric(stack):
    secret = invented_filing("SECRET-1", filing_date="2020-01-01")
    secret["abstract"] += "采用zqxmarker，提高了zqxmarker的密封性。"
    public = invented_filing("SECRET-1") | {"id": "OPEN-1", "type": "published", "filing_date": "2020-06-01"}
    stack.send([secret, secret | {"id": "SECRET-2", "revision": "zqxmarker"}, public])
    wait_for_results(stack, {"SECRET-1": 0, "OPEN-1": 0})
    assert "SECRET-1" in [hit["id"] for hit in stored(stack, "patsift-pending")["OPEN-1"]["prior_art"]]
    published = json.dumps(stored(stack, "patsift-published"))
    assert "SECRET-1" not in published
    for place in (
        published,
        stack.up.log.read_text(),
        stack.up.get("/metrics")[1],
        stack.run("dead", "list").stdout,
    ):
        assert "zqxmarker" not in place
    stack.run("dead", "discard", "SECRET-2")


def test_status_shows_the_backlog_the_index_and_the_models(stack):
    stack.send([invented_filing("STATUS-1")])
    wait_for_results(stack, {"STATUS-1": 0})
    report = json.loads(stack.run("status", "--json").stdout)
    assert (report["queue"]["intakes"], report["queue"]["workers"]) == (1, 1)
    assert report["index"]["pending"] >= 1
    assert report["index"]["encoder"]
    assert report["models"]["effects"].startswith("effects-")
