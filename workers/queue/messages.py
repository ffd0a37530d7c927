"""What travels on the queues: events, batches of them, refresh requests and dead letters."""

import json
import time
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Literal, Self

from kombu import Queue
from pydantic import BaseModel, Field, ValidationError

from schemas.errors import FormatError, InvalidInputError
from schemas.event import MAX_ID_LENGTH, parse_json_object
from tasks.celery_tasks import ProcessBatch, RefreshResults
from workers.queue.publisher import Outgoing
from workers.queue.topology import DEAD, INTAKE, REFRESH, WORK

Reason = Literal["invalid", "failed", "crashed"]

_SENT = "patsift-sent-ms"
_MAX_DETAIL = 500
_MAX_WAIT_SECONDS = 30 * 86_400


# Base64 keeps the original bytes for a dead letter, and its size does not depend on what they hold.
class QueuedEvent(BaseModel, ser_json_bytes="base64", val_json_bytes="base64"):
    """One event as it arrived, and when it was sent."""

    body: bytes
    sent: float


class QueuedBatch(BaseModel, hide_input_in_errors=True, validate_by_name=True):
    """`attempts` counts the failures in a row. The aliases are the fields' names in a format 1 message."""

    format: Literal[1] = 1
    events: list[QueuedEvent] = Field(validation_alias="parcels", serialization_alias="parcels")
    attempts: int = Field(default=0, validation_alias="strikes", serialization_alias="strikes")

    @classmethod
    def read(cls, text: str) -> Self:
        with suppress(ValidationError):
            if "format" in (batch := cls.model_validate_json(text)).model_fields_set:
                return batch
        raise FormatError("a queued batch has a format that this version cannot read: upgrade every worker")

    @classmethod
    def from_task(cls, body: bytes) -> Self:
        with suppress(ValueError, LookupError, TypeError):
            return cls.read(json.loads(body)[0][0])
        raise FormatError("a message on the work queue is not a batch")

    def task(self) -> Outgoing:
        """The message that `workers.batches.BatchTask` receives, and unpacks for `ProcessBatch.run`."""
        return _task_message(WORK, ProcessBatch.name, self.model_dump_json(by_alias=True))


def refresh_message() -> Outgoing:
    return _task_message(REFRESH, RefreshResults.name)._replace(needs_queue=False)


def _task_message(queue: Queue, task: str, *arguments: str) -> Outgoing:
    """A message in Celery's protocol 2. Celery logs the two reprs in place of the arguments."""
    headers: dict[str, object] = {
        "lang": "py",
        "task": task,
        "id": str(uuid.uuid4()),
        "argsrepr": "(withheld)",
        "kwargsrepr": "{}",
    }
    return Outgoing.to(queue, json.dumps([arguments, {}, {}]).encode(), headers)


def event_message(body: bytes) -> Outgoing:
    return Outgoing.to(INTAKE, body, {_SENT: int(time.time() * 1000)})


def sent_at(properties: dict[str, Any]) -> float:
    """When a message was published, if it says so believably, else now."""
    now = time.time()
    for stamp in (properties.get("application_headers", {}).get(_SENT), properties.get("timestamp")):
        if isinstance(stamp, int | float):
            for seconds in (stamp, stamp / 1000):
                if 0 <= now - seconds <= _MAX_WAIT_SECONDS:
                    return seconds
    return now


def dead_letter(body: bytes, reason: Reason, detail: str) -> Outgoing:
    headers: dict[str, object] = {
        "reason": reason,
        "detail": detail[:_MAX_DETAIL],
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "filing": filing_id(body) or "",
    }
    return Outgoing.to(DEAD, body, headers)


def filing_id(body: bytes) -> str | None:
    """The id of an event that may be invalid in other ways."""
    with suppress(InvalidInputError):
        found = parse_json_object(body).get("id")
        if isinstance(found, str | int) and len(text := str(found)) <= MAX_ID_LENGTH and text.isprintable():
            return text
    return None
