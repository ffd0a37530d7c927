"""MVAN as the worker uses it: a correction to retrieval's relevance, and a score for each view."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch

from models.matcher.joint_pairs import JointPairs
from models.matcher.lexicon import Lexicon
from models.matcher.mvan import VIEWS, Comparison, Mvan, PairEncoder, Patent, shared_views
from models.matcher.term_pairs import TermPairs
from models.store import find_weights, load_weights, save_weights, weights_id
from schemas.errors import ModelError
from schemas.result import Views
from schemas.settings import Settings

# A candidate whose text is far may be there for what cited it, which MVAN cannot see.
_LOWEST_VERDICT = -0.5


class Verdict(NamedTuple):
    correction: float
    views: Views


@dataclass
class Matcher:
    name: str
    lexicon: Lexicon
    network: Mvan
    weight: float  # MVAN's say against retrieval's, fitted on held-out queries.

    def rarity(self, term: str) -> float:
        return self.lexicon.rarity(term)

    @torch.inference_mode()
    def judge(self, filing: Patent, candidates: Sequence[Patent]) -> list[Verdict]:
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
            Verdict(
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
        save_weights(path, trained | self.lexicon.to_tensors(), {"matcher": json.dumps(description)})


def load_matcher(settings: Settings, *, download: bool = False) -> Matcher:
    path = find_weights(settings, "matcher")
    tensors, metadata = load_weights(path)
    description = json.loads(metadata["matcher"])
    lexicon = Lexicon.from_tensors(tensors)
    pair_encoder: PairEncoder
    if description["form"] == "joint":
        pair_encoder = JointPairs(
            settings.model_copy(update={"encoder": description["base"]}), download=download
        )
    else:
        pair_encoder = TermPairs(lexicon)
    network = Mvan(pair_encoder)
    if any(
        name not in tensors or tensors[name].shape != weight.shape
        for name, weight in network.named_parameters()
        if weight.requires_grad
    ):
        raise ModelError(f"{path} does not hold this matcher's weights: restore it, or delete it")
    network.load_state_dict(tensors, strict=False)
    return Matcher(weights_id(path), lexicon, network.eval(), description["weight"])
