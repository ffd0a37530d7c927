"""Faults to inflict on a running stack, filings to send meanwhile, and the audit that follows."""

import json
import os
import random
import signal
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.request import Request

from benchmarks.servers import Servers
from benchmarks.stack import DIRECT, Stack, wait_until
from models.effects.clustering.cluster_map import ClusterMap
from search import open_index
from search.storage.backlog import cluster_backlog
from search.storage.revisions import current
from tasks.upkeep.effect_map import learned_among, read_map

# With this on PYTHONPATH, a filing that holds one of these words harms the worker.
POISON_PATH = os.pathsep.join(
    filter(None, [str(Path(__file__).with_name("poison")), os.getenv("PYTHONPATH")])
)
CRASHES, RAISES = "crashestheworker", "raisesanerror"

_PARTS = ("阀门", "电池包", "收割机", "滤芯", "轴承座", "散热器", "输送带", "焊接夹具", "水泵", "天线")
_BENEFITS = (
    "提高了密封性",
    "降低了生产成本",
    "延长了使用寿命",
    "提高了工作效率",
    "减少了噪音",
    "提高了安全性",
)


def invented_filing(id: str, **fields: Any) -> dict[str, Any]:
    """A short fictional filing with one effect. The same id gives the same text."""
    choose = random.Random(id)
    whole, part = choose.sample(_PARTS, 2)
    return {
        "id": id,
        "title": f"一种带{part}的{whole}",
        "abstract": f"一种{whole}，包括壳体和壳体内的{part}。本发明{choose.choice(_BENEFITS)}。",
        "claims": [f"1. 一种{whole}，其特征在于，包括壳体和{part}，所述{part}可拆卸地装在壳体内。"],
        "filing_date": f"2026-{choose.randint(1, 12):02}-{choose.randint(1, 28):02}",
        **fields,
    }


def ask_elasticsearch(stack: Stack, method: str, path: str, body: object = None) -> Any:
    url = stack.environment["PATSIFT_ELASTICSEARCH_URL"] + path
    data = None if body is None else json.dumps(body).encode()
    with DIRECT.open(Request(url, data, {"Content-Type": "application/json"}, method=method)) as response:
        return json.load(response)


@contextmanager
def server_down(stack: Stack, name: str, how: str = "kill") -> Iterator[None]:
    stack.servers.run(how, name)
    try:
        yield
    finally:
        stack.servers.start(name)


@contextmanager
def writes_refused(stack: Stack) -> Iterator[None]:
    """The whole cluster answers searches and refuses writes."""
    block = "cluster.blocks.read_only_allow_delete"
    ask_elasticsearch(stack, "PUT", "/_cluster/settings", {"persistent": {block: True}})
    try:
        yield
    finally:
        ask_elasticsearch(stack, "PUT", "/_cluster/settings", {"persistent": {block: None}})


@contextmanager
def indexes_blocked(stack: Stack) -> Iterator[None]:
    """An operator, or a tool that moves indexes, has set index.blocks.write."""
    ask_elasticsearch(stack, "PUT", "/patsift-*/_settings", {"index.blocks.write": True})
    try:
        yield
    finally:
        ask_elasticsearch(stack, "PUT", "/patsift-*/_settings", {"index.blocks.write": None})


@contextmanager
def elasticsearch_hung(stack: Stack) -> Iterator[None]:
    """Elasticsearch accepts connections and never answers."""
    stack.servers.signal("elasticsearch", signal.SIGSTOP)
    try:
        yield
    finally:
        stack.servers.signal("elasticsearch", signal.SIGCONT)


@contextmanager
def refresh_crashing(stack: Stack) -> Iterator[None]:
    """Every refresh kills the worker that runs it. The stack needs POISON_PATH."""
    marker = stack.servers.home / "refresh-crashes"
    marker.touch()
    try:
        yield
    finally:
        marker.unlink()


@contextmanager
def memory_alarm(servers: Servers) -> Iterator[None]:
    """RabbitMQ stops reading from every connection that publishes."""
    servers.run("rabbitmqctl", "set_vm_memory_high_watermark", "0.00001")
    try:
        yield
    finally:
        servers.run("rabbitmqctl", "set_vm_memory_high_watermark", "0.6")


def missing_results(stack: Stack, revisions: Mapping[str, int]) -> list[str]:
    """The filings that are not stored at the given revision with a result."""
    with closing(open_index(stack.settings)) as index:
        documents = {id: current(index, id) for id in revisions}
    return [
        id
        for id, document in documents.items()
        if not (document and document.result and document.event.revision == revisions[id])
        or document.unfinished
    ]


def wait_for_results(stack: Stack, revisions: Mapping[str, int], seconds: float = 600) -> None:
    waiting = dict(revisions)

    def all_there() -> bool:
        nonlocal waiting
        waiting = {id: waiting[id] for id in missing_results(stack, waiting)}
        return not waiting

    wait_until(
        all_there, f"the results of {len(waiting)} filings: see the logs in {stack.folder}", seconds, 1
    )


def counted_and_clustered(stack: Stack) -> tuple[int, int]:
    """Once the keeper has caught up: how many filings the map has counted, and how many it should have."""
    with closing(open_index(stack.settings)) as index:
        wait_until(lambda: not cluster_backlog(index).size(), "the keeper", every=1)
        documents = list(index.scan())
        filings = {key for _, key in learned_among(index, documents)}
        filings |= {document.key for document in documents if document.effects.cluster}
        return read_map(index, ClusterMap())[0].filings, len(filings)
