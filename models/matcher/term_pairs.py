"""MVAN's fast pair encoder: the telling terms of each side attend to those of the other."""

import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from models.encoder.precision import has_fast_bfloat16
from models.matcher.lexicon import Lexicon
from models.matcher.mvan import VIEWS, Pair, PairEncoder
from schemas.terms import telling_terms

_TERMS_A_VIEW = (16, 72, 72)
_HIDDEN = 16
_ABSENT = -1e4
# An unknown term draws one of this many random directions, so it can meet itself and little else.
_UNKNOWN_ROWS = 16384


class _View(NamedTuple):
    """One view's most telling terms, padded to a fixed number."""

    rows: NDArray[np.int64]
    traits: NDArray[np.float32]  # [terms, 5]: count, rarity, strength, first place, typicality
    gist: NDArray[np.float32]


class _Side(NamedTuple):
    directions: Tensor  # [pairs, terms + 1, width]; the last is the gist
    traits: Tensor
    weights: Tensor  # [pairs, terms], summing to one


class TermPairs(PairEncoder):
    width = 32
    dropout = 0.05
    learning_rate = 3e-3

    def __init__(self, lexicon: Lexicon, cached_views: int = 8192) -> None:
        super().__init__()
        self.lexicon = lexicon
        unknown = torch.randn(
            _UNKNOWN_ROWS, lexicon.vectors.shape[1], generator=torch.Generator().manual_seed(0)
        )
        strengths = lexicon.vectors.norm(dim=1)
        self._strengths = functional.pad(strengths / strengths.mean(), (0, _UNKNOWN_ROWS)).numpy()
        self._rarities = np.array(lexicon.rarities + lexicon.rarities[:1] * _UNKNOWN_ROWS, np.float32)
        directions = functional.normalize(torch.cat([lexicon.vectors, unknown]))
        self._exact_directions = directions.numpy()
        self._directions = directions.bfloat16() if has_fast_bfloat16(directions.device) else directions
        self._read = lru_cache(cached_views)(self._read_view)
        self.importance = nn.Sequential(nn.Linear(5, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, 1))
        self.sharpness = nn.Parameter(torch.tensor(2.3))
        self.compare = nn.Sequential(nn.Linear(10, _HIDDEN), nn.ReLU())
        self.summarise = nn.Sequential(nn.Linear(2 * _HIDDEN + 4, self.width), nn.GELU())
        self.view_marks = nn.Parameter(torch.zeros(len(VIEWS), self.width))

    def description(self) -> Mapping[str, Any]:
        return {"form": "terms"}

    def forward(self, pairs: Sequence[Pair]) -> Tensor:
        return (
            torch.stack([self._view_vectors(pairs, view) for view in range(len(VIEWS))], 1) + self.view_marks
        )

    def _view_vectors(self, pairs: Sequence[Pair], view: int) -> Tensor:
        size = _TERMS_A_VIEW[view]
        filing, candidate = (self._side([pair[side].terms[view] for pair in pairs], size) for side in (0, 1))
        products = filing.directions @ candidate.directions.mT
        similarity, gist = products[:, :-1, :-1].float(), products[:, -1, -1].float()
        # One table of affinities serves the attention in both directions.
        affinity = ((similarity - 1) * self.sharpness.exp()).exp()
        tables = (similarity, affinity, affinity * similarity)
        covered, overlap = self._attend(filing, candidate, products[:, :-1, -1].float(), tables, 2)
        covering, _ = self._attend(candidate, filing, products[:, -1, :-1].float(), tables, 1)
        whole = 4 * torch.stack([overlap, (overlap + 1e-3).sqrt(), gist, gist**3], 1)
        vectors: Tensor = self.summarise(torch.cat([covered, covering, whole], 1))
        return vectors

    def _attend(
        self, own: _Side, other: _Side, to_gist: Tensor, tables: Sequence[Tensor], over: int
    ) -> tuple[Tensor, Tensor]:
        """How well the other side answers each term, pooled by importance; and the two sides' soft cosine."""
        similarity, affinity, weighted = tables

        def summed(table: Tensor, values: Tensor) -> Tensor:
            return (table * values.unsqueeze(3 - over)).sum(over)

        mass = summed(affinity, other.weights) + 1e-9
        attended = summed(weighted, other.weights) / mass
        exact = (similarity.amax(over) > 0.98).float()
        answers = torch.stack([2 * attended, mass.log() / 4 + 1, 4 * mass.sqrt(), exact, 2 * to_gist], 2)
        compared = self.compare(torch.cat([answers, own.traits], 2))
        overlap = (own.weights * mass).sum(1) / (own.weights.norm(dim=1) * other.weights.norm(dim=1))
        return (own.weights[..., None] * compared).sum(1), overlap

    def _side(self, texts: Sequence[str], size: int) -> _Side:
        views = [self._read(text, size) for text in texts]
        rows, traits, gists = (torch.from_numpy(np.stack(part)) for part in zip(*views, strict=True))
        directions = functional.embedding(functional.pad(rows, (0, 1)), self._directions)
        directions[:, -1] = gists
        importance = self.importance(traits)[..., 0] + (traits[..., 0] * traits[..., 1] + 1e-6).log()
        return _Side(directions, traits, importance.masked_fill(rows == 0, _ABSENT).softmax(1))

    def _read_view(self, text: str, size: int) -> _View:
        counts = Counter(telling_terms(text))
        terms = list(counts)
        rows = np.fromiter(map(self.lexicon.rows.get, terms, repeat(0)), np.int64, len(terms))
        unknown = np.flatnonzero(rows == 0).tolist()
        drawn = [zlib.crc32(terms[place].encode()) % _UNKNOWN_ROWS for place in unknown]
        rows[unknown] = np.add(drawn, len(self.lexicon.rarities))
        damped = 1 + np.log(np.fromiter(counts.values(), np.float32, len(counts)))
        best = np.argsort(-damped * self._rarities[rows], kind="stable")[:size]
        rows, damped = rows[best], damped[best]
        rarities, strengths, directions = (
            self._rarities[rows],
            self._strengths[rows],
            self._exact_directions[rows],
        )
        gist = (damped * rarities * strengths) @ directions
        gist /= np.sqrt(gist @ gist) + 1e-9
        view = _View(np.zeros(size, np.int64), np.zeros((size, 5), np.float32), gist)
        view.rows[: len(rows)] = rows
        view.traits.T[:, : len(rows)] = (
            damped / 2,
            rarities / 5,
            strengths,
            np.log1p(best) / 4,
            directions @ gist * 2,
        )
        return view
