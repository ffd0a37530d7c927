"""Publishing, intake and dead letters, on real RabbitMQ."""

import json
import threading
from contextlib import closing
from datetime import datetime

import pytest
from amqp import AccessRefused, Message
from typer.testing import CliRunner

from benchmarks.stack import wait_until
from patsift.cli import build_app
from schemas.errors import UnavailableError
from schemas.settings import Settings
from tests.support.queue import plain_channel, subscribed
from workers import intake
from workers.queue import dead_letters, topology
from workers.queue.broker import connected
from workers.queue.messages import QueuedBatch, event_message, refresh_message
from workers.queue.publisher import Publisher
from workers.supervisor.heartbeat import Heartbeat

pytestmark = pytest.mark.servers


def event(id, title="A valve"):
    return json.dumps({"id": id, "title": title}).encode()


def send(settings, *bodies):
    with closing(Publisher(settings)) as publisher:
        publisher.send([event_message(body) for body in bodies])


def depths(settings):
    with connected(settings) as channel:
        return topology.depths(channel)


def take_batches(settings):
    batches = []
    with connected(settings) as channel:
        while message := channel.basic_get(topology.WORK.name, no_ack=True):
            batches.append([queued.body for queued in QueuedBatch.from_task(message.body).events])
    return batches


def patsift(*arguments):
    return CliRunner().invoke(build_app(), [str(argument) for argument in arguments])


@pytest.fixture
def run_intake(queue_settings, tmp_path):
    """Run intake until its queue is empty, then drain it."""

    def run(batch_size=64, until=lambda waiting: not waiting["intake"]):
        heartbeat = Heartbeat(tmp_path / "intake")
        heartbeat.clear()
        settings = queue_settings.model_copy(update={"batch_size": batch_size})
        thread = threading.Thread(target=intake.run, args=[settings, heartbeat])
        thread.start()
        try:
            wait_until(lambda: until(depths(settings)), "intake", 60)
        finally:
            heartbeat.ask_to_drain()
            thread.join()

    return run


def test_publish_works_before_any_worker_has_started_and_names_bad_records(queue_settings, tmp_path):
    (file := tmp_path / "new.jsonl").write_bytes(b"\n".join([event("A1"), b'{"id": "A2"}', event("A3")]))
    done = patsift("publish", file)
    assert (done.exit_code, done.stdout) == (1, "Published 2.\n")
    assert "no text" in done.stderr
    wait_until(lambda: depths(queue_settings)["intake"] == 2, "two events", 30)


def test_a_message_with_no_queue_to_go_to_is_not_taken_for_sent(queue_settings):
    with connected(queue_settings) as channel:
        topology.PUBLIC(channel).declare()
    send(queue_settings, event("A1"))
    wait_until(lambda: depths(queue_settings)["intake"] == 1, "the event", 30)


def test_a_backlog_is_cut_into_full_batches_in_order(queue_settings, run_intake):
    bodies = [event(f"A{number}") for number in range(45)]
    send(queue_settings, *bodies)
    run_intake(batch_size=10, until=lambda waiting: waiting["work"] == 5)
    batches = take_batches(queue_settings)
    assert [body for batch in batches for body in batch] == bodies
    assert [len(batch) for batch in batches] == [10, 10, 10, 10, 5]


def test_large_events_make_small_batches(queue_settings, run_intake):
    large = json.dumps({"id": "A1", "title": "A valve", "drawing": "x" * (intake.BATCH_BYTES // 2)}).encode()
    send(queue_settings, *[large] * 6)
    run_intake(until=lambda waiting: waiting["work"] >= 3 and not waiting["intake"])
    assert max(map(len, take_batches(queue_settings))) <= 2


def test_invalid_events_are_kept_byte_for_byte_and_spare_their_neighbours(
    queue_settings, broker_url, run_intake
):
    bad = [b"", b"\xff\xfe{", b'{"id": "B1"}', b"[" * 100_000, b" " * 5 * 2**20, b'[["x"], {}, {}]']
    good = [event(f"A{number}") for number in range(len(bad))]
    send(queue_settings, *(body for pair in zip(good, bad, strict=True) for body in pair))
    with subscribed(broker_url) as outcomes:
        run_intake(until=lambda waiting: waiting["dead"] == len(bad))
        (told,) = outcomes()
    assert (told["id"], told["outcome"], told["reason"][:9]) == ("B1", "dead", "invalid: ")
    assert [body for batch in take_batches(queue_settings) for body in batch] == good
    letters = list(dead_letters.read_letters(queue_settings))
    assert [letter.body for letter in letters] == bad
    assert all(letter.reason == "invalid" and letter.detail for letter in letters)
    assert letters[2].id == "B1"


def test_odd_message_properties_do_not_cost_a_good_filing(
    queue_settings, broker_url, run_intake, monkeypatch
):
    send(queue_settings, event("A0"))
    oddities = [
        {"message_id": b"\xff\xfe"},
        {"application_headers": {"sent": datetime(2026, 3, 1)}},
        {"content_type": "application/x-python-serialize", "content_encoding": "utf-16"},
        {"application_headers": {"compression": "application/x-gzip", "task": "patsift.process_batch"}},
    ]
    monkeypatch.setattr("calendar.timegm", lambda _: 1_772_323_200_000)  # As a sender of milliseconds would.
    with plain_channel(broker_url) as channel:
        for number, properties in enumerate(oddities, 1):
            channel.basic_publish(Message(event(f"A{number}"), **properties), "patsift", "filings")
    run_intake(until=lambda waiting: waiting["work"] and not waiting["intake"])
    assert [body for batch in take_batches(queue_settings) for body in batch] == [
        event(f"A{n}") for n in range(5)
    ]


def test_dead_letters_survive_being_looked_at_and_can_be_saved_replayed_and_discarded(
    queue_settings, run_intake, tmp_path
):
    bodies = [b'{"id": "B1", "title": 7}', b'{"id": "B2", "abstract": "secret", "revision": -1}', b"\xff"]
    send(queue_settings, *bodies)
    run_intake(until=lambda waiting: waiting["dead"] == 3)

    def listed():
        return [json.loads(line) for line in patsift("dead", "list", "--json").stdout.splitlines()]

    for _ in range(25):  # RabbitMQ's default would drop them at the 21st look.
        wait_until(lambda: len(list(dead_letters.read_letters(queue_settings))) == 3, "all three", 10)
    assert "secret" not in patsift("dead", "list", "--save", tmp_path / "saved").stdout
    assert {file.read_bytes() for file in (tmp_path / "saved").iterdir()} == set(bodies)

    assert patsift("dead", "replay", "B2").stdout == "Replayed 1.\n"
    with connected(queue_settings) as channel:
        assert channel.basic_get(topology.INTAKE.name, no_ack=True).body == bodies[1]
    nameless = next(letter["reference"] for letter in listed() if letter["id"] is None)
    assert patsift("dead", "discard", nameless).stdout == "Discarded 1.\n"
    assert [letter["id"] for letter in listed()] == ["B1"]
    assert "no dead letter for B9" in str(patsift("dead", "replay", "B9").exception)


def test_an_id_with_different_dead_letters_is_discarded_only_on_request(queue_settings, run_intake):
    send(queue_settings, b'{"id": "B1", "title": 7}', b'{"id": "B1", "title": 8}')
    run_intake(until=lambda waiting: waiting["dead"] == 2)
    assert "B1 has 2 different dead letters" in str(patsift("dead", "discard", "B1").exception)
    wait_until(lambda: len(list(dead_letters.read_letters(queue_settings))) == 2, "both letters", 10)
    done = patsift("dead", "discard", "B1", "--all")
    assert (done.stdout, done.stderr.count(" B1 invalid")) == ("Discarded 2.\n", 2)


def test_an_event_that_its_publisher_set_to_expire_is_kept(queue_settings, broker_url):
    with connected(queue_settings) as channel:
        topology.declare(channel)
    with plain_channel(broker_url) as channel:
        channel.basic_publish(Message(event("A1"), expiration="1"), "patsift", "filings")
    (letter,) = wait_until(lambda: list(dead_letters.read_letters(queue_settings)), "the letter", 30)
    assert (letter.id, letter.reason, letter.detail) == ("A1", "broker", "expired in patsift.intake")
    assert letter.body == event("A1")


def test_the_documented_publisher_account_can_publish_and_do_nothing_else(
    queue_settings, broker_url, servers
):
    with connected(queue_settings) as channel:
        topology.declare(channel)
    servers.run("rabbitmqctl", "add_user", "registry", "hunter2")
    servers.run("rabbitmqctl", "set_permissions", "registry", "^$", "^patsift$", "^$")
    url = broker_url.replace("guest:guest", "registry:hunter2")
    send(Settings(broker_url=url), event("A1"))
    wait_until(lambda: depths(queue_settings)["intake"] == 1, "the event", 30)
    for forbidden in (
        lambda channel: channel.basic_publish(Message(b"{}"), "patsift.internal", "work"),
        lambda channel: channel.basic_publish(Message(b"{}"), "", "patsift.work"),
        lambda channel: channel.basic_get("patsift.intake"),
        lambda channel: channel.basic_get("patsift.dead"),
        lambda channel: channel.queue_declare("copies"),
        lambda channel: channel.basic_publish(Message(b"{}"), "patsift.outcomes", "indexed"),
        lambda channel: channel.queue_purge("patsift.intake"),
    ):
        with plain_channel(url) as channel, pytest.raises(AccessRefused):
            forbidden(channel)
    with plain_channel(url) as channel, pytest.raises(Exception, match="NO_ROUTE"):
        channel.basic_publish(Message(b"{}"), "patsift", "work", mandatory=True)


def test_refresh_requests_do_not_pile_up_and_are_taken_again_once_read(queue_settings):
    with closing(Publisher(queue_settings)) as publisher, connected(queue_settings) as channel:

        def ask():
            publisher.send([refresh_message()])
            return topology.depth(channel, topology.REFRESH)

        assert max(ask() for _ in range(20)) <= 3
        while channel.basic_get(topology.REFRESH.name, no_ack=True):
            pass
        wait_until(ask, "the queue to take a request", 10)


def test_a_queue_with_no_leader_does_not_read_as_empty(queue_settings, servers):
    send(queue_settings, event("A1"))
    member = "quorum_queues, {'%2F_patsift.intake', node()}"
    servers.run("rabbitmqctl", "eval", f"ra:stop_server({member}).")
    try:
        with pytest.raises(UnavailableError, match=r"patsift\.intake has no leader"):
            depths(queue_settings)
    finally:
        servers.run("rabbitmqctl", "eval", f"ra:restart_server({member}).")


def test_a_wrong_password_is_named_and_not_printed(broker_url):
    with pytest.raises(UnavailableError, match="check the user, password") as refusal:
        send(Settings(broker_url=broker_url.replace(":guest", ":hunter2")), event("A1"))
    assert "hunter2" not in str(refusal.value)
