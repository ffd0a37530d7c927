"""Trains MVAN to correct retrieval's order, and fits the weight of its corrections."""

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
from models.reranker.mvan import (
    MULTI_VIEW,
    Comparison,
    Mvan,
    Patent,
    has_views,
    multi_view_loss,
    shared_views,
)
from models.reranker.reranker import Reranker
from models.training import fit
from schemas.batches import batched

# Hard negatives are drawn from the upper part of a list, where the order matters.
_MAX_POSITIVES, _HARD_NEGATIVES, _HARD_NEGATIVE_DEPTH = 6, 20, 60
_LISTS_PER_STEP = 8
_VIEW_DROPOUT = 0.15
_PER_LOG_RANK = 0.5
# Random negatives show the view heads unrelated pairs. Their prior is far below any retrieved candidate.
_RANDOM_NEGATIVES, _RANDOM_NEGATIVE_PRIOR = 2, -6.0
_WEIGHTS_TRIED = (0.0, 0.25, 0.5, 0.75, 1.0, 1.25)


class Shortlist(NamedTuple):
    """Retrieval's best candidates for one filing. `relevant` is None where it is unknown."""

    filing: Patent
    candidates: list[Patent]
    relevance: list[float]
    relevant: list[bool | None]


class _Example(NamedTuple):
    comparison: Comparison
    relevant: list[bool]
    prior: list[float]  # Retrieval's log-odds.


def _sample_example(
    shortlist: Shortlist, random_negatives: Sequence[Patent], generator: random.Random
) -> _Example:
    positives = [rank for rank, relevant in enumerate(shortlist.relevant) if relevant]
    negatives = [rank for rank, relevant in enumerate(shortlist.relevant) if relevant is False][
        :_HARD_NEGATIVE_DEPTH
    ]
    ranks = generator.sample(positives, min(len(positives), _MAX_POSITIVES))
    ranks += generator.sample(negatives, min(len(negatives), _HARD_NEGATIVES))
    # The prior comes from the rank: near copies distort relevance, and MVAN would only learn to undo that.
    prior = [-_PER_LOG_RANK * math.log1p(rank) for rank in ranks]
    return _Example(
        Comparison(shortlist.filing, [*(shortlist.candidates[rank] for rank in ranks), *random_negatives]),
        [*(bool(shortlist.relevant[rank]) for rank in ranks), *(False for _ in random_negatives)],
        [*prior, *(_RANDOM_NEGATIVE_PRIOR for _ in random_negatives)],
    )


def _ranking_loss(example: _Example, scores: Tensor) -> Tensor:
    """Each positive is compared with negatives that have the same views, so that having one is no signal."""
    views = torch.tensor([has_views(candidate) for candidate in example.comparison.candidates])
    relevant = torch.tensor(example.relevant)
    negatives = ~relevant & (views[relevant, None] == views).all(2)
    against = torch.where(negatives, scores, -1e4).logsumexp(1)
    return functional.softplus(against - scores[relevant]).sum() / relevant.sum().sqrt()


def _loss(network: Mvan, examples: Sequence[_Example]) -> Tensor:
    comparisons = [example.comparison for example in examples]
    sizes = [len(example.relevant) for example in examples]
    shared = shared_views(comparisons)
    kept = shared & (torch.rand(shared.shape) > _VIEW_DROPOUT)
    present = torch.where(kept.any(1, keepdim=True), kept, shared)
    logits = network(comparisons, present).cpu()
    fused = logits[:, -1] + torch.tensor([prior for example in examples for prior in example.prior])
    ranking = torch.stack([*map(_ranking_loss, examples, fused.split(sizes))]).mean()
    labels = torch.tensor([float(relevant) for example in examples for relevant in example.relevant])
    # The ranking loss replaces the fused head's cross-entropy.
    return ranking + multi_view_loss(logits, present, labels, (*MULTI_VIEW[:-1], 0))


def train(
    network: Mvan, shortlists: Sequence[Shortlist], *, epochs: int, label: str, checkpoint: Path | None = None
) -> None:
    generator = random.Random(0)
    examples = [
        _sample_example(
            shortlist, [generator.choice(shortlists).filing for _ in range(_RANDOM_NEGATIVES)], generator
        )
        for _ in range(epochs)
        for shortlist in generator.sample(shortlists, len(shortlists))
    ]
    steps = list(batched(examples, _LISTS_PER_STEP))
    fit(
        network,
        torch.optim.Adam(network.parameter_groups()),
        lambda step: _loss(network, steps[step]),
        steps=len(steps),
        label=label,
        checkpoint=checkpoint,
        fingerprint=str(sum(sum(shortlist.relevance) for shortlist in shortlists)),
    )


def score_by_weight(
    reranker: Reranker, shortlists: Sequence[Shortlist], factors: Sequence[float]
) -> list[float]:
    """Mean nDCG@10 within the lists, with the reranker's corrections multiplied by each factor."""
    scores = np.zeros(len(factors))
    for shortlist in shortlists:
        corrections = np.array(
            [score.correction for score in reranker.score(shortlist.filing, shortlist.candidates)]
        )
        for at, factor in enumerate(factors):
            order = np.argsort(-(np.array(shortlist.relevance) + factor * corrections), kind="stable")
            scores[at] += ndcg(
                [bool(shortlist.relevant[rank]) for rank in order], shortlist.relevant.count(True)
            )
    return [float(score) for score in scores / len(shortlists)]


def fit_weight(reranker: Reranker, held_out: Sequence[Shortlist]) -> tuple[float, float]:
    """Set the weight that scores best, which may be 0. Returns nDCG@10 without it and with it."""
    reranker.weight = 1.0
    scores = score_by_weight(reranker, held_out, _WEIGHTS_TRIED)
    reranker.weight = _WEIGHTS_TRIED[scores.index(max(scores))]
    return scores[0], max(scores)
