import json
import logging
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas.errors import FormatError, InvalidInputError, UnavailableError
from schemas.event import MAX_EVENT_BYTES, parse_event
from schemas.settings import Settings
from tests.support.queue import RELEASED_BATCH
from workers.intake import BATCH_BYTES
from workers.logs import LibraryRecords, describe
from workers.queue.broker import broker_url
from workers.queue.messages import QueuedBatch, QueuedEvent, dead_letter, filing_id, sent_at
from workers.queue.outcomes import dead_outcome


@given(st.lists(st.binary(max_size=200), max_size=5))
def test_a_batch_keeps_each_events_bytes(bodies):
    task = QueuedBatch(events=[QueuedEvent(body=body, sent=1.5) for body in bodies]).task()
    assert [queued.body for queued in QueuedBatch.from_task(task.body).events] == bodies


def test_a_batch_queued_by_version_0_1_opens_whole_and_is_written_back_the_same():
    released = json.loads(RELEASED_BATCH.read_text())
    batch = QueuedBatch.from_task(released["body"].encode())
    events = [parse_event(queued.body) for queued in batch.events]
    assert [(event.id, event.revision) for event in events] == [("RELEASED-1", 2), ("RELEASED-2", 0)]
    assert (batch.attempts, batch.events[0].sent) == (1, 1772323200.5)
    # So workers of both versions can share a queue during an upgrade.
    assert (batch.task().body.decode(), batch.task().headers["task"]) == (
        released["body"],
        released["headers"]["task"],
    )


@pytest.mark.parametrize(("sent", "reported"), [(3, 3), ("secret claim", None), (True, None), (-1, None)])
def test_a_dead_letters_outcome_repeats_only_a_plain_revision(sent, reported):
    body = json.dumps({"id": "B1", "revision": sent, "abstract": "secret claim"}).encode()
    (message,) = dead_outcome(dead_letter(body, "invalid", "no title"))
    assert (message.routing_key, json.loads(message.body)["revision"]) == ("dead", reported)
    assert b"secret" not in message.body


def test_the_largest_batch_fits_the_brokers_limit_whatever_it_holds():
    events = [QueuedEvent(body=b"\x01" * size, sent=0) for size in (BATCH_BYTES - 1, MAX_EVENT_BYTES)]
    assert len(QueuedBatch(events=events).task().body) < 16 * 2**20


@pytest.mark.parametrize("text", ['{"format": 2, "parcels": []}', '{"parcels": []}', "{"])
def test_a_batch_of_unknown_format_is_refused(text):
    with pytest.raises(FormatError):
        QueuedBatch.read(text)


@given(st.binary(max_size=100) | st.text(max_size=300).map(lambda id: json.dumps({"id": id}).encode()))
def test_any_body_can_become_a_dead_letter_with_small_headers(body):
    letter = dead_letter(body, "invalid", "因" * 100_000)
    assert letter.body == body
    assert sum(len(str(value).encode()) for value in letter.headers.values()) < 4096
    assert (filing_id(body) or "").isprintable()
    assert len(dead_outcome(letter)) == bool(filing_id(body))


def test_the_time_of_sending_is_believed_only_if_it_is_plausible():
    now = time.time()
    assert sent_at({"timestamp": int(now) - 60}) == int(now) - 60
    assert sent_at({"timestamp": int(now * 1000) - 60_000}) == pytest.approx(now - 60, abs=1)
    for stamp in (0, 2**63, int(now) + 3600, "yesterday"):
        assert sent_at({"timestamp": stamp}) == pytest.approx(now, abs=30)


@pytest.mark.parametrize(
    "url",
    ["redis://u:hunter2@h", "filesystem://", "amqp://u:hunter2/x@h", "amqp://u:12#hunter2@h", "hunter2"],
)
def test_an_unusable_broker_url_is_refused_without_being_printed(url):
    with pytest.raises(InvalidInputError, match="PATSIFT_BROKER_URL") as refusal:
        broker_url(Settings(broker_url=url))
    assert "hunter2" not in str(refusal.value)


def test_a_ca_with_a_plain_url_is_refused_rather_than_ignored():
    with pytest.raises(InvalidInputError, match="amqps"):
        broker_url(Settings(broker_url="amqp://localhost", broker_ca="ca.pem"))


def test_only_patsifts_own_errors_are_quoted():
    assert describe(UnavailableError("start it")) == "start it"
    with pytest.raises(ValueError) as failure:
        int("secret claim")
    assert describe(failure.value).startswith("ValueError < workers/test_messages.py:")
    assert "secret" not in describe(failure.value)


def test_a_librarys_log_record_loses_its_arguments(capsys):
    logger = logging.Logger("library")
    logger.addHandler(LibraryRecords())
    logger.error("Cannot decode body: %r", "secret claim", exc_info=ValueError("secret claim"))
    logger.error("Cannot decode body: secret claim")
    written = "".join(capsys.readouterr())
    assert "Cannot decode body" in written
    assert "secret" not in written
