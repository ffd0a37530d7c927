"""MVAN (Yin et al.): a vector for each view of a pair, fused by attention, with a head on each."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional

from schemas.event import Event

VIEWS = ("title", "abstract", "claims")
HEADS = 8
# The weights of the title's, abstract's, claims' and fused loss. The paper tunes them and gives none.
MULTI_VIEW = (0.2, 0.2, 0.2, 1.0)


class Patent(Protocol):
    @property
    def event(self) -> Event: ...

    @property
    def terms(self) -> tuple[str, ...]:
        """The space-joined terms of each view."""


class Comparison(NamedTuple):
    """One filing with its candidates. Tensors of pairs list the comparisons in order."""

    filing: Patent
    candidates: Sequence[Patent]


def pairs_of(comparisons: Sequence[Comparison]) -> list[tuple[Patent, Patent]]:
    return [(filing, candidate) for filing, candidates in comparisons for candidate in candidates]


class PairEncoder(nn.Module):
    """Lets a filing and a candidate attend to each other: `forward` gives [pairs, views, width]."""

    width: int
    dropout: float
    learning_rate: float

    def description(self) -> Mapping[str, Any]:
        """What `load_reranker` needs to build this encoder again."""
        raise NotImplementedError


def shared_views(comparisons: Sequence[Comparison]) -> Tensor:
    """[pairs, views]: where both sides have text."""
    pairs = pairs_of(comparisons)
    filings = torch.tensor([has_views(filing) for filing, _ in pairs])
    candidates = torch.tensor([has_views(candidate) for _, candidate in pairs])
    return filings & candidates


def has_views(patent: Patent) -> list[bool]:
    return [bool(terms) for terms in patent.terms]


class Mvan(nn.Module):
    def __init__(self, pair_encoder: PairEncoder, *, attention: bool = True) -> None:
        super().__init__()
        width = pair_encoder.width
        self.pair_encoder = pair_encoder
        self.dropout = nn.Dropout(pair_encoder.dropout)
        self.fusion = nn.MultiheadAttention(width, HEADS, batch_first=True) if attention else None
        self.heads = nn.Linear(width, len(VIEWS) + 1)

    def parameter_groups(self) -> list[dict[str, Any]]:
        """For an optimiser. The new layers learn faster than a pretrained encoder may."""
        new_layers = [
            weight for name, weight in self.named_parameters() if not name.startswith("pair_encoder.")
        ]
        rate = self.pair_encoder.learning_rate
        return [
            {"params": list(self.pair_encoder.parameters()), "lr": rate},
            {"params": new_layers, "lr": max(rate, 2e-4)},
        ]

    def forward(self, comparisons: Sequence[Comparison], present: Tensor) -> Tensor:
        """[pairs, 4] logits: each view's, then the fused one. Views that are not `present` are masked."""
        views = self.dropout(self.pair_encoder(comparisons).float())
        present = present.to(views.device)
        mixed = views
        if self.fusion is not None:
            # A pair with no view at all must still attend to something; the mean below discards it.
            masked = ~present & present.any(1, keepdim=True)
            mixed = views + self.fusion(views, views, views, key_padding_mask=masked, need_weights=False)[0]
        fused = (mixed * present[..., None]).sum(1) / present.sum(1, keepdim=True).clamp(min=1)
        logits: Tensor = self.heads(torch.cat([views, fused[:, None]], 1))
        return logits.diagonal(dim1=1, dim2=2)


def multi_view_loss(
    logits: Tensor, present: Tensor, labels: Tensor, weights: Sequence[float] = MULTI_VIEW
) -> Tensor:
    """The weighted sum of the four heads' cross-entropies, with both classes weighted equally."""
    labels, present = labels.to(logits.device), present.to(logits.device)
    counted = torch.cat([present, present.any(1, keepdim=True)], 1)
    balance = torch.where(labels > 0, 1 / labels.sum().clamp(min=1), 1 / (1 - labels).sum().clamp(min=1)) / 2
    losses = functional.binary_cross_entropy_with_logits(
        logits, labels[:, None].expand_as(logits), reduction="none"
    )
    return (losses * counted * balance[:, None] * logits.new_tensor(weights)).sum()
