"""The Celery task. The worker's app knows what to do with a batch: see workers/batches.py."""

from typing import Any

from celery import shared_task

PROCESS_BATCH = "patsift.process_batch"


def _process_batch(task: Any, batch: str) -> None:
    task.app.handle_batch(batch, redelivered=bool(task.request.delivery_info["redelivered"]))


process_batch = shared_task(name=PROCESS_BATCH, bind=True)(_process_batch)
