"""MVAN's fast pair encoder: the telling terms of each side attend to those of the other."""

import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from models.matcher.lexicon import Lexicon
from models.matcher.mvan import VIEWS, Pair, PairEncoder
from schemas.terms import telling_terms

_TERMS_A_VIEW = (16, 72, 72)
_HIDDEN = 16
_ABSENT = -1e4


class _Side(NamedTuple):
    identities: Tensor  # [pairs, terms]; 0 is padding
    directions: Tensor  # [pairs, terms, width]
    traits: Tensor  # [pairs, terms, 5]
    weights: Tensor  # [pairs, terms], summing to one
    gist: Tensor  # [pairs, width]


class TermPairs(PairEncoder):
    width = 32
    dropout = 0.05
    learning_rate = 3e-3

    def __init__(self, lexicon: Lexicon, cached_views: int = 8192) -> None:
        super().__init__()
        self.lexicon = lexicon
        self._strengths = lexicon.vectors.norm(dim=1)
        self._directions = functional.normalize(lexicon.vectors)
        self._strengths /= self._strengths.mean()
        self._read = lru_cache(cached_views)(self._read_view)
        self.importance = nn.Sequential(nn.Linear(5, _HIDDEN), nn.Tanh(), nn.Linear(_HIDDEN, 1))
        self.sharpness = nn.Parameter(torch.tensor(2.5))
        self.compare = nn.Sequential(nn.Linear(9, _HIDDEN), nn.ReLU())
        self.summarise = nn.Sequential(nn.Linear(2 * _HIDDEN + 4, self.width), nn.GELU())
        self.view_marks = nn.Parameter(torch.zeros(len(VIEWS), self.width))

    def description(self) -> Mapping[str, Any]:
        return {"form": "terms"}

    def forward(self, pairs: Sequence[Pair]) -> Tensor:
        views = []
        for view, size in enumerate(_TERMS_A_VIEW):
            filing, candidate = (
                self._side([pair[side].terms[view] for pair in pairs], size) for side in (0, 1)
            )
            same = filing.identities[:, :, None] == candidate.identities[:, None]
            similarity = (filing.directions @ candidate.directions.mT).masked_fill(same, 1)
            covered = self._attend(filing, candidate, similarity, same)
            covering = self._attend(candidate, filing, similarity.mT, same.mT)
            overlap = (same * filing.weights[:, :, None] * candidate.weights[:, None]).sum((1, 2))
            overlap = overlap / (filing.weights.norm(dim=1) * candidate.weights.norm(dim=1))
            gist = (filing.gist * candidate.gist).sum(1)
            whole = 4 * torch.stack([overlap, (overlap + 1e-3).sqrt(), gist, gist**3], 1)
            views.append(self.summarise(torch.cat([covered, covering, whole], 1)))
        return torch.stack(views, 1) + self.view_marks

    def _attend(self, own: _Side, other: _Side, similarity: Tensor, same: Tensor) -> Tensor:
        """How well each term is answered by the other side, pooled by the term's importance."""
        attention = (similarity * self.sharpness.exp() + (other.weights[:, None] + 1e-9).log()).softmax(2)
        answers = [
            (attention * similarity).sum(2),
            (attention @ other.traits[..., :1])[..., 0],
            same.any(2).float(),
            (own.directions @ other.gist[..., None])[..., 0],
        ]
        compared: Tensor = self.compare(torch.cat([2 * torch.stack(answers, 2), own.traits], 2))
        return (own.weights[:, None] @ compared)[:, 0]

    def _side(self, texts: Sequence[str], size: int) -> _Side:
        # A filing meets many candidates, and is worked out once for them all.
        places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
        table = torch.from_numpy(np.stack([self._read(text, size) for text in places]))
        identities, counts, rarities, starts = table.unbind(2)
        rows = identities.long().masked_fill(identities >= len(self._strengths), 0)
        directions, strengths = functional.embedding(rows, self._directions), self._strengths[rows]
        gist = functional.normalize(((counts * rarities * strengths)[:, None] @ directions)[:, 0])
        typicality = (directions @ gist[..., None])[..., 0]
        traits = torch.stack([counts / 2, rarities / 5, strengths, starts, 2 * typicality], 2)
        importance = self.importance(traits)[..., 0] + (counts * rarities + 1e-6).log()
        weights = importance.masked_fill(identities == 0, _ABSENT).softmax(1)
        spread = torch.tensor([places[text] for text in texts])
        return _Side(
            *(part.index_select(0, spread) for part in (identities, directions, traits, weights, gist))
        )

    def _read_view(self, text: str, size: int) -> NDArray[np.float32]:
        """[size, 4]: the identity, damped count, rarity and order of appearance of the best terms."""
        counts = Counter(telling_terms(text))
        known, unknown = self.lexicon.rows, len(self._strengths)
        # An unknown term can still meet itself, by a number that a float holds exactly.
        identities = [known.get(term) or unknown + zlib.crc32(term.encode()) % 2**23 for term in counts]
        rarities = [self.lexicon.rarities[row if row < unknown else 0] for row in identities]
        damped = 1 + np.log(np.fromiter(counts.values(), np.float32))
        table = np.stack([identities, damped, rarities, np.log1p(np.arange(len(counts))) / 4], 1)
        best = table[np.argsort(-table[:, 1] * table[:, 2], kind="stable")[:size]]
        padded = np.zeros((size, 4), np.float32)
        padded[: len(best)] = best
        return padded
