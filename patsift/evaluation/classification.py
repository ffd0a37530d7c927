"""The scores of a set of classifications, as figures, as text and as a plot."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from models.classifiers.examples import SUBCLASS, Labels
from models.classifiers.scoring import Outcomes, score_routing, score_secondary
from models.classifiers.suggestions import ROUTING_PRECISION
from schemas.patents.ipc import LEVELS
from schemas.result import Classification


def figures_of(
    results: Sequence[Classification], labels: Sequence[Labels], sources: Sequence[str | None], *, plain: bool
) -> dict[str, Any]:
    depths = {"label": SUBCLASS} if plain else {level: depth for depth, level in enumerate(LEVELS)}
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
    lines = [f"{heading:<{width}}  records  top 1  top 3  macro F1  calibration error"]
    row = "{records:>9,}  {top1:.3f}  {top3:.3f}  {macro_f1:>8.3f}  {calibration_error:>17.3f}"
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
