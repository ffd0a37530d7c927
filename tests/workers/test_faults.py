"""Short forms of the faults that `python -m benchmarks.soak` inflicts at length."""

import json
import random
from contextlib import closing

import psutil
import pytest

from benchmarks import faults
from benchmarks.faults import invented_filing, wait_for_results
from benchmarks.stack import wait_until
from tests.support.queue import subscribed
from workers.queue.dead_letters import discard, read_letters
from workers.queue.messages import QueuedBatch, refresh_message
from workers.queue.publisher import Publisher

pytestmark = pytest.mark.servers


@pytest.fixture(autouse=True)
def no_dead_letter_is_left(stack):
    stack.up.wait_until_ready()
    yield
    left = list(read_letters(stack.settings))
    list(discard(stack.settings, [letter.reference for letter in left]))
    assert not left


def send(stack, prefix, count):
    """Send filings, and return the revision that each should end at."""
    ids = [f"{prefix}-{number}" for number in range(count)]
    stack.send(map(invented_filing, ids))
    return dict.fromkeys(ids, 0)


def send_until_in_hand(stack, prefix):
    """Return once the first batch is done and the worker has moved on to the next."""
    before = stack.up.metric("patsift_batch_size_count")
    sent = send(stack, prefix, 32)
    wait_until(lambda: stack.up.metric("patsift_batch_size_count") > before, "a batch", every=0.15)
    return sent


def take_letters(stack, count):
    # The queue itself is asked first: the gauge may still show the letters of the test before.
    letters = wait_until(lambda: list(read_letters(stack.settings)), "dead letters", every=1)
    wait_until(lambda: stack.up.metric("patsift_queue_depth", queue="dead") == count, "the gauge", every=1)
    references = [letter.reference for letter in letters]
    return wait_until(
        lambda: list(discard(stack.settings, references)), "the letters to be back in the queue"
    )


def assert_each_filing_counted_once(stack):
    counted, filings = faults.counted_and_clustered(stack)
    assert counted == filings > 0


def test_a_refresh_that_kills_the_worker_does_not_starve_the_batches(stack):
    def restarts():
        return stack.up.metric("patsift_process_restarts_total", process="worker")

    before, retries = restarts(), stack.up.metric("patsift_retries_total", cause="interrupted")
    with faults.refresh_crashing(stack):
        sent = send(stack, "REFRESH", 32)
        with closing(Publisher(stack.settings)) as publisher:
            publisher.send([refresh_message()])
        wait_until(lambda: restarts() > before, "the crash")
        wait_for_results(stack, sent)
        wait_until(
            lambda: any(line["event"] == "refresh failed" for line in stack.up.lines()), "the pause", 60
        )
    # One crash for each of the four batches would be starvation.
    assert restarts() - before <= 2
    assert stack.up.metric("patsift_retries_total", cause="interrupted") == retries


@pytest.mark.parametrize("role", ["intake", "worker", "keeper"])
def test_a_killed_process_is_replaced_and_nothing_is_lost(stack, role):
    restarts = stack.up.metric("patsift_process_restarts_total", process=role)
    sent = send(stack, role, 32) if role == "intake" else send_until_in_hand(stack, role)
    child = stack.up.find("child")
    stack.up.kill(role)
    wait_for_results(stack, sent)
    wait_until(lambda: stack.up.metric("patsift_process_restarts_total", process=role) == restarts + 1, role)
    assert_each_filing_counted_once(stack)
    if role == "worker":
        assert not child.is_running() or child.status() == psutil.STATUS_ZOMBIE


def test_a_broker_crash_loses_nothing(stack):
    sent = send_until_in_hand(stack, "BROKER")
    with faults.server_down(stack, "rabbitmq"):
        wait_until(lambda: not stack.up.metric("patsift_server_up", server="broker"), "the probe")
        assert (stack.up.get("/readyz")[0], stack.up.get("/healthz")[0]) == (503, 200)
    wait_for_results(stack, sent | send(stack, "AFTER-BROKER", 2))


@pytest.mark.parametrize("fault", ["down", "blocked"])
def test_filings_wait_out_an_elasticsearch_outage(stack, fault):
    retries = stack.up.metric("patsift_retries_total", cause="unavailable")
    with faults.server_down(stack, "elasticsearch") if fault == "down" else faults.indexes_blocked(stack):
        # With nothing to do, the processes have no failure of their own to report.
        wait_until(lambda: not stack.up.metric("patsift_server_up", server="index"), "the probe")
        for process in ("worker", "keeper"):
            assert stack.up.metric("patsift_process_ready", process=process) == 0
        sent = send(stack, fault, 10)
        # More attempts than it takes to condemn an event that is itself at fault.
        wait_until(
            lambda: stack.up.metric("patsift_retries_total", cause="unavailable") >= retries + 5, "retries"
        )
        assert (stack.up.get("/readyz")[0], stack.up.get("/healthz")[0]) == (503, 200)
    wait_for_results(stack, sent)


def test_two_workers_agree_on_events_sent_twice_and_out_of_order(stack):
    second = stack.start("worker")
    second.wait_until_ready()
    ids = [f"TWICE-{number}" for number in range(12)]
    events = 2 * [
        invented_filing(id, type=kind, revision=revision)
        for id in ids
        for revision, kind in enumerate(["filed", "amended", "amended"])
    ]
    random.Random(0).shuffle(events)
    before = stack.up.metric("patsift_filings_total")
    stack.send(events)
    wait_until(
        lambda: (
            stack.up.metric("patsift_filings_total") + second.metric("patsift_filings_total") >= before + 72
        ),
        "every event",
    )
    assert second.metric("patsift_filings_total") > 0
    assert second.stop() == 0
    assert faults.missing_results(stack, dict.fromkeys(ids, 2)) == []
    hits = faults.ask_elasticsearch(stack, "GET", "/patsift-pending/_search?size=1000")["hits"]["hits"]
    assert sorted(hit["_source"]["id"] for hit in hits if hit["_source"]["id"] in ids) == sorted(ids)
    assert_each_filing_counted_once(stack)


@pytest.mark.parametrize(("word", "reason"), [(faults.RAISES, "failed"), (faults.CRASHES, "crashed")])
def test_a_harmful_event_is_set_aside_and_its_batch_mates_are_indexed(stack, word, reason):
    harmful = json.dumps(invented_filing("HARMFUL", title=word), indent=3).encode()
    mates = [f"{reason}-{number}" for number in range(4)]
    with subscribed(stack.environment["PATSIFT_BROKER_URL"]) as outcomes:
        stack.send([*map(invented_filing, mates[:2]), harmful, *map(invented_filing, mates[2:])])
        wait_until(lambda: {told["id"] for told in outcomes()} >= {"HARMFUL", *mates}, "the outcomes")
        (dead,) = [told for told in outcomes() if told["outcome"] == "dead"]
    (letter,) = take_letters(stack, 1)
    assert dead["reason"] == f"{reason}: {letter.detail}"
    assert (letter.id, letter.reason, letter.body) == ("HARMFUL", reason, harmful)
    wait_for_results(stack, dict.fromkeys(mates, 0))
    assert word not in stack.up.log.read_text() + letter.detail


def test_a_batch_of_unknown_format_is_kept(stack):
    task = QueuedBatch(events=[]).task()
    newer = task._replace(body=json.dumps([['{"format": 2}'], {}, {}]).encode())
    publisher = Publisher(stack.settings)
    publisher.send([newer])
    publisher.close()
    (letter,) = take_letters(stack, 1)
    assert letter.body == newer.body


def test_sigterm_finishes_the_batch_in_hand_and_a_mismatched_worker_harms_nothing(stack):
    sent = send_until_in_hand(stack, "DRAIN")
    processes = psutil.Process(stack.up.process.pid).children(recursive=True)
    assert stack.up.stop() == 0
    psutil.wait_procs(processes, timeout=5)
    assert not [process for process in processes if process.is_running() and process.status() != "zombie"]
    sent |= send(stack, "MISMATCH", 2)

    # This worker cannot load its models, as after a change of encoder.
    stack.up = stack.start("up", PATSIFT_CLASSIFIER="absent.safetensors")
    wait_until(lambda: stack.up.metric("patsift_retries_total", cause="mismatch") >= 2, "retries", every=1)
    assert stack.up.get("/readyz")[0] == 503
    assert stack.up.stop() == 0

    stack.up = stack.start("up")
    wait_for_results(stack, sent)
    assert stack.up.metric("patsift_retries_total", cause="interrupted") == 0
    assert stack.up.metric("patsift_filings_total", outcome="duplicate") == 0
