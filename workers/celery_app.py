"""The Celery worker: a light parent that talks to RabbitMQ, and one spawned child that holds the models."""

import os
from collections.abc import Callable
from typing import Any, ClassVar

from celery import Celery, signals
from celery.loaders.app import AppLoader
from celery.worker.consumer import Consumer

import tasks.celery_tasks  # noqa: F401 - Celery's own `imports` would look in the working folder first.
from schemas.settings import Settings
from workers.logs import describe, start_logging
from workers.queue.broker import broker_url, tls_options
from workers.queue.publisher import Publisher
from workers.queue.topology import WORK
from workers.supervisor.heartbeat import Heartbeat

# Below RabbitMQ's consumer time-out of 30 minutes, which would close the channel.
TIME_LIMIT_SECONDS = 600


class _Consumer(Consumer):  # type: ignore[misc]
    class Blueprint(Consumer.Blueprint):  # type: ignore[misc]
        # No remote control, events or delayed delivery: each would declare queues that patsift never uses.
        default_steps: ClassVar[list[str]] = [
            "celery.worker.consumer.connection:Connection",
            "celery.worker.consumer.tasks:Tasks",
            "celery.worker.consumer.consumer:Evloop",
        ]


class App(Celery):  # type: ignore[misc]
    """The child unpickles this class, and so imports this module with its task and signal handlers."""

    handle_batch: ClassVar[Callable[..., None]]


def make_app(settings: Settings) -> App:
    app = App("patsift", loader=AppLoader, fixups=[])
    app.conf.update(
        broker_url=broker_url(settings),
        broker_use_ssl=tls_options(settings),
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_channel_error_retry=True,
        task_queues=[WORK],
        task_default_queue=WORK.name,
        task_create_missing_queues=False,
        task_ignore_result=True,
        task_acks_late=True,
        task_acks_on_failure=False,
        task_acks_on_timeout=False,
        task_reject_on_worker_lost=True,
        task_time_limit=TIME_LIMIT_SECONDS,
        worker_consumer=f"{__name__}:_Consumer",
        worker_concurrency=1,
        worker_prefetch_multiplier=1,
        worker_pool="prefork",
        worker_pool_start_method="spawn",  # CUDA does not survive a fork.
        worker_proc_alive_timeout=300,
        worker_lost_wait=1,
        worker_enable_remote_control=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
    )
    return app


def run(settings: Settings, heartbeat: Heartbeat) -> None:
    worker = make_app(settings).Worker(quiet=True, without_mingle=True, without_gossip=True)
    if not heartbeat.draining:
        worker.start()


def _start_logging(**_: Any) -> None:
    start_logging("worker")


def _start_child(**_: Any) -> None:
    settings, heartbeat = Settings(), Heartbeat()
    try:
        # Imported here to keep torch out of the parent.
        from workers.batches import BatchHandler
        from workers.model_host import ModelHost

        App.handle_batch = BatchHandler(ModelHost(settings, heartbeat), Publisher(settings), heartbeat)
    except Exception as error:
        # Celery would carry on, and send every batch that this child then fails on to the dead queue.
        heartbeat.beat(f"cannot start: {describe(error)}")
        heartbeat.pause(10)
        os._exit(1)


signals.setup_logging.connect(_start_logging)
signals.worker_process_init.connect(_start_child)
