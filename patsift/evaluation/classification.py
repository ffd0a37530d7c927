"""The scores of a set of classifications, as figures, as text and as a plot."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from models.classifiers.calibration import ROUTING_PRECISION
from models.classifiers.classifier import open_classifier
from models.classifiers.examples import SUBCLASS, Labels
from models.classifiers.scoring import Outcomes, score_routing, score_secondary
from models.classifiers.suggestions import LEVEL_NAMES
from models.encoder import load_encoder
from models.reranker.reranker import load_reranker
from patsift.progress import with_progress
from patsift.training.labelled import fill_vectors
from schemas.batches import batched
from schemas.result import Classification
from schemas.settings import Settings
from search import open_index
from search.document import Document
from search.prior_art.retrieval import retrieve
from tasks.stages.classify import classify, find_neighbours, sample_of


def classify_records(documents: Sequence[Document], *, plain: bool) -> list[Classification]:
    """As a worker would, with the published patents in the index as neighbours."""
    settings = Settings()
    encoder = load_encoder(settings)
    classifier = open_classifier(settings, encoder.name, plain=plain)
    print(f"Classifier: {classifier.name}")
    uses_neighbours = any(classifier.method.neighbour_counts)
    if uses_neighbours:
        fill_vectors(settings, encoder, documents)
    batches = batched(with_progress(documents, "classifying", "records", len(documents)), settings.batch_size)
    if plain or not uses_neighbours:
        return [result for batch in batches for result in classifier.classify(list(map(sample_of, batch)))]
    results, idf = [], load_reranker(settings).idf
    with closing(open_index(settings, encoder=encoder.name, dimensions=encoder.dimensions)) as index:
        for batch in batches:
            retrieved = retrieve(index, batch, idf=idf, sides=["published"], citations=False)
            results += classify(classifier, batch, find_neighbours(index, batch, retrieved))
    return results


def figures_of(
    results: Sequence[Classification], labels: Sequence[Labels], sources: Sequence[str | None], *, plain: bool
) -> dict[str, Any]:
    depths = {"label": SUBCLASS} if plain else {level: depth for depth, level in enumerate(LEVEL_NAMES)}
    levels = {level: Outcomes.of(results, labels, depth) for level, depth in depths.items()}
    rows = defaultdict(list)
    for row, source in enumerate(sources):
        if source:
            rows[source].append(row)
    by_source = {
        source: Outcomes.of([results[row] for row in own], [labels[row] for row in own], SUBCLASS)
        for source, own in sorted(rows.items(), key=lambda item: -len(item[1]))
    }
    figures = {
        "levels": {level: outcomes.score()._asdict() for level, outcomes in levels.items() if outcomes.right},
        "sources": {source: outcomes.score()._asdict() for source, outcomes in by_source.items()},
        "routing": score_routing(results, labels)._asdict(),
    }
    if not plain:
        figures["secondary"] = dict(
            zip(("precision", "recall"), score_secondary(results, labels), strict=True)
        )
    return figures


def _table(heading: str, scores: Mapping[str, Mapping[str, float]]) -> list[str]:
    width = max(map(len, [heading, *scores]))
    lines = [f"{heading:<{width}}  records  top 1  top 3  top 5  macro F1  calibration error"]
    row = "{records:>9,}  {top1:.3f}  {top3:.3f}  {top5:.3f}  {macro_f1:>8.3f}  {calibration_error:>17.3f}"
    return [*lines, *(f"{name:<{width}}{row.format(**score)}" for name, score in scores.items()), ""]


def describe(figures: Mapping[str, Any]) -> str:
    lines = _table("level", figures["levels"])
    if figures["sources"]:
        lines += _table(
            "subclass, by source" if "subclass" in figures["levels"] else "source", figures["sources"]
        )
    routing = figures["routing"]
    routed = f"Marked automatic: {routing['share_routed']:.1%}"
    if routing["precision_routed"] is not None:
        routed += f", of which {routing['precision_routed']:.1%} are right"
    lines.append(
        f"{routed}. The best cut for {ROUTING_PRECISION:.0%} precision routes {routing['share_at_95']:.1%}."
    )
    if "secondary" in figures:
        lines.append(
            "Secondary symbols: precision {precision:.3f}, recall {recall:.3f}.".format(
                **figures["secondary"]
            )
        )
    return "\n".join(lines)


def plot(results: Sequence[Classification], labels: Sequence[Labels], path: Path) -> None:
    """For the first subclass: accuracy against confidence, and precision against the share routed."""
    from matplotlib.figure import Figure

    outcomes = Outcomes.of(results, labels, SUBCLASS)
    figure = Figure(figsize=(9, 4), layout="constrained")
    reliability, routing = figure.subplots(1, 2)
    confidences, accuracies, records = np.array(outcomes.reliability()).T
    reliability.plot([0, 1], [0, 1], "--", color="grey")
    reliability.plot(confidences, accuracies)
    reliability.scatter(confidences, accuracies, 10 + 600 * records / records.sum())
    reliability.set(title="Calibration (area: number of filings)", xlabel="confidence", ylabel="accuracy")

    correct = np.array(outcomes.correct())[np.argsort(outcomes.confidences())[::-1]]
    taken = np.arange(1, len(correct) + 1)
    routing.plot(taken / len(correct), np.cumsum(correct) / taken)
    routing.axhline(ROUTING_PRECISION, linestyle="--", color="grey")
    _, share, precision = score_routing(results, labels)
    if precision is not None:
        routing.plot(share, precision, "o", label="marked automatic")
        routing.legend(loc="lower left")
    routing.set(title="Routing", xlabel="share routed, surest first", ylabel="precision")
    figure.savefig(path, dpi=110)
