"""Turns plain JSON events into batch tasks, and acknowledges each only when its batch is confirmed."""

import time
from contextlib import closing, suppress
from typing import Any

from schemas.errors import UnavailableError
from schemas.event import parse_event
from schemas.settings import Settings
from workers import metrics
from workers.logs import describe
from workers.queue import topology
from workers.queue.broker import connected
from workers.queue.messages import QueuedBatch, QueuedEvent, dead_letter, sent_at
from workers.queue.outcomes import dead_outcome
from workers.queue.publisher import Outgoing, Publisher
from workers.supervisor.heartbeat import Heartbeat

BATCH_BYTES = 4 * 2**20
# A batch that is not full leaves after LINGER if no other waits for a worker, and after MAX_AGE in any case.
# So an idle system answers at once, and a busy one gets the large batches that the models are fastest on.
LINGER_SECONDS = 0.05
MAX_AGE_SECONDS = 5.0


class Intake:
    """Lives as long as one connection. When that breaks, the broker takes back all that it held."""

    def __init__(self, channel: Any, publisher: Publisher, batch_size: int) -> None:
        self._channel, self._publisher, self._batch_size = channel, publisher, batch_size
        self._arrived: list[Any] = []
        self._events: list[QueuedEvent] = []
        self._dead_letters: list[Outgoing] = []
        self._bytes = self._last_tag = 0
        self._opened = self._due = 0.0

    def run(self, heartbeat: Heartbeat) -> None:
        topology.declare(self._channel)
        self._channel.basic_qos(0, 2 * self._batch_size, False)
        self._channel.basic_consume(topology.INTAKE.name, callback=self._arrived.append)
        while not heartbeat.draining:
            heartbeat.beat()
            self._channel.connection.heartbeat_tick()
            if not self._arrived:
                with suppress(TimeoutError):
                    self._channel.connection.drain_events(timeout=LINGER_SECONDS if self._held else 0.5)
            while self._arrived:
                self._take(self._arrived.pop(0))
            if self._held and self._is_due():
                self._flush()
        self._flush()

    @property
    def _held(self) -> int:
        return len(self._events) + len(self._dead_letters)

    def _take(self, message: Any) -> None:
        body = bytes(message.body or b"")
        if not self._held:
            self._opened = time.monotonic()
            self._due = self._opened + LINGER_SECONDS
        try:
            parse_event(body)
            self._events.append(QueuedEvent(body=body, sent=sent_at(message.properties)))
        except Exception as error:  # Whatever an event does to the parser, it must not stop the queue.
            self._dead_letters.append(dead_letter(body, "invalid", describe(error)))
        self._bytes += len(body)
        self._last_tag = message.delivery_tag
        if self._held >= self._batch_size or self._bytes >= BATCH_BYTES:
            self._flush()

    def _is_due(self) -> bool:
        now = time.monotonic()
        if now < self._due:
            return False
        self._due = now + LINGER_SECONDS
        return now - self._opened >= MAX_AGE_SECONDS or not topology.depth(self._channel, topology.WORK)

    def _flush(self) -> None:
        if not self._held:
            return
        tasks = [QueuedBatch(events=self._events).task()] if self._events else []
        outcomes = [outcome for letter in self._dead_letters for outcome in dead_outcome(letter)]
        self._publisher.send(tasks + self._dead_letters + outcomes)
        self._channel.basic_ack(self._last_tag, multiple=True)
        metrics.RECEIVED.inc(self._held)
        for letter in self._dead_letters:
            metrics.record_dead_letter(letter)
        self._events, self._dead_letters, self._bytes = [], [], 0


def run(settings: Settings, heartbeat: Heartbeat) -> None:
    while not heartbeat.draining:
        try:
            with connected(settings, heartbeat=60) as channel, closing(Publisher(settings)) as publisher:
                Intake(channel, publisher, settings.batch_size).run(heartbeat)
        except UnavailableError as error:
            heartbeat.beat(str(error))
            heartbeat.pause(2)
