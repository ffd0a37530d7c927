"""MVAN as the worker uses it: a correction to retrieval's relevance, and a score for each view."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch

from models.matcher.joint_pairs import JointPairs
from models.matcher.lexicon import Lexicon
from models.matcher.mvan import VIEWS, Mvan, PairEncoder, Patent, shared_views
from models.matcher.term_pairs import TermPairs
from models.store import find_weights, load_weights, save_weights, weights_id
from schemas.errors import ModelError
from schemas.result import Views
from schemas.settings import Settings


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
    def judge(self, filing: Patent, candidates: Sequence[Patent], cited: Sequence[int] = ()) -> list[Verdict]:
        """The corrections average to nothing, so they reorder these candidates without sinking them all.

        `cited` are the places of those cited against a similar patent. Text never lowers them.
        """
        if not candidates:
            return []
        pairs = [(filing, candidate) for candidate in candidates]
        present = shared_views(pairs)
        logits = self.network(pairs, present).cpu()
        judged = present.any(1)
        corrections = torch.where(judged, self.weight * (logits[:, -1] - logits[judged, -1].mean()), 0)
        corrections[list(cited)] = corrections[list(cited)].clamp(min=0)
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
    missing = network.load_state_dict(tensors, strict=False).missing_keys
    if any(network.get_parameter(name).requires_grad for name in missing):
        raise ModelError(f"{path} lacks some of its weights: restore it, or run `patsift train matcher`")
    return Matcher(weights_id(path), lexicon, network.eval(), description["weight"])
