"""How long the desk takes to answer, over HTTP, on the index that the environment names.

    patsift load BACK_FILE && patsift run FILINGS --output results.jsonl
    python -m benchmarks.desk

Queries come from the indexed filings. No request is repeated, so no claim chart comes from the cache.
"""

import argparse
import json
import os
import random
import re
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

import numpy as np
import psutil

from benchmarks.stack import PATSIFT
from patsift.desk.search.syntax import plain
from patsift.desk.search.words import plain_words
from schemas.text.normalise import language_of

TARGETS_MS = {
    **{
        f"search, {kind}": 300
        for kind in ("words", "claim", "filters", "sets", "phrase", "proximity", "numbers")
    },
    "filing page": 500,
}


class Latency(NamedTuple):
    requests: int
    p50_ms: float
    p95_ms: float
    cpu_p95_ms: float  # The desk's own process, without Elasticsearch.


class _Browser:
    def __init__(self, connection: HTTPConnection, server: psutil.Process) -> None:
        self._connection, self._server = connection, server
        self.timings: dict[str, list[tuple[float, float]]] = {}

    def fetch(self, path: str, form: Mapping[str, str] | None = None) -> bytes:
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        self._connection.request("POST" if form else "GET", path, urlencode(form) if form else None, headers)
        response = self._connection.getresponse()
        body = response.read()
        if response.status == 303:
            return self.fetch(response.headers["Location"])
        if response.status != 200:
            raise RuntimeError(f"{path} answered {response.status}")
        return body

    def json(self, path: str) -> Any:
        return json.loads(self.fetch(path))

    def time(self, name: str, path: str, form: Mapping[str, str] | None = None) -> None:
        cpu, start = sum(self._server.cpu_times()[:2]), time.perf_counter()
        self.fetch(path, form)
        took = (time.perf_counter() - start, sum(self._server.cpu_times()[:2]) - cpu)
        self.timings.setdefault(name, []).append(took)


@contextmanager
def _serving(environment: Mapping[str, str]) -> Iterator[_Browser]:
    without_password = {
        name: value for name, value in environment.items() if not name.startswith("PATSIFT_DESK_")
    }
    with subprocess.Popen(
        [PATSIFT, "serve", "--port", "0"], env=without_password, stdout=subprocess.PIPE, text=True
    ) as desk:
        try:
            port = re.search(r":(\d+)/", desk.stdout.readline() if desk.stdout else "")
            if port is None:
                raise RuntimeError("the desk did not start")
            with closing(HTTPConnection("127.0.0.1", int(port[1]))) as connection:
                yield _Browser(connection, psutil.Process(desk.pid))
        finally:
            desk.terminate()


def measure_desk(
    environment: Mapping[str, str] = os.environ, filings: int = 100
) -> tuple[int, dict[str, Latency]]:
    """The number of indexed documents, and the latency of each kind of request, one request at a time."""
    with _serving(environment) as browser:
        total = browser.json("/api/search?size=1")["total"]
        listings = [browser.json(f"/api/search?size=1000&routing={kind}") for kind in ("review", "automatic")]
        ids = sorted(document["id"] for listing in listings for document in listing["documents"])
        if not ids:
            raise RuntimeError("no filing has a result: `patsift run` some first")
        for number, id in enumerate(random.Random(0).sample(ids, min(filings, len(ids)))):
            _visit(browser, quote(id, safe=""))
            if number % 5 == 0:
                for name, path in [
                    ("work list", "/review"),
                    ("effect map", "/effects"),
                    ("heat map", "/matrix"),
                ]:
                    browser.time(name, path)
    latencies = {}
    for name, timings in browser.timings.items():
        (p50, _), (p95, cpu) = 1000 * np.percentile(timings, [50, 95], axis=0)
        latencies[name] = Latency(len(timings), p50, p95, cpu)
    return total, latencies


def _visit(browser: _Browser, id: str) -> None:
    event, result = browser.json(f"/api/documents/{id}"), browser.json(f"/api/filings/{id}")
    claim = (event["claims"] or [event["abstract"] or event["title"]])[0][:5000]
    title = event["title"] or claim
    words = title.removeprefix("一种")[:6] if language_of(title) == "zh" else " ".join(title.split()[:3])
    field = "".join(suggestion["symbol"] for suggestion in result["classification"]["class"][:1])
    browser.time("search, words", "/search", {"q": words})
    browser.time("search, claim", "/search", {"q": claim})
    browser.time("search, filters", "/search", {"ipc": field, "since": "2010"})
    for kind, query in _operator_queries(f"{title} {claim}", field).items():
        browser.time(f"search, {kind}", "/search", {"q": query})
    numbers = "; ".join(hit["id"] for hit in result["prior_art"][:10])
    browser.time("search, numbers", "/search", {"q": numbers or event["id"]})
    browser.time("filing page", f"/filings/{id}")
    browser.time("API, result", f"/api/filings/{id}")
    browser.time("API, search", f"/api/search?{urlencode({'q': title[:500]})}")


def _operator_queries(text: str, symbol: str) -> dict[str, str]:
    """Queries of the shapes that examiners write, from the first words of a filing."""
    words = [word for word in plain_words(plain(text)) if word.isalpha() and len(word) > 1]
    if len(words) < 5:
        return {}
    a, b, c, d, e = words[:5]
    truncated = f"{a[:5]}*" if len(a) > 2 else a
    return {
        "sets": f"({truncated} OR {b}) AND {c} NOT {d}",
        "phrase": f'"{a} {b}" OR ti:"{c} {d}"',
        "proximity": f"({truncated} OR {b}) NEAR/5 ({c} OR {d}) OR cl:({d} ADJ/3 {e}) ipc:{symbol or 'A'}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--filings", type=int, default=100, help="how many filings to visit")
    total, latencies = measure_desk(filings=parser.parse_args().filings)
    print(f"{total:,} documents indexed\n")
    print("| request | count | p50 ms | p95 ms | desk's CPU at p95, ms | target for p95, ms |")
    print("|---|---|---|---|---|---|")
    for name, (count, p50, p95, cpu) in latencies.items():
        print(f"| {name} | {count} | {p50:.0f} | {p95:.0f} | {cpu:.0f} | {TARGETS_MS.get(name, '')} |")


if __name__ == "__main__":
    main()
