"""The Celery worker: a light parent that talks to RabbitMQ, and one spawned child that holds the models."""

from typing import Any, ClassVar

from celery import Celery, signals
from celery.loaders.app import AppLoader
from celery.worker.consumer import Consumer

from schemas.settings import Settings
from workers.batches import BatchTask
from workers.logs import start_logging
from workers.model_host import ModelHost
from workers.outbox import Outbox
from workers.queue.broker import broker_url, tls_options
from workers.queue.publisher import Publisher
from workers.queue.topology import REFRESH, WORK
from workers.refresh import RefreshTask
from workers.supervisor.heartbeat import Heartbeat

# Below RabbitMQ's consumer time-out of 30 minutes, which would close the channel.
TIME_LIMIT_SECONDS = 600


class _Consumer(Consumer):  # type: ignore[misc]
    class Blueprint(Consumer.Blueprint):  # type: ignore[misc]
        # No remote control, events or delayed delivery: each would declare queues that patsift never uses.
        default_steps: ClassVar[list[str]] = [
            "celery.worker.consumer.connection:Connection",
            "celery.worker.consumer.tasks:Tasks",
            "workers.drain:Drain",
            "celery.worker.consumer.consumer:Evloop",
        ]


class App(Celery):  # type: ignore[misc]
    """Both processes build one: the parent in `run`, and the child by unpickling the parent's."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        settings = Settings()
        self.conf.update(_configuration(settings))
        host, publisher = ModelHost(settings, Heartbeat()), Publisher(settings)
        outbox = Outbox(publisher)
        self.register_task(BatchTask(host, publisher, outbox))
        self.register_task(RefreshTask(host, publisher, outbox))
        signals.worker_process_init.connect(host.preload)


def _configuration(settings: Settings) -> dict[str, object]:
    return {
        "broker_url": broker_url(settings),
        "broker_use_ssl": tls_options(settings),
        "broker_connection_max_retries": None,
        "broker_connection_retry_on_startup": True,
        "broker_channel_error_retry": True,
        "task_queues": [WORK, REFRESH],
        "task_default_queue": WORK.name,
        "task_create_missing_queues": False,
        "task_ignore_result": True,
        "task_acks_late": True,
        "task_acks_on_failure": False,
        "task_acks_on_timeout": False,
        "task_reject_on_worker_lost": True,
        "task_time_limit": TIME_LIMIT_SECONDS,
        "worker_consumer": f"{__name__}:_Consumer",
        "worker_concurrency": 1,
        "worker_prefetch_multiplier": 1,  # One message of each queue.
        "worker_pool": "prefork",
        "worker_pool_start_method": "spawn",  # CUDA does not survive a fork.
        "worker_proc_alive_timeout": 300,
        "worker_lost_wait": 1,
        "worker_enable_remote_control": False,
        "worker_cancel_long_running_tasks_on_connection_loss": False,
    }


def run(_: Settings, heartbeat: Heartbeat) -> None:
    app = App(main="patsift", loader=AppLoader, fixups=[])
    worker = app.Worker(quiet=True, without_mingle=True, without_gossip=True)
    if not heartbeat.draining:
        worker.start()


def _start_logging(**_: Any) -> None:
    start_logging("worker")


signals.setup_logging.connect(_start_logging)
