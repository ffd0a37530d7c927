"""One filing's candidate symbols, each with a row of features for a ranker.

No feature names a symbol, so a symbol that only the neighbours know is scored like any other.
A saved ranker depends on the order of the features. Those from the profiles and the prototypes come only with
a model that knows whole symbols.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.classifiers.ensemble.neighbour_votes import NeighbourVotes
from models.classifiers.ensemble.profiles import ProfileScores
from models.classifiers.ensemble.subgroups import Subgroups
from models.classifiers.ensemble.symbols import LANGUAGES, UNKNOWN, Symbols
from models.classifiers.examples import (
    CLASS,
    MAIN_GROUP,
    SECTION,
    SUBCLASS,
    SUBGROUP,
    Floats,
    Sample,
    SymbolPath,
)

CANDIDATES_PER_SOURCE, SUBGROUP_CANDIDATES = 8, 14
_MARGIN_SHARPNESS, _LEAST_MARGIN = 5.0, -1.5
_SECTIONS_OFFERED = 3
# Added to a parent's votes before its children's are divided by them, so that a stray vote stays small.
_VOTE_SMOOTHING, _SUBGROUP_VOTE_SMOOTHING = 0.03, 0.01

Column = NDArray[Any]


class Table(NamedTuple):
    """One row for each path, and a last one that stands for "none of these"."""

    paths: list[SymbolPath]
    rows: Floats


class SourceScores(NamedTuple):
    """For one filing. `svm` and `dense` score each of `Symbols`, with minus infinity for the unknown."""

    svm: Floats
    dense: Floats
    profiles: ProfileScores | None
    prototypes: Floats  # Cosines, over the places of `Subgroups`.


def _softmax(scores: Floats) -> Floats:
    """All zeros where nothing is known."""
    powers = np.exp(scores - scores.max(initial=-1e9))
    shares: Floats = powers / max(powers.sum(), 1e-9)
    return shares


def _top(scores: Floats, least: float) -> list[int]:
    best = np.argsort(-scores)[:CANDIDATES_PER_SOURCE]
    return list(best[scores[best] > least].tolist())


def _root_and_log(shares: Column) -> list[Column]:
    return [np.sqrt(shares), np.log(shares + 1e-3)]


def _with_gap_to_best(scores: Column) -> list[Column]:
    return [scores, scores - scores.max(0)]


def _use_features(uses: Column) -> list[Column]:
    right, listed = uses.T
    return [np.log1p(right), (right + 1) / (listed + 2)]


def _table(paths: list[SymbolPath], features: Column, context: Sequence[float]) -> Table:
    """A row is the candidate's features, the mark of "none of these", and what all candidates share."""
    rows = np.zeros((len(paths) + 1, features.shape[1] + 1 + len(context)), np.float32)
    rows[:-1, : features.shape[1]] = features
    rows[-1, features.shape[1]] = 1
    rows[:, -len(context) :] = context
    return Table(paths, rows)


class Candidates:
    def __init__(self, symbols: Symbols, subgroups: Subgroups, sample: Sample, scores: SourceScores) -> None:
        self.symbols, self.subgroups = symbols, subgroups
        self.svm, self.dense, self.profiles, self.prototypes = scores
        self.neighbours = NeighbourVotes(sample)
        self.uses = symbols.uses[LANGUAGES.index(sample.language)]
        count = len(symbols.subclasses)
        self.by_svm = _softmax(self.svm[:count] * _MARGIN_SHARPNESS)
        self.by_dense = _softmax(self.dense[:count])
        cosines = [neighbour.score for neighbour in sample.by_vector]
        self.context = [
            sample.language == "zh",
            sample.vector is not None,
            bool(sample.by_vector),
            bool(sample.by_words),
            # How near the neighbours are tells a full back file from a thin one.
            max(cosines, default=0),
            min(cosines, default=0),
            self.svm[:count].max(initial=_LEAST_MARGIN),
            self.by_dense.max(),
        ]

    def under(self, parent: SymbolPath) -> Table | None:
        """The main groups of a subclass, or the whole symbols of a main group. None if none is known."""
        return self._main_groups(parent) if len(parent) == MAIN_GROUP else self._whole_symbols(parent)

    def subclasses(self) -> Table:
        symbols, neighbours = self.symbols, self.neighbours
        blend = self.by_svm + self.by_dense
        sections = symbols.ancestors[SECTION]
        likeliest = np.argsort(-np.bincount(sections, blend))[:_SECTIONS_OFFERED]
        section_best = [int(np.where(sections == section, blend, -1).argmax()) for section in likeliest]
        known = [symbols.subclasses[place] for place in (*_top(self.by_svm, 0), *_top(self.by_dense, 0))]
        known += [symbols.subclasses[place] for place in section_best]
        paths = list(dict.fromkeys([*known, *neighbours.most_voted(SUBCLASS)[:CANDIDATES_PER_SOURCE]]))
        places = self._places(paths)

        columns = []
        for shares in (self.by_svm, self.by_dense):
            of_ancestors = [np.bincount(level, shares)[level[places]] for level in symbols.ancestors]
            stacked = np.column_stack([shares[places], *of_ancestors])
            columns += _root_and_log(stacked * (places != UNKNOWN)[:, None])
        for depth in (SECTION, CLASS):
            columns.append(np.sqrt(neighbours.votes[neighbours.rows(paths, depth), 1:4:2]))
        families = [symbols.families.get(path[-1], [UNKNOWN]) for path in paths]
        columns += _with_gap_to_best(np.array([self.dense[family].max() for family in families]).clip(min=0))
        columns += self._common_features(paths, places, neighbours.votes[neighbours.rows(paths, SUBCLASS)])
        return _table(paths, np.column_stack(columns), self.context)

    def _main_groups(self, subclass: SymbolPath) -> Table | None:
        neighbours = self.neighbours
        family = self.symbols.families.get(subclass[-1], np.array([UNKNOWN]))
        known = family[[*_top(self.svm[family], -np.inf), *_top(self.dense[family], -np.inf)]].tolist()
        paths = [(*subclass, self.symbols.names[place]) for place in known]
        paths += neighbours.most_voted(MAIN_GROUP, subclass)[:CANDIDATES_PER_SOURCE]
        paths = list(dict.fromkeys(paths))
        if not paths:
            return None
        places = self._places(paths)
        margins, cosines = self.svm[places].clip(min=_LEAST_MARGIN), self.dense[places].clip(min=0)
        [parent_votes] = neighbours.votes[neighbours.rows([subclass], SUBCLASS)]
        votes = neighbours.votes[neighbours.rows(paths, MAIN_GROUP)] / (parent_votes + _VOTE_SMOOTHING)
        columns = [
            margins - margins.max(),
            *_with_gap_to_best(cosines),
            np.sqrt(_softmax(15 * cosines)),
            np.sqrt(_softmax(_MARGIN_SHARPNESS * margins)),
            *self._common_features(paths, places, votes),
        ]
        about_parent = [*np.sqrt(parent_votes[-2:]), np.log(len(family))]
        return _table(paths, np.column_stack(columns), [*self.context, *about_parent])

    def _places(self, paths: Sequence[SymbolPath]) -> NDArray[np.int64]:
        return np.array([self.symbols.places.get(path[-1], UNKNOWN) for path in paths])

    def _common_features(
        self, paths: Sequence[SymbolPath], places: NDArray[np.int64], votes: Column
    ) -> list[Column]:
        """The features that subclasses and main groups both have."""
        margins = self.svm[places]
        has_svm = margins > -np.inf
        columns = [
            *_root_and_log(votes),
            self.neighbours.nearest[self.neighbours.rows(paths, len(paths[0]) - 1)],
            margins.clip(min=_LEAST_MARGIN),
            has_svm,
            self.dense[places] > -np.inf,
            *_use_features(self.uses[places] * has_svm[:, None]),
        ]
        if self.profiles:
            spans = [self.subgroups.span(path[-1]) for path in paths]
            for cosines in (self.profiles.title, self.profiles.centroid, self.prototypes):
                columns += _with_gap_to_best(np.array([cosines[span].max() for span in spans]))
        return columns

    def _whole_symbols(self, main_group: SymbolPath) -> Table | None:
        tree, neighbours = self.subgroups.tree(main_group[-1]), self.neighbours
        if not self.profiles or not tree.names:
            return None
        title, centroid, uses = (scores[tree.places] for scores in self.profiles)
        prototype = self.prototypes[tree.places]
        paths = [(*main_group, name) for name in tree.names]
        rows = neighbours.rows(paths, SUBGROUP)
        [parent_votes] = neighbours.votes[neighbours.rows([main_group], MAIN_GROUP)]
        votes = neighbours.votes[rows] / (parent_votes + _SUBGROUP_VOTE_SMOOTHING)
        use_share = uses[:, 1] / (uses[:, 1].sum() + 1)
        soft_vote = votes[:, -2:].mean(1)

        rough_score = np.sqrt(soft_vote) + np.sqrt(use_share) + 3 * (title + centroid) + prototype
        rough_score[0] = np.inf  # The main group itself is always a possible answer.
        best = np.argsort(-rough_score, kind="stable")[:SUBGROUP_CANDIDATES]

        # Evidence for a symbol's ancestors and descendants is evidence for its branch of the tree.
        evidence = np.column_stack([title, centroid, np.sqrt(soft_vote), np.sqrt(use_share), prototype])
        evidence_below_top = evidence * (np.arange(len(paths)) > 0)[:, None]
        ancestors, descendants = tree.above[best], tree.above.T[best]
        depth = ancestors.sum(1)
        columns = [
            *_root_and_log(votes[best]),
            neighbours.nearest[rows][best],
            *_with_gap_to_best(np.sqrt(evidence[best, :2])),
            *_with_gap_to_best(prototype[best]),
            np.sqrt(_softmax(15 * prototype[best])),
            (ancestors[:, :, None] * evidence_below_top).max(1),
            ancestors @ evidence_below_top / depth.clip(min=1)[:, None],
            (descendants[:, :, None] * evidence).max(1),
            *_root_and_log(use_share[best]),
            *_use_features(uses[best]),
            uses[best, 1] > 0,
            depth,
            depth == 0,
            np.log1p(descendants.sum(1)),
        ]
        about_parent = [*np.sqrt(parent_votes[-2:]), np.log(len(paths)), np.log1p(uses[:, 1].sum())]
        about_parent += [*evidence.max(0)]
        return _table([paths[row] for row in best], np.column_stack(columns), [*self.context, *about_parent])
