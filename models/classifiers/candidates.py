"""One filing's candidate symbols, each with the evidence for it as a row of numbers.

No column names a symbol, so a symbol that only the neighbours know is judged like any other.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.classifiers.examples import CLASS, MAIN_GROUP, SECTION, SUBCLASS, Floats, Lineage, Sample
from models.classifiers.interface import Reach
from models.classifiers.symbols import LANGUAGES, UNKNOWN, Symbols

REACH = Reach(by_vector=24, by_words=16)
FROM_EACH_SOURCE = 8
# How fast a neighbour's vote fades, sharply and gently: in cosine, and in shares of the best BM25 score.
_FADES = np.array([[0.025, 0.08], [0.08, 0.25]])
_MOST_CODES = 12
_MARGIN_SHARPNESS, _LEAST_MARGIN = 5.0, -1.5
_SECTIONS_OFFERED = 3


class Table(NamedTuple):
    """One row for each lineage, and a last one that stands for "none of these"."""

    lineages: list[Lineage]
    rows: Floats


def _softmax(scores: Floats) -> Floats:
    """All zeros where nothing is known."""
    powers = np.exp(scores - scores.max(initial=-1e9))
    shares: Floats = powers / max(powers.sum(), 1e-9)
    return shares


def _top(scores: Floats, least: float) -> list[int]:
    best = np.argsort(-scores)[:FROM_EACH_SOURCE]
    return list(best[scores[best] > least].tolist())


def _both_scales(shares: NDArray[Any]) -> list[NDArray[Any]]:
    return [np.sqrt(shares), np.log(shares + 1e-3)]


class _Tally:
    """What the neighbours say of each symbol, at every level."""

    def __init__(self, sample: Sample) -> None:
        neighbours = [*sample.by_vector, *sample.by_words]
        self.places: dict[str, int] = {}
        self.children: dict[Lineage, dict[Lineage, None]] = defaultdict(dict)
        cells, worth = [], []
        for column, (labels, _) in enumerate(neighbours):
            lineages = labels.lineages[:_MOST_CODES]
            for rank, lineage in enumerate(lineages):
                self.children[()][lineage[: SUBCLASS + 1]] = None
                if len(lineage) > MAIN_GROUP:
                    self.children[lineage[:MAIN_GROUP]][lineage] = None
                for symbol in lineage:
                    cells.append(self.places.setdefault(symbol, len(self.places)) * len(neighbours) + column)
                worth += [float(rank == 0) if labels.main_known else 1 / len(lineages)] * len(lineage)
        shape = (len(self.places) + 1, len(neighbours))
        places = np.array(cells, int)
        right = np.bincount(places, worth, shape[0] * shape[1]).reshape(shape).clip(max=1)
        listed = np.bincount(places, minlength=shape[0] * shape[1]).reshape(shape) > 0

        gaps = np.full((len(neighbours), 2), np.inf)
        scores = np.array([neighbour.score for neighbour in neighbours])
        split = len(sample.by_vector)
        gaps[:split, 0] = scores[:split].max(initial=-1) - scores[:split]
        gaps[split:, 1] = 1 - scores[split:] / scores[split:].max(initial=1e-9)
        closeness = np.exp(-gaps[:, :, None] / _FADES).reshape(-1, _FADES.size)
        weights = closeness / closeness.sum(0).clip(min=1e-9)
        # Symbols by: four votes for it as the right symbol, and two for it as one of those listed.
        self.votes = np.hstack([right @ weights, listed @ weights[:, 1::2]])
        self.nearest = (listed[:, :, None] * closeness[:, 1::2]).max(1, initial=0)
        self.totals = self.votes.sum(1).tolist()

    def rows(self, lineages: Sequence[Lineage], depth: int) -> list[int]:
        return [self.places.get(lineage[depth], UNKNOWN) for lineage in lineages]

    def favourites(self, parent: Lineage) -> list[Lineage]:
        ranked = sorted(self.children[parent], key=lambda lineage: -self.totals[self.places[lineage[-1]]])
        return ranked[:FROM_EACH_SOURCE]


class Candidates:
    """`words` and `meaning` score every symbol, with minus infinity for those that they do not know."""

    def __init__(self, symbols: Symbols, sample: Sample, words: Floats, meaning: Floats) -> None:
        self.symbols, self.words, self.meaning = symbols, words, meaning
        self.tally = _Tally(sample)
        self.uses = symbols.uses[LANGUAGES.index(sample.language)]
        count = len(symbols.subclasses)
        self.by_words, self.by_meaning = (
            _softmax(words[:count] * _MARGIN_SHARPNESS),
            _softmax(meaning[:count]),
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
            self.by_meaning.max(),
        ]

    def subclasses(self) -> Table:
        symbols = self.symbols
        blend = self.by_words + self.by_meaning
        sections = symbols.ancestors[SECTION]
        likeliest = np.argsort(-np.bincount(sections, blend))[:_SECTIONS_OFFERED]
        leaders = [int(np.where(sections == section, blend, -1).argmax()) for section in likeliest]
        known = [*_top(self.by_words, 0), *_top(self.by_meaning, 0), *leaders]
        lineages = list(
            dict.fromkeys([*(symbols.subclasses[one] for one in known), *self.tally.favourites(())])
        )
        places = self._places(lineages)

        columns = []
        for beliefs in (self.by_words, self.by_meaning):
            sums = [np.bincount(ancestors, beliefs)[ancestors[places]] for ancestors in symbols.ancestors]
            columns += _both_scales(np.column_stack([beliefs[places], *sums]) * (places != UNKNOWN)[:, None])
        votes = self.tally.votes
        columns += [np.sqrt(votes[self.tally.rows(lineages, depth), 1:4:2]) for depth in (SECTION, CLASS)]
        families = [symbols.families.get(lineage[-1], [UNKNOWN]) for lineage in lineages]
        best_group = np.array([self.meaning[family].max() for family in families]).clip(min=0)
        columns += [best_group, best_group - best_group.max()]
        return self._table(lineages, places, votes[self.tally.rows(lineages, SUBCLASS)], columns)

    def groups(self, subclass: Lineage) -> Table | None:
        """None if no main group of the subclass is known."""
        family = self.symbols.families.get(subclass[-1], np.array([UNKNOWN]))
        words, meaning = self.words[family], self.meaning[family]
        known = family[[*_top(words, -np.inf), *_top(meaning, -np.inf)]].tolist()
        lineages = [(*subclass, self.symbols.names[place]) for place in known]
        lineages = list(dict.fromkeys([*lineages, *self.tally.favourites(subclass)]))
        if not lineages:
            return None
        places = self._places(lineages)
        margins, cosines = self.words[places].clip(min=_LEAST_MARGIN), self.meaning[places].clip(min=0)
        parent = self.tally.votes[self.tally.rows([subclass], SUBCLASS)]
        within = self.tally.votes[self.tally.rows(lineages, MAIN_GROUP)] / (parent + 0.03)
        columns = [margins - margins.max(), cosines, cosines - cosines.max(), np.sqrt(_softmax(15 * cosines))]
        columns += [np.sqrt(_softmax(_MARGIN_SHARPNESS * margins))]
        about_parent = [*np.sqrt(parent[0, -2:]), np.log(len(family))]
        return self._table(lineages, places, within, columns, about_parent)

    def _places(self, lineages: Sequence[Lineage]) -> NDArray[np.int64]:
        return np.array([self.symbols.places.get(lineage[-1], UNKNOWN) for lineage in lineages])

    def _table(
        self,
        lineages: list[Lineage],
        places: NDArray[np.int64],
        votes: NDArray[Any],
        columns: Sequence[NDArray[Any]],
        context: Sequence[float] = (),
    ) -> Table:
        """Adds the columns that both levels have."""
        margins = self.words[places]
        worded = margins > -np.inf
        right, listed = self.uses[places].T * worded
        evidence = np.column_stack(
            [
                *columns,
                *_both_scales(votes),
                self.tally.nearest[self.tally.rows(lineages, -1)],
                margins.clip(min=_LEAST_MARGIN),
                worded,
                self.meaning[places] > -np.inf,
                np.log1p(right),
                (right + 1) / (listed + 2),
            ]
        )
        shared = [*self.context, *context]
        rows = np.zeros((len(lineages) + 1, evidence.shape[1] + 1 + len(shared)), np.float32)
        rows[:-1, : evidence.shape[1]] = evidence
        rows[-1, evidence.shape[1]] = 1
        rows[:, -len(shared) :] = shared
        return Table(lineages, rows)
