"""The paper's pair encoder: `[CLS] filing's view [SEP] candidate's view [SEP]` through one shared BERT."""

from collections.abc import Mapping, Sequence
from typing import Any

from torch import Tensor

from models.encoder import open_base
from models.encoder.precision import mixed_precision
from models.reranker.mvan import VIEWS, Comparison, PairEncoder, Patent, pairs_of
from schemas.patents.claims import independent_claims
from schemas.settings import Settings

_PAIR_TOKENS = 256


def _texts(patent: Patent) -> tuple[str, str, str]:
    event = patent.event
    return event.title, event.abstract, " ".join(independent_claims(event.claims))


class BertPairs(PairEncoder):
    dropout = 0.3
    learning_rate = 2e-5

    def __init__(self, settings: Settings, *, download: bool = True) -> None:
        super().__init__()
        self._encoder = open_base(settings, _PAIR_TOKENS, download=download)
        self.network = self._encoder.network
        self.width = self._encoder.dimensions

    def description(self) -> Mapping[str, Any]:
        return {"form": "joint", "base": self._encoder.name}

    def forward(self, comparisons: Sequence[Comparison]) -> Tensor:
        pairs = pairs_of(comparisons)
        texts = [
            view
            for filing, candidate in pairs
            for view in zip(_texts(filing), _texts(candidate), strict=True)
        ]
        with mixed_precision(self._encoder.device):
            vectors = self._encoder.vectors(self._encoder.tokenise_pairs(texts))
        # Unit vectors, brought back to the scale of a layer's output.
        scaled: Tensor = vectors.view(len(pairs), len(VIEWS), -1).cpu() * self.width**0.5
        return scaled
