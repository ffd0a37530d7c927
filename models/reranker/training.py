"""Teaches MVAN to correct retrieval's order, and measures how much say it has earned."""

import math
import random
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from models.metrics import ndcg
from models.reranker.mvan import MULTI_VIEW, Comparison, Mvan, Patent, multi_view_loss, shared_views
from models.reranker.reranker import Reranker
from models.training import fit
from schemas.batches import batched

# Rivals are drawn from the upper part of a list, where the order matters.
_MOST_RIGHT, _RIVALS, _RIVALS_AMONG = 6, 20, 60
_LISTS_A_STEP = 8
_VIEW_DROPOUT = 0.15
_PER_LOG_RANK = 0.5
# Strangers from other lists show the view heads what no relation looks like. Retrieval puts them this low.
_STRANGERS, _STRANGER_PRIOR = 2, -6.0
_WEIGHTS_TRIED = (0.0, 0.25, 0.5, 0.75, 1.0, 1.25)


class Shortlist(NamedTuple):
    """Retrieval's best candidates for one filing. `right` is None where nobody can say."""

    filing: Patent
    candidates: list[Patent]
    relevance: list[float]
    right: list[bool | None]


class _Lesson(NamedTuple):
    comparison: Comparison
    right: list[bool]
    prior: list[float]  # Retrieval's log-odds.


def _lesson(listed: Shortlist, strangers: Sequence[Patent], generator: random.Random) -> _Lesson:
    right = [place for place, verdict in enumerate(listed.right) if verdict]
    wrong = [place for place, verdict in enumerate(listed.right) if verdict is False][:_RIVALS_AMONG]
    places = generator.sample(right, min(len(right), _MOST_RIGHT))
    places += generator.sample(wrong, min(len(wrong), _RIVALS))
    # By rank, since near copies stretch relevance, and MVAN would spend itself on undoing that.
    prior = [-_PER_LOG_RANK * math.log1p(place) for place in places]
    return _Lesson(
        Comparison(listed.filing, [*(listed.candidates[place] for place in places), *strangers]),
        [*(bool(listed.right[place]) for place in places), *(False for _ in strangers)],
        [*prior, *(_STRANGER_PRIOR for _ in strangers)],
    )


def _ranking_loss(lesson: _Lesson, scores: Tensor) -> Tensor:
    """Each right candidate meets the wrong ones with the same fields, or MVAN would learn who gets cited."""
    shapes = torch.tensor([list(map(bool, candidate.terms)) for candidate in lesson.comparison.candidates])
    right = torch.tensor(lesson.right)
    rivals = ~right & (shapes[right, None] == shapes).all(2)
    against = torch.where(rivals, scores, -1e4).logsumexp(1)
    return functional.softplus(against - scores[right]).sum() / right.sum().sqrt()


def _loss(network: Mvan, lessons: Sequence[_Lesson]) -> Tensor:
    comparisons, sizes = [lesson.comparison for lesson in lessons], [len(one.right) for one in lessons]
    shared = shared_views(comparisons)
    kept = shared & (torch.rand(shared.shape) > _VIEW_DROPOUT)
    present = torch.where(kept.any(1, keepdim=True), kept, shared)
    logits = network(comparisons, present).cpu()
    fused = logits[:, -1] + torch.tensor([prior for lesson in lessons for prior in lesson.prior])
    ranking = torch.stack([*map(_ranking_loss, lessons, fused.split(sizes))]).mean()
    labels = torch.tensor([float(verdict) for lesson in lessons for verdict in lesson.right])
    # The ranking loss is the fused head's.
    return ranking + multi_view_loss(logits, present, labels, (*MULTI_VIEW[:-1], 0))


def train(
    network: Mvan, lists: Sequence[Shortlist], *, epochs: int, label: str, checkpoint: Path | None = None
) -> None:
    generator = random.Random(0)
    lessons = [
        _lesson(listed, [generator.choice(lists).filing for _ in range(_STRANGERS)], generator)
        for _ in range(epochs)
        for listed in generator.sample(lists, len(lists))
    ]
    steps = list(batched(lessons, _LISTS_A_STEP))
    fit(
        network,
        torch.optim.Adam(network.parameter_groups()),
        lambda step: _loss(network, steps[step]),
        steps=len(steps),
        label=label,
        checkpoint=checkpoint,
        fingerprint=str(sum(sum(listed.relevance) for listed in lists)),
    )


def score_by_weight(reranker: Reranker, lists: Sequence[Shortlist], factors: Sequence[float]) -> list[float]:
    """Mean nDCG@10 within the lists, with the matcher's corrections multiplied by each factor."""
    scores = np.zeros(len(factors))
    for listed in lists:
        corrections = np.array(
            [verdict.correction for verdict in reranker.score(listed.filing, listed.candidates)]
        )
        for at, factor in enumerate(factors):
            order = np.argsort(-(np.array(listed.relevance) + factor * corrections), kind="stable")
            scores[at] += ndcg([bool(listed.right[place]) for place in order], listed.right.count(True))
    return [float(score) for score in scores / len(lists)]


def fit_weight(reranker: Reranker, held_out: Sequence[Shortlist]) -> tuple[float, float]:
    """Give MVAN the weight that does best, which may be none. Returns nDCG@10 without it and with it."""
    reranker.weight = 1.0
    scores = score_by_weight(reranker, held_out, _WEIGHTS_TRIED)
    reranker.weight = _WEIGHTS_TRIED[scores.index(max(scores))]
    return scores[0], max(scores)
