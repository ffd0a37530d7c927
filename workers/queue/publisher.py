"""Confirmed publishing: when `send` returns, every message is on a queue's disk."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from amqp import Message
from amqp.exceptions import NotFound
from kombu import Exchange, Queue

from schemas.errors import UnavailableError
from schemas.settings import Settings
from workers.queue import topology
from workers.queue.broker import BROKER_ERRORS, TIMEOUT_SECONDS, disconnect, explain_errors, open_channel

_PERSISTENT = 2


class Outgoing(NamedTuple):
    exchange: Exchange
    routing_key: str
    body: bytes
    headers: dict[str, object]
    # If False, the message counts as sent even if no queue is bound, or a full one refuses it.
    needs_queue: bool = True

    @classmethod
    def to(cls, queue: Queue, body: bytes, headers: dict[str, object]) -> "Outgoing":
        return cls(queue.exchange, queue.routing_key, body, headers)


class Publisher:
    """Connects on first use and again after a failure. A failure means "unknown": some may have arrived."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._channel: Any = None
        self._published = 0
        self._unconfirmed: dict[int, Outgoing] = {}  # By delivery tag.
        self._refused = self._unrouted = False

    def send(self, messages: Sequence[Outgoing]) -> None:
        with explain_errors(self._settings):
            reused = self._channel is not None
            try:
                self._send(messages)
            except NotFound:
                # Declared only when missing, so that an account that may only write can publish too.
                with self._open() as channel:
                    topology.declare(channel)
                self._send(messages)
            except BROKER_ERRORS as error:
                if not reused or isinstance(error, TimeoutError):
                    raise
                self._send(messages)  # The connection died while it was idle.

    def close(self) -> None:
        if self._channel:
            disconnect(self._channel)
            self._channel = None

    @contextmanager
    def _open(self) -> Iterator[Any]:
        if self._channel is None:
            self._channel = open_channel(self._settings)
            self._published = 0
            self._channel.events["basic_ack"].add(self._take_answered)
            self._channel.events["basic_nack"].add(self._on_refusal)
            self._channel.events["basic_return"].add(self._on_return)
        try:
            if not self._published:
                self._channel.confirm_select()
            yield self._channel
        except BaseException:
            disconnect(self._channel, gracefully=False)
            self._channel = None
            raise

    def _send(self, messages: Sequence[Outgoing]) -> None:
        self._unconfirmed.clear()
        self._refused = self._unrouted = False
        with self._open() as channel:
            for outgoing in messages:
                self._published += 1
                self._unconfirmed[self._published] = outgoing
                message = Message(
                    outgoing.body,
                    application_headers=outgoing.headers,
                    content_type="application/json",
                    content_encoding="utf-8",
                    delivery_mode=_PERSISTENT,
                )
                channel.basic_publish(
                    message,
                    outgoing.exchange.name,
                    outgoing.routing_key,
                    mandatory=outgoing.needs_queue,
                    timeout=TIMEOUT_SECONDS,
                )
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while self._unconfirmed:
                channel.connection.drain_events(timeout=max(deadline - time.monotonic(), 0.01))
            if self._unrouted:  # The broker confirms these too.
                raise NotFound("no queue is bound")
        if self._refused:
            raise UnavailableError(
                "RabbitMQ refused a message: raise the queue's length limit, or add workers"
            )

    def _take_answered(self, tag: int, multiple: bool) -> list[Outgoing]:
        """An answer is for one tag or, with `multiple`, for all up to it."""
        tags = [waiting for waiting in self._unconfirmed if waiting <= tag] if multiple else [tag]
        return [self._unconfirmed.pop(answered) for answered in tags if answered in self._unconfirmed]

    def _on_refusal(self, tag: int, multiple: bool) -> None:
        self._refused |= any(refused.needs_queue for refused in self._take_answered(tag, multiple))

    def _on_return(self, *_: object) -> None:
        self._unrouted = True
