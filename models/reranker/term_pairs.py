"""MVAN's fast pair encoder: the telling terms of each view attend to the other side's whole text."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from models.encoder.precision import has_fast_bfloat16
from models.reranker.mvan import VIEWS, Comparison, PairEncoder
from models.reranker.term_bags import TRAITS, BagReader
from models.reranker.term_vectors import TermVectors

_HIDDEN = 16
_ANSWERS = 5
_ABSENT = -1e4
# For each view, the pairs of texts whose likeness it is told: itself and the whole, on either side.
_OURS = torch.tensor([[view, view, -1, -1] for view in range(len(VIEWS))])
_THEIRS = torch.tensor([[view, -1, view, -1] for view in range(len(VIEWS))])


class TermPairs(PairEncoder):
    width = 32
    dropout = 0.05
    learning_rate = 3e-3

    def __init__(self, term_vectors: TermVectors, cached_patents: int = 4096) -> None:
        super().__init__()
        self._bags = BagReader(term_vectors, cached_patents)
        directions = self._bags.directions
        self._directions = directions.bfloat16() if has_fast_bfloat16(directions.device) else directions
        self.importance = nn.Sequential(nn.Linear(TRAITS, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, 1))
        self.sharpness = nn.Parameter(torch.tensor(2.3))
        self.compare = nn.Sequential(nn.Linear(_ANSWERS + TRAITS, _HIDDEN), nn.ReLU())
        self.summarise = nn.Sequential(nn.Linear(2 * _HIDDEN + 12, self.width), nn.GELU())
        self.view_marks = nn.Parameter(torch.zeros(len(VIEWS), self.width))

    def description(self) -> Mapping[str, Any]:
        return {"form": "terms"}

    def forward(self, comparisons: Sequence[Comparison]) -> Tensor:
        summaries: Tensor = self.summarise(torch.cat([self._likeness(one) for one in comparisons]))
        return summaries + self.view_marks

    def _likeness(self, comparison: Comparison) -> Tensor:
        """[candidates, views, features]. In the tensors of patents here, the filing comes first."""
        bags = [self._bags.read(patent.terms) for patent in (comparison.filing, *comparison.candidates)]
        rows, uses, traits, gists = (torch.from_numpy(np.stack(part)) for part in zip(*bags, strict=True))
        weights = (self.importance(traits).mT + torch.where(uses > 0, uses.log(), _ABSENT)).softmax(2)
        ours, theirs = weights[0], weights[1:]

        # One more direction, the gist of the whole, lets each term meet that too.
        directions = functional.embedding(functional.pad(rows, (0, 1)), self._directions)
        directions[:, -1] = gists[:, -1]
        products = (directions[1:] @ directions[0].T).float()
        similarity = products[:, :-1, :-1]
        # One table of affinities serves the attention in both directions.
        sharpness = self.sharpness.exp()
        affinity = torch.addcmul(-sharpness, similarity, sharpness).exp()
        their_mass = affinity @ ours.T
        our_mass = (affinity * theirs[:, -1, :, None]).sum(1)
        covered = self._answers(our_mass, similarity.amax(1), products[:, -1, :-1], traits[:1])
        covering = self._answers(their_mass[..., -1], similarity.amax(2), products[:, :-1, -1], traits[1:])

        norms = weights.norm(dim=2)
        overlap = ((theirs @ their_mass) / norms[1:, :, None] / norms[0])[:, _THEIRS, _OURS]
        mean_vector = (gists[1:] @ gists[0].T)[:, _THEIRS, _OURS]
        pooled = (ours[:-1] @ covered, theirs[:, :-1] @ covering)
        return torch.cat([*pooled, 4 * (overlap + 1e-3).sqrt(), 4 * mean_vector, 4 * mean_vector**3], 2)

    def _answers(self, mass: Tensor, best: Tensor, to_gist: Tensor, traits: Tensor) -> Tensor:
        """[candidates, terms, hidden]: how well the other side answers each term."""
        mass = mass + 1e-9
        answers = torch.stack([2 * best, best > 0.98, mass.log() / 4 + 1, 4 * mass.sqrt(), 2 * to_gist], 2)
        compared: Tensor = self.compare(torch.cat([answers, traits.expand(len(answers), -1, -1)], 2))
        return compared
