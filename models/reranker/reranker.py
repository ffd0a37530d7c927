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

# Limits the penalty: a candidate with a distant text may be listed for its citations, which MVAN cannot see.
_MIN_CENTRED_LOGIT = -0.5


class RerankScore(NamedTuple):
    correction: float
    views: Views


@dataclass
class Reranker:
    name: str
    term_vectors: TermVectors
    network: Mvan
    weight: float  # Of MVAN's correction against retrieval's relevance, fitted on held-out queries.

    def idf(self, term: str) -> float:
        return self.term_vectors.idf(term)

    @torch.inference_mode()
    def score(self, filing: Patent, candidates: Sequence[Patent]) -> list[RerankScore]:
        """Corrections are centred on their mean, so they reorder the candidates without shifting them all."""
        if not candidates:
            return []
        comparisons = [Comparison(filing, candidates)]
        present = shared_views(comparisons)
        logits = self.network(comparisons, present).cpu()
        comparable = present.any(1)
        centred = (logits[:, -1] - logits[comparable, -1].mean()).clamp(min=_MIN_CENTRED_LOGIT)
        corrections = torch.where(comparable, self.weight * centred, 0)
        chances = logits[:, :-1].sigmoid().tolist()
        views = map(_view_scores, chances, present.tolist())
        return [RerankScore(*pair) for pair in zip(corrections.tolist(), views, strict=True)]

    def save(self, path: Path) -> None:
        trained = {name: weight for name, weight in self.network.named_parameters() if weight.requires_grad}
        description = {**self.network.pair_encoder.description(), "weight": self.weight}
        save_weights(path, trained | self.term_vectors.to_tensors(), {"matcher": json.dumps(description)})


def _view_scores(chances: Sequence[float], present: Sequence[bool]) -> Views:
    by_view = zip(VIEWS, chances, present, strict=True)
    return Views(**{view: round(chance, 3) for view, chance, is_present in by_view if is_present})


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
