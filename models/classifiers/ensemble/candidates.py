"""One filing's candidate symbols, each with the evidence for it as a row of numbers.

No column names a symbol, so a symbol that only the neighbours know is scored like any other.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.classifiers.ensemble.symbols import LANGUAGES, UNKNOWN, Symbols
from models.classifiers.examples import CLASS, MAIN_GROUP, SECTION, SUBCLASS, Floats, Sample, SymbolPath
from models.classifiers.interface import NeighbourCounts

NEIGHBOUR_COUNTS = NeighbourCounts(by_vector=24, by_words=16)
CANDIDATES_PER_SOURCE = 8
# A sharp and a soft temperature for neighbours' votes: in cosine, and in shares of the best BM25 score.
_TEMPERATURES = np.array([[0.025, 0.08], [0.08, 0.25]])
_MOST_CODES = 12
_MARGIN_SHARPNESS, _LEAST_MARGIN = 5.0, -1.5
_SECTIONS_OFFERED = 3


class Table(NamedTuple):
    """One row for each path, and a last one that stands for "none of these"."""

    paths: list[SymbolPath]
    rows: Floats


def _softmax(scores: Floats) -> Floats:
    """All zeros where nothing is known."""
    powers = np.exp(scores - scores.max(initial=-1e9))
    shares: Floats = powers / max(powers.sum(), 1e-9)
    return shares


def _top(scores: Floats, least: float) -> list[int]:
    best = np.argsort(-scores)[:CANDIDATES_PER_SOURCE]
    return list(best[scores[best] > least].tolist())


def _root_and_log(shares: NDArray[Any]) -> list[NDArray[Any]]:
    return [np.sqrt(shares), np.log(shares + 1e-3)]


class _NeighbourVotes:
    """What the neighbours say of each symbol, at every level."""

    def __init__(self, sample: Sample) -> None:
        neighbours = [*sample.by_vector, *sample.by_words]
        self.places: dict[str, int] = {}
        self.children: dict[SymbolPath, dict[SymbolPath, None]] = defaultdict(dict)
        cells, worth = [], []
        for column, (labels, _) in enumerate(neighbours):
            paths = labels.paths[:_MOST_CODES]
            for rank, path in enumerate(paths):
                self.children[()][path[: SUBCLASS + 1]] = None
                if len(path) > MAIN_GROUP:
                    self.children[path[:MAIN_GROUP]][path] = None
                for symbol in path:
                    cells.append(self.places.setdefault(symbol, len(self.places)) * len(neighbours) + column)
                worth += [float(rank == 0) if labels.main_known else 1 / len(paths)] * len(path)
        shape = (len(self.places) + 1, len(neighbours))
        places = np.array(cells, int)
        right = np.bincount(places, worth, shape[0] * shape[1]).reshape(shape).clip(max=1)
        listed = np.bincount(places, minlength=shape[0] * shape[1]).reshape(shape) > 0

        gaps = np.full((len(neighbours), 2), np.inf)
        scores = np.array([neighbour.score for neighbour in neighbours])
        split = len(sample.by_vector)
        gaps[:split, 0] = scores[:split].max(initial=-1) - scores[:split]
        gaps[split:, 1] = 1 - scores[split:] / scores[split:].max(initial=1e-9)
        closeness = np.exp(-gaps[:, :, None] / _TEMPERATURES).reshape(-1, _TEMPERATURES.size)
        weights = closeness / closeness.sum(0).clip(min=1e-9)
        # Symbols by: four votes for it as the right symbol, and two for it as one of those listed.
        self.votes = np.hstack([right @ weights, listed @ weights[:, 1::2]])
        self.nearest = (listed[:, :, None] * closeness[:, 1::2]).max(1, initial=0)
        self.totals = self.votes.sum(1).tolist()

    def rows(self, paths: Sequence[SymbolPath], depth: int) -> list[int]:
        return [self.places.get(path[depth], UNKNOWN) for path in paths]

    def most_voted(self, parent: SymbolPath) -> list[SymbolPath]:
        ranked = sorted(self.children[parent], key=lambda path: -self.totals[self.places[path[-1]]])
        return ranked[:CANDIDATES_PER_SOURCE]


class Candidates:
    """`words` and `dense` score every symbol, with minus infinity for those that they do not know."""

    def __init__(self, symbols: Symbols, sample: Sample, words: Floats, dense: Floats) -> None:
        self.symbols, self.words, self.dense = symbols, words, dense
        self.neighbours = _NeighbourVotes(sample)
        self.uses = symbols.uses[LANGUAGES.index(sample.language)]
        count = len(symbols.subclasses)
        self.by_words, self.by_dense = (
            _softmax(words[:count] * _MARGIN_SHARPNESS),
            _softmax(dense[:count]),
        )
        cosines = [neighbour.score for neighbour in sample.by_vector]
        self.context = [
            sample.language == "zh",
            sample.vector is not None,
            bool(sample.by_vector),
            bool(sample.by_words),
            # How near the neighbours are tells a full back file from a thin one.
            max(cosines, default=0),
            min(cosines, default=0),
            words[:count].max(initial=_LEAST_MARGIN),
            self.by_dense.max(),
        ]

    def subclasses(self) -> Table:
        symbols = self.symbols
        blend = self.by_words + self.by_dense
        sections = symbols.ancestors[SECTION]
        likeliest = np.argsort(-np.bincount(sections, blend))[:_SECTIONS_OFFERED]
        section_best = [int(np.where(sections == section, blend, -1).argmax()) for section in likeliest]
        known = [*_top(self.by_words, 0), *_top(self.by_dense, 0), *section_best]
        paths = list(
            dict.fromkeys([*(symbols.subclasses[one] for one in known), *self.neighbours.most_voted(())])
        )
        places = self._places(paths)

        columns = []
        for probabilities in (self.by_words, self.by_dense):
            sums = [
                np.bincount(ancestors, probabilities)[ancestors[places]] for ancestors in symbols.ancestors
            ]
            columns += _root_and_log(
                np.column_stack([probabilities[places], *sums]) * (places != UNKNOWN)[:, None]
            )
        votes = self.neighbours.votes
        columns += [np.sqrt(votes[self.neighbours.rows(paths, depth), 1:4:2]) for depth in (SECTION, CLASS)]
        families = [symbols.families.get(path[-1], [UNKNOWN]) for path in paths]
        best_group = np.array([self.dense[family].max() for family in families]).clip(min=0)
        columns += [best_group, best_group - best_group.max()]
        return self._table(paths, places, votes[self.neighbours.rows(paths, SUBCLASS)], columns)

    def groups(self, subclass: SymbolPath) -> Table | None:
        """None if no main group of the subclass is known."""
        family = self.symbols.families.get(subclass[-1], np.array([UNKNOWN]))
        words, dense = self.words[family], self.dense[family]
        known = family[[*_top(words, -np.inf), *_top(dense, -np.inf)]].tolist()
        paths = [(*subclass, self.symbols.names[place]) for place in known]
        paths = list(dict.fromkeys([*paths, *self.neighbours.most_voted(subclass)]))
        if not paths:
            return None
        places = self._places(paths)
        margins, cosines = self.words[places].clip(min=_LEAST_MARGIN), self.dense[places].clip(min=0)
        parent = self.neighbours.votes[self.neighbours.rows([subclass], SUBCLASS)]
        within = self.neighbours.votes[self.neighbours.rows(paths, MAIN_GROUP)] / (parent + 0.03)
        columns = [margins - margins.max(), cosines, cosines - cosines.max(), np.sqrt(_softmax(15 * cosines))]
        columns += [np.sqrt(_softmax(_MARGIN_SHARPNESS * margins))]
        about_parent = [*np.sqrt(parent[0, -2:]), np.log(len(family))]
        return self._table(paths, places, within, columns, about_parent)

    def _places(self, paths: Sequence[SymbolPath]) -> NDArray[np.int64]:
        return np.array([self.symbols.places.get(path[-1], UNKNOWN) for path in paths])

    def _table(
        self,
        paths: list[SymbolPath],
        places: NDArray[np.int64],
        votes: NDArray[Any],
        columns: Sequence[NDArray[Any]],
        context: Sequence[float] = (),
    ) -> Table:
        """Adds the columns that both levels have."""
        margins = self.words[places]
        has_svm = margins > -np.inf
        right, listed = self.uses[places].T * has_svm
        evidence = np.column_stack(
            [
                *columns,
                *_root_and_log(votes),
                self.neighbours.nearest[self.neighbours.rows(paths, -1)],
                margins.clip(min=_LEAST_MARGIN),
                has_svm,
                self.dense[places] > -np.inf,
                np.log1p(right),
                (right + 1) / (listed + 2),
            ]
        )
        shared = [*self.context, *context]
        rows = np.zeros((len(paths) + 1, evidence.shape[1] + 1 + len(shared)), np.float32)
        rows[:-1, : evidence.shape[1]] = evidence
        rows[-1, evidence.shape[1]] = 1
        rows[:, -len(shared) :] = shared
        return Table(paths, rows)
