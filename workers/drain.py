"""Lets a worker finish every message that it holds before it stops."""

import signal
from typing import Any

from celery import bootsteps
from celery.worker import state

from workers.supervisor.heartbeat import Heartbeat

_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_CHECK_SECONDS = 0.25


class Drain(bootsteps.StartStopStep):  # type: ignore[misc]
    """A step of Celery's consumer, which runs while the broker is connected.

    A worker may hold both a batch and a refresh. Celery would finish one and return the other, and to the
    next worker a returned message looks like a crash.
    """

    requires = ("celery.worker.consumer.tasks:Tasks",)

    def __init__(self, consumer: Any, **options: Any) -> None:
        super().__init__(consumer, **options)
        self._heartbeat = Heartbeat()
        self._celery_handlers: dict[int, Any] = {}
        self._timer: Any = None

    def start(self, consumer: Any) -> None:
        for number in _SIGNALS:
            self._celery_handlers[number] = signal.signal(number, lambda *_: self._heartbeat.ask_to_drain())
        self._timer = consumer.timer.call_repeatedly(_CHECK_SECONDS, self._stop_when_empty, (consumer,))

    def stop(self, consumer: Any) -> None:
        """With no broker the timer does not run, so Celery handles the signals again."""
        while self._celery_handlers:
            signal.signal(*self._celery_handlers.popitem())
        if self._timer:
            self._timer.cancel()

    def _stop_when_empty(self, consumer: Any) -> None:
        if self._heartbeat.draining:
            consumer.task_consumer.cancel()
            if not state.reserved_requests:
                state.should_stop = 0  # The exit status.
