"""MVAN's fast pair encoder: the top terms of each view attend to the other side's whole text."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from models.encoder.precision import has_fast_bfloat16
from models.reranker.mvan import VIEWS, Comparison, PairEncoder
from models.reranker.term_bags import TERM_FEATURES, TermBagReader
from models.reranker.term_vectors import TermVectors

_HIDDEN = 16
_MATCH_FEATURES = 5
_MASKED = -1e4
_WHOLE = -1  # A bag's last text is the whole patent.
# Each view compares four pairs of texts: the view or the whole, of the filing and of the candidate.
_FILING_TEXTS = torch.tensor([[view, view, _WHOLE, _WHOLE] for view in range(len(VIEWS))])
_CANDIDATE_TEXTS = torch.tensor([[view, _WHOLE, view, _WHOLE] for view in range(len(VIEWS))])


class _Cosines(NamedTuple):
    """Between each candidate and the filing."""

    terms: Tensor  # [candidates, candidate's terms, filing's terms]
    filing_terms_to_mean: Tensor  # [candidates, filing's terms], against the candidate's mean vector
    candidate_terms_to_mean: Tensor  # [candidates, candidate's terms], against the filing's mean vector


class TermPairs(PairEncoder):
    width = 32
    dropout = 0.05
    learning_rate = 3e-3

    def __init__(self, term_vectors: TermVectors, cached_patents: int = 4096) -> None:
        super().__init__()
        self._bags = TermBagReader(term_vectors, cached_patents)
        unit_vectors = self._bags.unit_vectors
        self._unit_vectors = (
            unit_vectors.bfloat16() if has_fast_bfloat16(unit_vectors.device) else unit_vectors
        )
        self.importance = nn.Sequential(nn.Linear(TERM_FEATURES, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, 1))
        self.sharpness = nn.Parameter(torch.tensor(2.3))
        self.compare = nn.Sequential(nn.Linear(_MATCH_FEATURES + TERM_FEATURES, _HIDDEN), nn.ReLU())
        self.summarise = nn.Sequential(nn.Linear(2 * _HIDDEN + 12, self.width), nn.GELU())
        self.view_marks = nn.Parameter(torch.zeros(len(VIEWS), self.width))

    def description(self) -> Mapping[str, Any]:
        return {"form": "terms"}

    def forward(self, comparisons: Sequence[Comparison]) -> Tensor:
        summaries: Tensor = self.summarise(torch.cat([self._pair_features(one) for one in comparisons]))
        return summaries + self.view_marks

    def _pair_features(self, comparison: Comparison) -> Tensor:
        """[candidates, views, features]. In tensors of patents, row 0 is the filing."""
        bags = [self._bags.read(patent.terms) for patent in (comparison.filing, *comparison.candidates)]
        rows = _stack([bag.rows for bag in bags])
        tf_idf = _stack([bag.tf_idf for bag in bags])
        features = _stack([bag.features for bag in bags])
        mean_vectors = _stack([bag.mean_vectors for bag in bags])

        # [patents, texts, terms]: each term's share of each text, by TF-IDF and learned importance.
        weights = (self.importance(features).mT + torch.where(tf_idf > 0, tf_idf.log(), _MASKED)).softmax(2)
        filing_weights, candidate_weights = weights[0], weights[1:]

        # exp(sharpness * (cosine - 1)). One table serves the attention in both directions.
        cosines = self._cosines(rows, mean_vectors)
        sharpness = self.sharpness.exp()
        affinity = torch.addcmul(-sharpness, cosines.terms, sharpness).exp()
        # Each candidate term against each of the filing's texts; each filing term against a whole candidate.
        candidate_attention = affinity @ filing_weights.T
        filing_attention = (affinity * candidate_weights[:, _WHOLE, :, None]).sum(1)

        filing_matches = self._term_matches(
            filing_attention, cosines.terms.amax(1), cosines.filing_terms_to_mean, features[:1]
        )
        candidate_matches = self._term_matches(
            candidate_attention[..., _WHOLE],
            cosines.terms.amax(2),
            cosines.candidate_terms_to_mean,
            features[1:],
        )

        # Two scores for each pair of texts: the soft cosine of their terms, and that of their mean vectors.
        norms = weights.norm(dim=2)
        soft_cosine = (candidate_weights @ candidate_attention) / norms[1:, :, None] / norms[0]
        soft_cosine = soft_cosine[:, _CANDIDATE_TEXTS, _FILING_TEXTS]
        mean_cosine = (mean_vectors[1:] @ mean_vectors[0].T)[:, _CANDIDATE_TEXTS, _FILING_TEXTS]

        # The constants bring all features to a similar scale.
        by_view = [
            filing_weights[:_WHOLE] @ filing_matches,
            candidate_weights[:, :_WHOLE] @ candidate_matches,
            4 * (soft_cosine + 1e-3).sqrt(),
            4 * mean_cosine,
            4 * mean_cosine**3,
        ]
        return torch.cat(by_view, 2)

    def _cosines(self, rows: Tensor, mean_vectors: Tensor) -> _Cosines:
        # The whole text's mean vector is appended as one more term, so that one product gives every cosine.
        vectors = functional.embedding(functional.pad(rows, (0, 1)), self._unit_vectors)
        vectors[:, -1] = mean_vectors[:, _WHOLE]
        products = (vectors[1:] @ vectors[0].T).float()
        return _Cosines(products[:, :-1, :-1], products[:, -1, :-1], products[:, :-1, -1])

    def _term_matches(self, attention: Tensor, best: Tensor, to_mean: Tensor, features: Tensor) -> Tensor:
        """[candidates, terms, hidden]: how well the other side matches each term."""
        attention = attention + 1e-9
        is_exact = best > 0.98
        signals = [2 * best, is_exact, attention.log() / 4 + 1, 4 * attention.sqrt(), 2 * to_mean]
        inputs = torch.cat([torch.stack(signals, 2), features.expand(len(attention), -1, -1)], 2)
        matches: Tensor = self.compare(inputs)
        return matches


def _stack(arrays: Sequence[NDArray[Any]]) -> Tensor:
    return torch.from_numpy(np.stack(arrays))
