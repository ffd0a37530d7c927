"""How complete the refresh is, and what it costs, when filings arrive one at a time.

python -m benchmarks.refresh BACK_FILE FILINGS
"""

import tempfile
import time
from contextlib import closing
from itertools import islice
from pathlib import Path

import typer

from patsift.local import load_back_file, refresh_all, run_filings
from patsift.readers.input_files import InputFiles
from schemas.patents.numbers import document_key
from schemas.settings import Settings
from search.document import NEEDS_RESULT
from search.storage.backlog import refresh_backlog
from tasks.pipeline import Pipeline
from tasks.stages.ranking import rank_prior_art
from tasks.wiring import open_pipeline


def main(back_file: Path, filings: Path, loaded: int = 3000, results: int = 300, arrivals: int = 100) -> None:
    """The filings lose their dates, so that every arrival is citable against every stored result."""
    no_dates = dict.fromkeys(["filing_date", "priority_date", "publication_date"])
    events = [
        event.model_copy(update=no_dates)
        for event in islice(InputFiles([filings], "utf-8"), results + arrivals)
    ]
    with tempfile.TemporaryDirectory() as home:
        settings = Settings(home=Path(home), elasticsearch_url=None)
        with closing(open_pipeline(settings)) as pipeline:
            sum(1 for _ in load_back_file(pipeline, islice(InputFiles([back_file], "utf-8"), loaded)))
            sum(1 for _ in run_filings(pipeline, events[:results], settings.batch_size))
            refresh_all(pipeline)

            ranked_again, fresh_seconds, refresh_seconds = 0, 0.0, 0.0
            marked = {}
            for event in events[results:]:
                start = time.process_time()
                pipeline.process([event])
                processed = time.process_time()
                marked[event.key] = set(refresh_backlog(pipeline.index).sample(results + arrivals))
                ranked_again += sum(iter(pipeline.refresh, 0))
                fresh_seconds += processed - start
                refresh_seconds += time.process_time() - processed
            print(f"results ranked again for each arrival: {ranked_again / arrivals:.1f}")
            print(f"CPU ms for each arrival: {1000 * fresh_seconds / arrivals:.0f} itself,", end=" ")
            print(f"{1000 * refresh_seconds / arrivals:.0f} the refresh")
            _compare_with_ranking_all_again(pipeline, marked)


def _compare_with_ranking_all_again(pipeline: Pipeline, marked: dict[str, set[str]]) -> None:
    """`marked` holds the results that each arrival put in the backlog."""
    documents = [one for one in pipeline.index.scan(NEEDS_RESULT) if one.key not in marked]
    rankings = rank_prior_art(
        pipeline.index,
        pipeline.encoder,
        pipeline.reranker,
        documents,
        top=pipeline.top,
        rerank=pipeline.rerank,
    )
    for depth in (10, pipeline.top):
        due = [
            (document, hit.id)
            for document, ranking in zip(documents, rankings, strict=True)
            for hit in ranking.hits[:depth]
            if document_key(hit.id) in marked
        ]
        listed = sum(id in {hit.id for hit in one.result.prior_art} for one, id in due if one.result)
        at_once = sum(one.key in marked[document_key(id)] for one, id in due)
        print(
            f"of {len(due)} arrivals due in a top {depth}: {listed} are listed, {at_once} by their own mark"
        )


if __name__ == "__main__":
    typer.run(main)
