"""Precision and recall of "disclosed" on labelled cells."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.metrics import precision_recall_curve, precision_recall_fscore_support, roc_auc_score

from models.disclosure.judge import Cell, Verdict
from models.disclosure.labels import Label
from schemas.text.normalise import language_of

_RECALL = 0.6


class Scores(NamedTuple):
    """In the four shares, each cell counts by its weight."""

    cells: int
    disclosed: int
    precision: float
    recall: float
    precision_at_recall_60: float
    auc: float


def score_by_language(
    labelled: Sequence[tuple[Label, Cell]], verdicts: Sequence[Verdict]
) -> dict[str, Scores]:
    """For "en", "zh" and "across", where the labels hold both answers."""
    groups = defaultdict(list)
    for (label, cell), verdict in zip(labelled, verdicts, strict=True):
        language = language_of(cell.feature.plain)
        groups[language if language == cell.document.language else "across"].append((label, verdict))
    return {
        name: _score(group)
        for name, group in sorted(groups.items())
        if len({label.disclosed == "yes" for label, _ in group}) == 2
    }


def _score(judged: Sequence[tuple[Label, Verdict]]) -> Scores:
    truth, weights = [label.disclosed == "yes" for label, _ in judged], [label.weight for label, _ in judged]
    chances, disclosed, _ = zip(*(verdict for _, verdict in judged), strict=True)
    precision, recall, _, _ = precision_recall_fscore_support(
        truth, disclosed, average="binary", sample_weight=weights, zero_division=0
    )
    precisions, recalls, _ = precision_recall_curve(truth, chances, sample_weight=weights)
    at_recall = precisions[np.flatnonzero(recalls >= _RECALL)[-1]]
    auc = roc_auc_score(truth, chances, sample_weight=weights)
    return Scores(len(truth), sum(truth), *(round(float(x), 3) for x in (precision, recall, at_recall, auc)))
