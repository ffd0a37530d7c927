"""The claim chart against examiners' own citations, and its speed.

    python -m benchmarks.evidence DATA_FOLDER

`patsift evaluate disclosure` scores single cells.
"""

import random
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score

from models.disclosure.judge import load_judge
from patsift.desk.claim_chart.chart import ClaimCharter
from patsift.readers import read_events, read_rows
from schemas.event import Event
from schemas.evidence import ChartedHit
from schemas.result import Hit
from schemas.settings import Settings
from schemas.text.terms import terms_of

UNCITED, TIMED_FILINGS, TIMED_HITS = 5, 40, 10
# Above this, two texts are one invention filed twice.
SAME_TEXT = 0.7


def patents(path: Path) -> dict[str, Event]:
    return {event.id: event for event in read_events(path) if isinstance(event, Event)}


def columns(
    charter: ClaimCharter, filing: Event, events: Sequence[Event], claim: int | None = None
) -> list[ChartedHit]:
    hits = [(Hit(id=event.id, score=1, timing="before"), event) for event in events]
    return charter.chart(filing, hits, combinable=(), claim=claim).hits


def nearest(filings: Sequence[Event], pool: Sequence[Event], count: int) -> list[list[Event]]:
    words = TfidfVectorizer(analyzer=terms_of, sublinear_tf=True)
    known = words.fit_transform(f"{event.title} {event.opening_text}" for event in pool)
    close = (words.transform(f"{event.title} {event.opening_text}" for event in filings) @ known.T).toarray()
    close[close > SAME_TEXT] = 0
    return [[pool[column] for column in np.argsort(-row)[:count]] for row in close]


def cited_paragraphs(charter: ClaimCharter, events: Mapping[str, Event], labels: Path) -> None:
    found = []
    for label in read_rows(labels):
        if label.get("paragraphs_held"):
            [column] = columns(
                charter, events[label["application"]], [events[label["cited"]]], label["claim"]
            )
            found.append(any(passage.paragraph in label["paragraphs_held"] for passage in column.passages))
    print(f"An examiner's paragraph is among the three best for {sum(found)} of {len(found)} labels.")


def cited_and_uncited(
    events: Mapping[str, Event], cited: Mapping[str, set[str]], back_file: Sequence[Event]
) -> list[tuple[Event, list[Event], list[Event]]]:
    """Each filing, what was cited against it, and the nearest others of the set and the back file."""
    filings = [events[id] for id in cited if events[id].claims]
    pool = [event for id, event in events.items() if id not in cited]
    pool += [event for event in back_file if event.claims]
    return [
        (
            filing,
            [events[id] for id in sorted(cited[filing.id]) if id in events],
            [event for event in near if event.id not in cited[filing.id]][:UNCITED],
        )
        for filing, near in zip(filings, nearest(filings, pool, 10 * UNCITED), strict=True)
    ]


def separation(
    charter: ClaimCharter, name: str, cases: Sequence[tuple[Event, list[Event], list[Event]]]
) -> None:
    charted = [[columns(charter, filing, events) for events in sides] for filing, *sides in cases if sides[0]]
    truth = [side == 0 for sides in charted for side, group in enumerate(sides) for _ in group]
    for measure in ("coverage", "score"):
        values = [[[getattr(column, measure) for column in group] for group in sides] for sides in charted]
        within = np.mean([roc_auc_score([1] * len(a) + [0] * len(b), a + b) for a, b in values])
        pooled = roc_auc_score(truth, [value for cited, other in values for value in cited + other])
        means = [np.mean([value for sides in values for value in sides[side]]) for side in (0, 1)]
        print(
            f"{name}, {len(charted)} filings, {sum(truth)} cited: {measure} {means[0]:.2f} against"
            f" {means[1]:.2f}, AUC {within:.3f} within a filing and {pooled:.3f} pooled"
        )
    for side, kind in enumerate(("cited", "uncited")):
        print(
            f"  {kind}:",
            dict(Counter(one.category or one.reason for sides in charted for one in sides[side])),
        )


def speed(charter: ClaimCharter, name: str, full_texts: Sequence[Event]) -> None:
    filings = random.Random(0).sample(full_texts, TIMED_FILINGS)
    seconds = []
    for filing, hits in zip(filings, nearest(filings, full_texts, TIMED_HITS), strict=True):
        fresh, times = ClaimCharter(charter.judge), [time.process_time()]
        for _ in range(2):
            columns(fresh, filing, hits)
            times.append(time.process_time())
        seconds.append(np.diff(times))
    first, again = np.percentile(seconds, [50, 95], axis=0).T * 1000
    print(f"{name}, CPU ms at the median and p95: {first.round()} at first, and {again.round()} again")


def main(data: Path) -> None:
    charter = ClaimCharter(load_judge(Settings()))
    us, zh = (patents(data / "examiners" / f"{name}.jsonl.gz") for name in ("us", "zh"))
    cited_paragraphs(charter, us, data / "examiners/us_labels.jsonl")
    rejections = defaultdict(set)
    for label in read_rows(data / "examiners/us_labels.jsonl"):
        if label["claim"] == 1:
            rejections[label["application"]].add(label["cited"])
    decisions = {row["query"]: set(row["cited"]) for row in read_rows(data / "examiners/zh_citations.jsonl")}
    for language, events, cited in (("en", us, rejections), ("zh", zh, decisions)):
        back_file = list(patents(data / language / "backfile.jsonl.gz").values())
        separation(charter, f"{language}, in the set", cited_and_uncited(events, cited, []))
        separation(charter, f"{language}, with the back file", cited_and_uncited(events, cited, back_file))
    for language in ("en", "zh"):
        full_texts = list(patents(data / "fulltext" / f"{language}.jsonl.gz").values())
        speed(charter, f"Ten full texts in {language}", full_texts)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
