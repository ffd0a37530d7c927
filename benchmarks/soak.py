"""Sends filings through real servers while things break, then checks that none was lost or counted twice.

python -m benchmarks.soak [--filings 5000] [--faults 30] [--texts FILE...]
"""

import argparse
import json
import random
import re
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from kombu import Queue

from benchmarks import faults
from benchmarks.stack import Stack, running_stack, wait_until
from patsift.readers import read_events
from schemas.event import Event
from workers.queue.broker import connected
from workers.queue.dead_letters import read_letters
from workers.queue.topology import OUTCOMES
from workers.supervisor.probes import ask_broker, ask_index

AMENDED_SHARE = 0.2


class Faults:
    def __init__(self, stack: Stack, outage_seconds: float, only: str) -> None:
        self._stack, self._outage_seconds = stack, outage_seconds
        self.second = stack.start("worker", "--wait")
        self.poisons: dict[str, bytes] = {}
        kinds: dict[str, Callable[[], None]] = {
            "kill -9 intake": lambda: stack.up.kill("intake"),
            "kill -9 worker": lambda: stack.up.kill("worker"),
            "kill -9 the worker's child": lambda: stack.up.kill("child"),
            "kill -9 keeper": lambda: stack.up.kill("keeper"),
            "kill -9 up": lambda: self._restart(stack.up.process.kill),
            "SIGTERM up": lambda: self._restart(stack.up.process.terminate),
            "kill -9 the second worker's child": lambda: self.second.kill("child"),
            "broker restart": lambda: _during(faults.server_down(stack, "rabbitmq", "stop"), 2),
            "kill -9 broker": lambda: _during(faults.server_down(stack, "rabbitmq"), 10),
            "broker memory alarm": lambda: _during(faults.memory_alarm(stack.servers), 45),
            "kill -9 Elasticsearch": self._lose_elasticsearch,
            "Elasticsearch refuses writes": lambda: _during(faults.writes_refused(stack), 20),
            "index.blocks.write": lambda: _during(faults.indexes_blocked(stack), 20),
            "Elasticsearch hangs": lambda: _during(faults.elasticsearch_hung(stack), 70),
            "refreshes that crash the workers": lambda: _during(faults.refresh_crashing(stack), 20),
            "a reindex": self._reindex,
            "an event that crashes the worker": lambda: self._poison(faults.CRASHES),
            "an event that raises an error": lambda: self._poison(faults.RAISES),
            "an invalid event": self._send_invalid,
        }
        self.kinds = {name: inflict for name, inflict in kinds.items() if re.search(only, name)}

    def _restart(self, end: Callable[[], None]) -> None:
        end()
        self._stack.up.process.wait()
        self._stack.up = self._stack.start("up", "--wait")

    def _lose_elasticsearch(self) -> None:
        _during(faults.server_down(self._stack, "elasticsearch"), self._outage_seconds)
        self._outage_seconds = 10  # One long outage shows as much as two.

    def _reindex(self) -> None:
        self._stack.run("reindex")

    def _poison(self, word: str) -> None:
        self._send_bad(title=word)

    def _send_invalid(self) -> None:
        self._send_bad(filing_date="01/02/2026")

    def _send_bad(self, **fields: str) -> None:
        id = f"BAD-{len(self.poisons)}"
        self.poisons[id] = json.dumps(faults.invented_filing(id, **fields)).encode()
        self._stack.send([self.poisons[id]])


class Subscriber:
    """An intake system that collects the outcomes, in a queue that outlasts the broker's crashes."""

    QUEUE = "outcomes.soak"

    def __init__(self, stack: Stack) -> None:
        self._settings = stack.settings
        self._told: set[tuple[str, int]] = set()
        with connected(self._settings) as channel:
            Queue(self.QUEUE, OUTCOMES, "#", queue_arguments={"x-queue-type": "quorum"})(channel).declare()

    def untold(self, sent: set[tuple[str, int]]) -> list[tuple[str, int]]:
        """The ids and revisions that have had no outcome yet."""
        with connected(self._settings) as channel:
            while message := channel.basic_get(self.QUEUE, no_ack=True):
                outcome = json.loads(message.body)
                self._told.add((outcome["id"], outcome["revision"]))
        return sorted(sent - self._told)


def _during(fault: AbstractContextManager[None], seconds: float) -> None:
    with fault:
        time.sleep(seconds)


def make_filings(count: int, texts: list[Path]) -> Iterator[dict[str, Any]]:
    real = [event for file in texts for event in read_events(file) if isinstance(event, Event)]
    for number in range(count):
        own = real[number % len(real)].model_dump(include={"title", "abstract", "claims"}) if real else {}
        yield faults.invented_filing(f"SOAK-{number}", **own)


def make_events(filings: list[dict[str, Any]], choose: random.Random) -> list[dict[str, Any]]:
    """Every event twice, in no order, and some filings at two revisions."""
    amended = choose.sample(filings, int(AMENDED_SHARE * len(filings)))
    changes = [
        filing | {"type": "amended", "revision": 1, "title": f"{filing['title']}（补正）"}
        for filing in amended
    ]
    events = 2 * (filings + changes)
    choose.shuffle(events)
    return events


def soak(
    stack: Stack, events: list[dict[str, Any]], count: int, inflict: Faults, choose: random.Random
) -> bool:
    subscriber = Subscriber(stack)
    kinds = list(islice(cycle(choose.sample(list(inflict.kinds), len(inflict.kinds))), count))
    choose.shuffle(kinds)
    for number, kind in enumerate(kinds):
        # Each fault meets fresh work, with the models loaded and a batch in hand.
        stack.up.wait_until_ready()
        wait_until(lambda: _depths(stack)["work"] < 4, "the backlog to shrink", 1800, 1)
        stack.send(events[number::count])
        time.sleep(choose.uniform(0, 3))
        print(f"{time.strftime('%X')} fault {number + 1} of {count}: {kind}", file=sys.stderr, flush=True)
        inflict.kinds[kind]()

    revisions: dict[str, int] = {}
    for event in events:
        revisions[event["id"]] = max(event.get("revision", 0), revisions.get(event["id"], 0))

    def settled() -> bool:
        waiting = _depths(stack)
        return not waiting["intake"] and not waiting["work"] and waiting["dead"] >= len(inflict.poisons)

    wait_until(settled, "empty queues", 1800, 2)
    sent = {(event["id"], event.get("revision", 0)) for event in events} | {(id, 0) for id in inflict.poisons}
    try:
        faults.wait_for_results(stack, revisions, 300)
        wait_until(lambda: not subscriber.untold(sent), "every outcome", 300, 2)
        wait_until(lambda: not _refresh_backlog(stack), "the refresh", 1800, 2)
    except TimeoutError as error:
        print(error, file=sys.stderr)
    lost = faults.missing_results(stack, revisions)
    untold, stale = subscriber.untold(sent), _refresh_backlog(stack)
    counted, clustered = faults.counted_and_clustered(stack)
    dead = {letter.id: letter.body for letter in read_letters(stack.settings)}
    report = {
        "filings": len(revisions),
        "events": len(events),
        "faults": dict(Counter(kinds)),
        "lost or at an old revision": lost,
        "events with no outcome": untold,
        "results left to refresh": stale,
        "good filings in the dead queue": sorted(str(id) for id in dead if id not in inflict.poisons),
        "bad events sent": len(inflict.poisons),
        "bad events in the dead queue, byte for byte": sum(
            dead.get(i) == b for i, b in inflict.poisons.items()
        ),
        "filings with a cluster": clustered,
        "filings that the map counted": counted,
    }
    print(json.dumps(report, indent=2))
    return not (lost or untold or stale) and dead == inflict.poisons and counted == clustered


def _depths(stack: Stack) -> dict[str, int]:
    return next(ask_broker(stack.settings))


def _refresh_backlog(stack: Stack) -> int:
    return next(ask_index(stack.settings))["refresh"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--filings", type=int, default=5000)
    parser.add_argument("--faults", type=int, default=30)
    parser.add_argument(
        "--outage", type=float, default=180, help="seconds that Elasticsearch first stays down"
    )
    parser.add_argument(
        "--texts", type=Path, nargs="*", default=[], help="real texts, in place of invented ones"
    )
    parser.add_argument("--only", default="", help="a regular expression that picks faults by name")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folder", type=Path, help="for the logs; a new temporary folder by default")
    options = parser.parse_args()
    choose, started = random.Random(options.seed), time.monotonic()
    events = make_events(list(make_filings(options.filings, options.texts)), choose)
    folder = options.folder or Path(tempfile.mkdtemp(prefix="patsift-soak-"))
    with running_stack(folder, PYTHONPATH=faults.POISON_PATH) as stack:
        passed = soak(stack, events, options.faults, Faults(stack, options.outage, options.only), choose)
    print(
        f"{'Passed' if passed else 'FAILED'} in {(time.monotonic() - started) / 60:.0f} min. Logs: {folder}"
    )
    sys.exit(not passed)


if __name__ == "__main__":
    main()
