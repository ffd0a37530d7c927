"""Time-outs and outcomes, on real RabbitMQ. The worker's task runs in this process, with no models."""

import time
from contextlib import closing, nullcontext
from types import SimpleNamespace

import pytest

from benchmarks.faults import memory_alarm
from schemas.errors import UnavailableError
from schemas.settings import Settings
from search import open_index
from tests.support.queue import subscribed
from workers import batches, outbox
from workers.outbox import Outbox
from workers.queue import topology
from workers.queue.broker import connected
from workers.queue.messages import QueuedBatch, QueuedEvent
from workers.queue.outcomes import OutcomeMessage
from workers.queue.publisher import Publisher
from workers.supervisor.heartbeat import Heartbeat

pytestmark = pytest.mark.servers


@pytest.fixture
def publisher(queue_settings):
    with connected(queue_settings) as channel:
        topology.declare(channel)
    with closing(Publisher(queue_settings)) as opened:
        yield opened


@pytest.fixture
def index(home):
    with closing(open_index(Settings())) as opened:
        yield opened


def indexed(*ids):
    return [OutcomeMessage(id=id, revision=0, type="filed", outcome="indexed", reason=None) for id in ids]


@pytest.mark.parametrize(("size", "parts"), [(5, [2, 3]), (1, [1])])
def test_a_batch_that_times_out_is_halved_and_no_event_is_blamed(
    size, parts, publisher, queue_settings, tmp_path, monkeypatch
):
    class TimingOut(batches.BatchTask):
        request = SimpleNamespace(delivery_info={"redelivered": False})

        def run(self, events):
            time.sleep(0.02)
            raise UnavailableError("Elasticsearch did not answer in time")

    monkeypatch.setattr(batches, "TIMED_OUT_SECONDS", 0.01)
    host = SimpleNamespace(heartbeat=Heartbeat(tmp_path / "worker"), load=list, watching=nullcontext)
    events = [QueuedEvent(body=b'{"id": "A%d", "title": "A valve"}' % n, sent=0) for n in range(size)]
    TimingOut(host, publisher, Outbox(publisher))(QueuedBatch(events=events, attempts=3).model_dump_json())

    with connected(queue_settings) as channel:
        queued = [
            QueuedBatch.from_task(channel.basic_get(topology.WORK.name, no_ack=True).body) for _ in parts
        ]
    assert [(len(batch.events), batch.attempts) for batch in queued] == [(part, 0) for part in parts]
    assert [event for batch in queued for event in batch.events] == events


def test_a_missing_or_full_subscriber_holds_nothing_up(publisher, index, broker_url):
    Outbox(publisher).send(index, indexed("A1"))
    with subscribed(broker_url, **{"x-max-length": 1, "x-overflow": "reject-publish"}) as outcomes:
        Outbox(publisher).send(index, indexed("A2", "A3"))
        assert [outcome["id"] for outcome in outcomes()] == ["A2"]
    assert not index.read_records(outbox.NAMESPACE)


def test_outcomes_that_a_broker_under_alarm_does_not_take_are_sent_later_by_any_worker(
    publisher, index, broker_url, servers, monkeypatch
):
    with subscribed(broker_url) as outcomes:
        with memory_alarm(servers), monkeypatch.context() as patch:
            patch.setattr("workers.queue.publisher.TIMEOUT_SECONDS", 0.5)
            blocked = Outbox(publisher)
            blocked.send(index, indexed("A1"))
            blocked.send(index, indexed("A2"))
        assert len(index.read_records(outbox.NAMESPACE)) == 2
        Outbox(publisher).send_saved(index)
        assert {outcome["id"] for outcome in outcomes()} == {"A1", "A2"}
    assert not index.read_records(outbox.NAMESPACE)
