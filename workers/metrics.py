"""Every metric. No label holds an id or any text.

Each process counts into files in PROMETHEUS_MULTIPROC_DIR, which its supervisor sets and serves.
"""

from collections.abc import Iterable
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from workers.logs import log
from workers.queue.messages import Reason
from workers.queue.publisher import Outgoing

_registry = CollectorRegistry()


def _counter(name: str, meaning: str, label: str, values: Iterable[str]) -> Counter:
    counter = Counter(name, meaning, [label], registry=_registry)
    for value in values:
        counter.labels(value)  # Otherwise the series is absent until its first use.
    return counter


RECEIVED = Counter("patsift_events_received", "Events taken from the intake queue.", registry=_registry)
FILINGS = _counter(
    "patsift_filings",
    "Events by what became of them.",
    "outcome",
    ("indexed", "duplicate", "superseded", "withdrawn", "dead"),
)
DEAD_LETTERS = _counter("patsift_dead_letters", "Events put in the dead queue.", "reason", get_args(Reason))
RETRIES = _counter(
    "patsift_retries",
    "Attempts at a batch that must be repeated.",
    "cause",
    ("unavailable", "mismatch", "interrupted"),
)
UPKEEP = _counter("patsift_upkeep", "Documents handled in the background.", "task", ("clusters", "refresh"))
UPKEEP_TIME = Gauge(
    "patsift_upkeep_last_success_timestamp_seconds",
    "When a background task last finished a step.",
    ["task"],
    registry=_registry,
    multiprocess_mode="max",
)
STAGE_SECONDS = Histogram(
    "patsift_stage_seconds",
    "Time that one batch spends in a stage.",
    ["stage"],
    registry=_registry,
    buckets=(0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120),
)
BATCH_SIZE = Histogram(
    "patsift_batch_size",
    "Events in a processed batch.",
    registry=_registry,
    buckets=(1, 2, 4, 8, 16, 32, 64, 128, 256, 1000),
)
PUBLISH_TO_INDEX = Histogram(
    "patsift_publish_to_index_seconds",
    "Time from publishing an event until its result is searchable.",
    registry=_registry,
    buckets=(0.25, 0.5, 1, 2, 5, 10, 30, 60, 300, 900, 3600),
)

# What the supervisor observes itself: each name with its meaning and its one label.
_OBSERVED = {
    "patsift_queue_depth": ("Messages that wait. On the work queue each is a batch.", "queue"),
    "patsift_upkeep_backlog": ("Filings that wait for a background task.", "task"),
    "patsift_server_up": ("Whether a server could be used at its last probe.", "server"),
    "patsift_process_ready": ("Whether every process of this kind can work.", "process"),
    "patsift_process_memory_bytes": ("Resident memory, children included.", "process"),
    "patsift_process_restarts_total": ("Processes that died and were started again.", "process"),
}


def observed(name: str, values: Iterable[tuple[str, float]]) -> Metric:
    meaning, label = _OBSERVED[name]
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(name, meaning, labels=[label])
    for label_value, value in values:
        family.add_metric([label_value], value)
    return family


def metric_names() -> set[str]:
    """The families as scraped. A histogram's series add _bucket, _sum and _count."""
    counted = {family.name + "_total" * (family.type == "counter") for family in _registry.collect()}
    return counted | set(_OBSERVED)


def observe_stage(stage: str, seconds: float) -> None:
    STAGE_SECONDS.labels(stage).observe(seconds)


def record_dead_letter(letter: Outgoing) -> None:
    FILINGS.labels("dead").inc()
    DEAD_LETTERS.labels(letter.headers["reason"]).inc()
    filing, reason, detail = (letter.headers[name] for name in ("filing", "reason", "detail"))
    log.error("dead letter", id=filing or None, reason=reason, detail=detail)
