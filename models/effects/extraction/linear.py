"""Linear models over a clause's terms, whose logits are added to the networks'.

With a few thousand labels they match the networks but make other mistakes, so the sum beats both.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain, pairwise
from typing import Self

import numpy as np
import torch
from scipy.sparse import csr_array

from models.effects.extraction.network import Clause
from models.effects.extraction.words import units_of
from models.effects.space import Vectors
from models.store import to_int8

_MAX_TERMS = 45_000
_MIN_COUNT = 3
# Each model's share of the summed logits, chosen on held-out labels.
_NETWORK_SHARE = 0.5
_EFFECT_SCALE = 0.5
_EFFECT_OFFSET = 0.4
_KIND_SCALE = 2.5
_MAIN_SCALE = 3.0
_TITLE_KIND_SHARE = 0.2
# The logit of a kind that the training labels lack.
_UNSEEN = -2.0


def terms_of(*clauses: Clause) -> set[str]:
    """Chinese characters and English stems, alone and in pairs. Pairs include the clause's two ends."""
    terms: set[str] = set()
    for clause in clauses:
        units = units_of(clause.words)
        terms.update(units, map(" ".join, pairwise(("^", *units, "$"))))
    return terms


@dataclass
class LinearModels:
    """Each weight matrix has a row for each term, and a last row of intercepts."""

    term_ids: dict[str, int]
    idf: Vectors
    weights: dict[str, Vectors] = field(default_factory=dict)
    network_share: float = _NETWORK_SHARE

    @classmethod
    def empty(cls, kinds: int) -> Self:
        """Adds nothing, and leaves the networks their whole logits."""
        widths = {"effect": 1, "kind": kinds, "main": kinds}
        weights = {name: np.zeros((1, width), np.float32) for name, width in widths.items()}
        return cls({}, np.zeros(0, np.float32), weights, network_share=1.0)

    def effect_logits(self, clauses: Sequence[Clause]) -> Vectors:
        """That each clause states an effect."""
        return self._apply("effect", [terms_of(clause) for clause in clauses])[:, 0]

    def kind_logits(self, clauses: Sequence[Clause]) -> Vectors:
        return self._apply("kind", [terms_of(clause) for clause in clauses])

    def main_logits(self, patents: Sequence[Sequence[Clause]]) -> Vectors:
        """Which kind each patent is mainly about, from its title followed by its effect clauses.

        This is what puts a radiator's cooling before the "simple structure" that every abstract claims.
        """
        whole = self._apply("main", [terms_of(*patent) for patent in patents])
        return whole + _TITLE_KIND_SHARE * self.kind_logits([title for title, *_ in patents])

    def _apply(self, name: str, rows: Sequence[set[str]]) -> Vectors:
        weights = self.weights[name]
        logits: Vectors = self._tf_idf(rows) @ weights[:-1] + weights[-1]
        return logits

    def _tf_idf(self, rows: Sequence[set[str]]) -> csr_array:
        ids = [sorted(self.term_ids[term] for term in terms if term in self.term_ids) for terms in rows]
        columns = np.fromiter(chain.from_iterable(ids), np.int32)
        counts = [len(row) for row in ids]
        row_of = np.repeat(np.arange(len(ids)), counts)
        values = self.idf[columns]
        lengths = np.sqrt(np.bincount(row_of, values**2)).astype(np.float32)
        starts = np.array([0, *accumulate(counts)], np.int32)
        return csr_array((values / lengths[row_of], columns, starts), (len(ids), len(self.idf)))

    @classmethod
    def fitted(
        cls,
        effects: Sequence[tuple[Clause, bool]],
        kinds: Sequence[tuple[Clause, int]],
        mains: Sequence[tuple[Sequence[Clause], int]],
        kind_count: int,
    ) -> Self:
        """From clauses with and without an effect, effect clauses' kinds, and patents' main kinds."""
        from sklearn.linear_model import LogisticRegression, Ridge
        from sklearn.svm import LinearSVC

        effect_rows = [terms_of(clause) for clause, _ in effects]
        kind_rows = [terms_of(clause) for clause, _ in kinds]
        main_rows = [terms_of(*patent) for patent, _ in mains]
        # Most clauses state no effect, so the terms of those that do are chosen first.
        everywhere = Counter(chain(*effect_rows, *kind_rows, *main_rows))
        in_effects = Counter(chain(*kind_rows, *main_rows))
        common = [term for term, count in everywhere.items() if count >= _MIN_COUNT]
        common.sort(key=lambda term: (-everywhere[term] - 10 * in_effects[term], term))
        terms = common[:_MAX_TERMS]
        row_count = len(effect_rows) + len(kind_rows) + len(main_rows)
        idf = 1 + np.log(row_count / np.array([everywhere[term] for term in terms], np.float32))
        models = cls({term: number for number, term in enumerate(terms)}, idf)

        is_effect = [answer for _, answer in effects]
        models.weights["effect"] = np.zeros((len(terms) + 1, 1), np.float32)
        if len(set(is_effect)) > 1:
            marker = LogisticRegression(C=10, solver="liblinear", random_state=0)
            marker.fit(models._tf_idf(effect_rows), is_effect)
            models.weights["effect"] = _EFFECT_SCALE * _stacked(marker.coef_, marker.intercept_)
            models.weights["effect"][-1] += _EFFECT_OFFSET

        by_kind = np.zeros((len(terms) + 1, kind_count), np.float32)
        by_kind[-1] = _UNSEEN
        matrix, answers = models._tf_idf(kind_rows), np.array([kind for _, kind in kinds])
        if len(seen := np.unique(answers)) > 1:
            for kind in seen:
                svm = LinearSVC(C=0.4, random_state=0).fit(matrix, answers == kind)
                by_kind[:, [kind]] = _stacked(svm.coef_, svm.intercept_)
        models.weights["kind"] = _KIND_SCALE * by_kind

        models.weights["main"] = np.zeros_like(by_kind)
        if mains:
            ridge = Ridge().fit(models._tf_idf(main_rows), np.eye(kind_count)[[kind for _, kind in mains]])
            models.weights["main"] = _MAIN_SCALE * _stacked(ridge.coef_, ridge.intercept_)
        return models

    def tensors(self) -> dict[str, torch.Tensor]:
        """What `from_tensors` needs besides the terms. Weights are stored as bytes."""
        tensors = {"linear.idf": torch.from_numpy(self.idf).half()}
        for name, weights in self.weights.items():
            rounded, scales = to_int8(torch.from_numpy(weights.T))
            tensors |= {f"linear.{name}": rounded, f"linear.{name}.scale": scales}
        return tensors

    @classmethod
    def from_tensors(cls, terms: Sequence[str], tensors: Mapping[str, torch.Tensor]) -> Self:
        weights = {
            name: (tensors[f"linear.{name}"] * tensors[f"linear.{name}.scale"]).T.contiguous().numpy()
            for name in ("effect", "kind", "main")
        }
        term_ids = {term: number for number, term in enumerate(terms)}
        return cls(term_ids, tensors["linear.idf"].float().numpy(), weights)


def _stacked(coefficients: Vectors, intercepts: Vectors) -> Vectors:
    return np.vstack([coefficients.T, intercepts]).astype(np.float32)
