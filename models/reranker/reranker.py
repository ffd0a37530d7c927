"""MVAN as the worker uses it: a correction to retrieval's relevance, and a score for each view."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch

from models.reranker.bert_pairs import BertPairs
from models.reranker.mvan import VIEWS, Comparison, Mvan, PairEncoder, Patent, shared_views
from models.reranker.term_pairs import TermPairs
from models.reranker.term_vectors import TermVectors
from models.store import find_weights, load_weights, save_weights, weights_id
from schemas.errors import ModelError
from schemas.result import Views
from schemas.settings import Settings

# A candidate whose text is far may be there for what cited it, which MVAN cannot see.
_LOWEST_VERDICT = -0.5


class RerankScore(NamedTuple):
    correction: float
    views: Views


@dataclass
class Reranker:
    name: str
    term_vectors: TermVectors
    network: Mvan
    weight: float  # MVAN's say against retrieval's, fitted on held-out queries.

    def idf(self, term: str) -> float:
        return self.term_vectors.idf(term)

    @torch.inference_mode()
    def score(self, filing: Patent, candidates: Sequence[Patent]) -> list[RerankScore]:
        """Corrections are measured from the mean, so they reorder the candidates without sinking them all."""
        if not candidates:
            return []
        comparisons = [Comparison(filing, candidates)]
        present = shared_views(comparisons)
        logits = self.network(comparisons, present).cpu()
        judged = present.any(1)
        above = (logits[:, -1] - logits[judged, -1].mean()).clamp(min=_LOWEST_VERDICT)
        corrections = torch.where(judged, self.weight * above, 0)
        return [
            RerankScore(
                correction,
                Views(**{v: round(p, 3) for v, p, ok in zip(VIEWS, chances, shared, strict=True) if ok}),
            )
            for correction, chances, shared in zip(
                corrections.tolist(), logits[:, :-1].sigmoid().tolist(), present.tolist(), strict=True
            )
        ]

    def save(self, path: Path) -> None:
        trained = {name: weight for name, weight in self.network.named_parameters() if weight.requires_grad}
        description = {**self.network.pair_encoder.description(), "weight": self.weight}
        save_weights(path, trained | self.term_vectors.to_tensors(), {"matcher": json.dumps(description)})


def load_reranker(settings: Settings, *, download: bool = False) -> Reranker:
    path = find_weights(settings, "matcher")
    tensors, metadata = load_weights(path)
    description = json.loads(metadata["matcher"])
    term_vectors = TermVectors.from_tensors(tensors)
    pair_encoder: PairEncoder
    if description["form"] == "joint":
        pair_encoder = BertPairs(
            settings.model_copy(update={"encoder": description["base"]}), download=download
        )
    else:
        pair_encoder = TermPairs(term_vectors)
    network = Mvan(pair_encoder)
    if any(
        name not in tensors or tensors[name].shape != weight.shape
        for name, weight in network.named_parameters()
        if weight.requires_grad
    ):
        raise ModelError(f"{path} does not hold this matcher's weights: restore it, or delete it")
    network.load_state_dict(tensors, strict=False)
    return Reranker(weights_id(path), term_vectors, network.eval(), description["weight"])
