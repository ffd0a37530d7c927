"""How often the claim chart calls a feature disclosed, where it should and where it mostly should not.

    python -m benchmarks.evidence DATA_FOLDER

No examiner's charts are at hand, so these are stand-ins: a text's own abstract or translation should
disclose much of it, and the nearest other patents little.
"""

import sys
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from models.encoder import Encoder, load_encoder
from patsift.desk.claim_chart.chart import claim_chart
from patsift.readers import read_events, read_rows
from schemas.event import Event
from schemas.result import Hit
from schemas.settings import Settings
from schemas.text.terms import terms_of

FILINGS, HITS, POOL = 100, 5, 8_000
# Above this, two texts are one invention filed twice.
SAME_TEXT = 0.7


def nearest(filings: Sequence[Event], pool: Sequence[Event]) -> list[list[Event]]:
    words = TfidfVectorizer(analyzer=terms_of, sublinear_tf=True)
    known = words.fit_transform(f"{event.title} {event.abstract}" for event in pool)
    close = (words.transform(f"{event.title} {event.abstract}" for event in filings) @ known.T).toarray()
    close[close > SAME_TEXT] = 0
    return [[pool[column] for column in np.argsort(-row)[:HITS]] for row in close]


def report(encoder: Encoder, name: str, filings: Sequence[Event], hits: Sequence[Sequence[Event]]) -> None:
    made, seconds = [], []
    for filing, events in zip(filings, hits, strict=True):
        started = time.process_time()
        made.append(
            claim_chart(
                encoder, filing, [(Hit(id=e.id, score=1, timing="before"), e) for e in events], combinable=()
            )
        )
        seconds.append(time.process_time() - started)
    columns = [column for chart in made for column in chart.hits]
    categories = Counter(column.category for column in columns)
    median, slow = np.percentile(seconds, [50, 95]) * 1000
    print(
        f"| {name} | {len(made)} | {np.mean([column.coverage for column in columns]):.0%} "
        f"| {categories['X'] / len(columns):.1%} | {categories['Y'] / len(columns):.1%} "
        f"| {median:.0f} / {slow:.0f} |"
    )


def with_claims(path: Path) -> list[Event]:
    return [
        event for event in read_events(path) if isinstance(event, Event) and event.claims and event.abstract
    ]


def main(data: Path) -> None:
    encoder = load_encoder(Settings())
    print(f"{encoder.name}\n| charted against | charts | features disclosed | X | Y | CPU ms, median / p95 |")
    for language in ("zh", "en"):
        filings = with_claims(data / language / "dev.jsonl.gz")[:FILINGS]
        pool = with_claims(data / language / "backfile.jsonl.gz")[:POOL]
        own = [[Event(id="own", abstract=filing.abstract)] for filing in filings]
        report(encoder, f"{language} claim 1: its own abstract", filings, own)
        report(encoder, f"{language} claim 1: the {HITS} nearest patents", filings, nearest(filings, pool))

    pairs = list(read_rows(data / "zh_en_parallel.jsonl.gz"))
    chinese, english = (
        [Event(id=str(number), abstract=pair[language]) for number, pair in enumerate(pairs)]
        for language in ("zh", "en")
    )
    step = len(pairs) // FILINGS + 1
    filings, translations = chinese[::step], english[::step]
    report(encoder, "zh abstract: its translation", filings, [[event] for event in translations])
    report(encoder, f"zh abstract: the {HITS} nearest English ones", filings, nearest(translations, english))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
