"""Reads the dead queue, and sends its letters back or discards them."""

import hashlib
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from schemas.errors import FormatError, InvalidInputError
from schemas.settings import Settings
from workers.queue import topology
from workers.queue.broker import connected
from workers.queue.messages import QueuedBatch, event_message, filing_id
from workers.queue.publisher import Publisher


@dataclass(frozen=True)
class DeadLetter:
    id: str | None
    reason: str
    detail: str
    time: str
    body: bytes = field(repr=False)
    is_batch: bool = False

    @property
    def reference(self) -> str:
        """Names a letter whose event has no readable id."""
        return hashlib.sha256(self.body).hexdigest()[:12]

    def __str__(self) -> str:
        return f"{self.reference} {self.time or '-'} {self.id or '-'} {self.reason}: {self.detail}"

    def is_among(self, names: Collection[str]) -> bool:
        return self.id in names or self.reference in names


def read_letters(settings: Settings) -> Iterator[DeadLetter]:
    """Every letter stays in the queue."""
    with connected(settings) as channel:
        for _, letter in _take_each(channel):
            yield letter


def replay(settings: Settings, names: Collection[str] = ()) -> Iterator[DeadLetter]:
    """Send the named letters, or all, to intake again. Each leaves the dead queue only once confirmed."""
    with connected(settings) as channel, closing(Publisher(settings)) as publisher:
        for tag, letter in _take_each(channel):
            if (not names or letter.is_among(names)) and (bodies := _events_of(letter)):
                publisher.send([event_message(body) for body in bodies])
                channel.basic_ack(tag)
                yield letter


def discard(settings: Settings, names: Collection[str], *, every: bool = False) -> list[DeadLetter]:
    """Delete the named letters. An id that has different ones is refused, unless `every` is set."""
    with connected(settings) as channel:
        named = {tag: letter for tag, letter in _take_each(channel) if letter.is_among(names)}
        for name in () if every else names:
            different = {letter.reference: letter for letter in named.values() if letter.id == name}
            if len(different) > 1:
                raise InvalidInputError(
                    f"nothing was discarded: {name} has {len(different)} different dead letters. Name one "
                    "by its reference, or add --all:" + "".join(f"\n  {one}" for one in different.values())
                )
        for tag in named:
            channel.basic_ack(tag)
    return list(named.values())


def _events_of(letter: DeadLetter) -> list[bytes]:
    """Nothing is ever replayed onto the work queue, where a body could name a task."""
    try:
        return (
            [queued.body for queued in QueuedBatch.from_task(letter.body).events]
            if letter.is_batch
            else [letter.body]
        )
    except FormatError:
        return []


def _take_each(channel: Any) -> Iterator[tuple[int, DeadLetter]]:
    """Only those there now, so that a replayed event that dies again is not replayed for ever."""
    topology.declare(channel)
    for _ in range(topology.depth(channel, topology.DEAD)):
        if (message := channel.basic_get(topology.DEAD.name)) is None:
            return
        yield message.delivery_tag, _read(bytes(message.body or b""), message.headers or {})


def _read(body: bytes, headers: dict[str, Any]) -> DeadLetter:
    if queue := headers.get("x-last-death-queue"):
        cause = str(headers.get("x-last-death-reason"))
        detail = "a batch in a format unknown to the worker" if cause == "rejected" else f"{cause} in {queue}"
        return DeadLetter(filing_id(body), "broker", detail, "", body, is_batch=queue == topology.WORK.name)
    reason, detail, time = (str(headers.get(name, "")) for name in ("reason", "detail", "time"))
    return DeadLetter(filing_id(body), reason or "broker", detail, time, body)
