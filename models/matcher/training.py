"""Teaches MVAN to correct retrieval's order, and measures how much say it has earned."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from models.matcher import Matcher
from models.matcher.mvan import Mvan, Pair, Patent, multi_view_loss, shared_views
from models.training import fit
from schemas.scores import ndcg

_RIVALS = 6
_GROUPS_A_STEP = 24
_VIEW_DROPOUT = 0.15
# A stranger from another list shows the view heads what no relation looks like. Retrieval puts it this low.
_STRANGER_GAP = 5.0
_WEIGHTS_TRIED = (0.0, 0.25, 0.5, 0.75, 1.0, 1.25)


class Shortlist(NamedTuple):
    """Retrieval's best candidates for one filing. `right` is None where nobody can say."""

    filing: Patent
    candidates: list[Patent]
    relevance: list[float]
    right: list[bool | None]
    cited: Sequence[int] = ()


class _Group(NamedTuple):
    """A right candidate, then wrong ones."""

    pairs: list[Pair]
    relevance: list[float]


def _groups(lists: Sequence[Shortlist], generator: random.Random, most_a_list: int) -> list[_Group]:
    groups = []
    for listed in lists:
        shapes = [tuple(map(bool, candidate.terms)) for candidate in listed.candidates]
        right = [place for place, verdict in enumerate(listed.right) if verdict]
        for place in generator.sample(right, min(len(right), most_a_list)):
            # Rivals have the same fields as the right one, or MVAN would learn which sources get cited.
            wrong = [
                at for at, shape in enumerate(shapes) if listed.right[at] is False and shape == shapes[place]
            ]
            if wrong:
                places = [place, *(generator.sample(wrong, len(wrong)) * _RIVALS)[:_RIVALS]]
                candidates = [*(listed.candidates[at] for at in places), generator.choice(lists).filing]
                relevance = [*(listed.relevance[at] for at in places), min(listed.relevance) - _STRANGER_GAP]
                groups.append(_Group([(listed.filing, candidate) for candidate in candidates], relevance))
    return generator.sample(groups, len(groups))


def _loss(network: Mvan, groups: Sequence[_Group]) -> Tensor:
    pairs = [pair for group in groups for pair in group.pairs]
    shared = shared_views(pairs)
    kept = shared & (torch.rand(shared.shape) > _VIEW_DROPOUT)
    present = torch.where(kept.any(1, keepdim=True), kept, shared)
    logits = network(pairs, present).cpu()
    relevance = torch.tensor([group.relevance for group in groups])
    corrected = relevance - relevance[:, :-1].mean(1, keepdim=True) + logits[:, -1].view_as(relevance)
    first = torch.zeros(len(groups), dtype=torch.int64)
    labels = functional.one_hot(first, relevance.shape[1]).flatten().float()
    heads = torch.cat([logits[:, :-1], corrected.view(-1, 1)], 1)
    return multi_view_loss(heads, present, labels) + functional.cross_entropy(corrected, first)


def teach(
    network: Mvan,
    lists: Sequence[Shortlist],
    *,
    epochs: int,
    most_a_list: int,
    label: str,
    checkpoint: Path | None = None,
) -> None:
    generator = random.Random(0)
    groups = [group for _ in range(epochs) for group in _groups(lists, generator, most_a_list)]
    fit(
        network,
        torch.optim.Adam(network.parameter_groups()),
        lambda step: _loss(network, groups[step * _GROUPS_A_STEP : (step + 1) * _GROUPS_A_STEP]),
        steps=-(-len(groups) // _GROUPS_A_STEP),
        label=label,
        checkpoint=checkpoint,
        fingerprint=str(sum(sum(group.relevance) for group in groups)),
    )


def score_by_weight(matcher: Matcher, lists: Sequence[Shortlist], factors: Sequence[float]) -> list[float]:
    """Mean nDCG@10 within the lists, with the matcher's corrections multiplied by each factor."""
    scores = np.zeros(len(factors))
    for listed in lists:
        corrections = np.array(
            [verdict.correction for verdict in matcher.judge(listed.filing, listed.candidates, listed.cited)]
        )
        for at, factor in enumerate(factors):
            order = np.argsort(-(np.array(listed.relevance) + factor * corrections), kind="stable")
            scores[at] += ndcg([bool(listed.right[place]) for place in order], listed.right.count(True))
    return [float(score) for score in scores / len(lists)]


def fit_weight(matcher: Matcher, held_out: Sequence[Shortlist]) -> tuple[float, float]:
    """Give MVAN the weight that does best, which may be none. Returns nDCG@10 without it and with it."""
    matcher.weight = 1.0
    scores = score_by_weight(matcher, held_out, _WEIGHTS_TRIED)
    matcher.weight = _WEIGHTS_TRIED[scores.index(max(scores))]
    return scores[0], max(scores)
