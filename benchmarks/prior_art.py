"""Prior art through `patsift run`, and baselines: python -m benchmarks.prior_art POOL CITATIONS FOLDER"""

import os
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from scipy.stats import zscore
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.peer import stock_embedder
from benchmarks.speed import write_events
from benchmarks.stack import PATSIFT
from patsift.commands.options import training_events
from patsift.evaluation.citations import DEPTH, Citations, measure, read_citations, table
from patsift.readers import read_rows
from schemas.event import Event
from schemas.patents.timing import timing_of
from schemas.text.terms import terms_of


def baselines(pool: Sequence[Event], citations: Sequence[Citations]) -> Iterator[tuple[str, str]]:
    """BM25, the untuned encoder, and their z-scores added one to three, all on title and abstract."""
    rows = {event.id: row for row, event in enumerate(pool)}
    texts = [f"{event.title} {event.abstract}" for event in pool]
    vectors = stock_embedder().encode(texts, normalize_embeddings=True, batch_size=16)
    counts = CountVectorizer(analyzer=terms_of).fit_transform(texts).astype(np.float32)
    lengths, holders = counts.sum(1).A1, counts.getnnz(0)
    weights = counts.copy()
    damping = 1.2 * (0.25 + 0.75 * np.repeat(lengths, counts.getnnz(1)) / lengths.mean())
    idfs = np.log1p((len(pool) - holders + 0.5) / (holders + 0.5))
    weights.data = idfs[counts.indices] * counts.data / (counts.data + damping)
    scores = defaultdict(list)
    for query in citations:
        row = rows[query.query]
        filing = pool[row]
        words, meaning = weights @ counts[row].toarray()[0], vectors @ vectors[row]
        for name, ranking in {
            "BM25": words,
            "embeddings": meaning,
            "both": zscore(words) + 3 * zscore(meaning),
        }.items():
            ranked = (pool[other] for other in np.argsort(-ranking))
            citable = (
                other.id
                for other in ranked
                if set(filing.family_keys).isdisjoint(other.family_keys)
                and timing_of(filing.dates, other.dates, published=True)
            )
            scores[name].append(measure(query, islice(citable, DEPTH)))
    return ((name, table(citations, found)) for name, found in scores.items())


def main(
    pool: Annotated[Path, typer.Argument(help="The back file, which holds the queries too.")],
    citations: Path,
    folder: Annotated[Path, typer.Argument(help="Becomes PATSIFT_HOME. Use it again to skip the loading.")],
    known: Annotated[Path | None, typer.Option(help="Citations to load with the back file.")] = None,
    with_baselines: bool = True,
) -> None:
    events, scored = training_events([pool]), read_citations(read_rows(citations), str(citations))
    cited = {row.query: row.cited for row in read_citations(read_rows(known), str(known))} if known else {}
    by_id = {event.id: event for event in events}
    folder.mkdir(parents=True, exist_ok=True)
    back_file = write_events(
        folder / "backfile.jsonl", (e.model_copy(update={"cited": cited.get(e.id, [])}) for e in events)
    )
    as_new = (
        by_id[id].model_copy(update={"ipc": [], "cpc": []})
        for id in dict.fromkeys(row.query for row in scored)
    )
    queries, results = write_events(folder / "queries.jsonl", as_new), folder / "results.jsonl"

    def patsift(*arguments: str | Path, **variables: str) -> None:
        subprocess.run(
            [PATSIFT, *arguments], env=os.environ | {"PATSIFT_HOME": str(folder)} | variables, check=True
        )

    patsift("load", back_file)
    for name, variables in {"patsift": {}, "without MVAN": {"PATSIFT_RERANK": "0"}}.items():
        print(f"\n{name}", flush=True)
        patsift("run", queries, "--top", str(DEPTH), "--output", results, **variables)
        patsift("evaluate", "citations", citations, "--results", results)
    for name, figures in baselines(events, scored) if with_baselines else ():
        print(f"\n{name}\n{figures}")


if __name__ == "__main__":
    typer.run(main)
