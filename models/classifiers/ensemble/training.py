"""Trains the default method in three steps.

The sources learn from all but the held-out examples. The rankers learn from the sources' scores for the
held-out ones. The sources then learn again, from everything.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from models.classifiers.checkpoints import Arrays, file_in
from models.classifiers.ensemble.candidates import Candidates, SourceScores
from models.classifiers.ensemble.model import BATCH, RANKER_PARTS, Ensemble
from models.classifiers.ensemble.ranker import FOLDS, Case, train_ranker
from models.classifiers.ensemble.sources_training import Titles, train_sources
from models.classifiers.ensemble.symbols import Symbols
from models.classifiers.examples import MAIN_GROUP, SUBCLASS, SUBGROUP, Example, Labels, balanced_weights
from models.classifiers.interface import Prediction
from schemas.batches import batched

# The rankers learn with the whole back file loaded, with thinner ones, and with none.
INDEX_SHARES = (1.0, 1 / 12, 1 / 300)
HIDDEN_SHARE = 0.15
_PARENTS_PER_EXAMPLE = 3
_LEAST_WEIGHT = 0.25  # Of an example from a very large field.
# Of a large held-out set, each condition but the full index takes about this many examples.
_EXAMPLES_PER_CONDITION = 1500

# The same examples for each of `INDEX_SHARES`, with neighbours from that share of the other examples.
HeldOut = Mapping[float, Sequence[Example]]


class Conditions(NamedTuple):
    """The index and the encoder that an office may have."""

    index_share: float
    use_vectors: bool = True
    hide_symbols: bool = False  # Some are hidden from the sources, as if training had never met them.


FULL, EMPTY = Conditions(1.0), Conditions(0.0)
_ALL_CONDITIONS = (
    *(Conditions(share) for share in (*INDEX_SHARES, 0.0)),
    Conditions(1.0, hide_symbols=True),
    Conditions(1.0, use_vectors=False),
    Conditions(0.0, use_vectors=False),
)


def train_ensemble(
    examples: Sequence[Example],
    held_out: HeldOut,
    *,
    encoder: str,
    titles: Titles,
    folder: Path | None = None,
) -> tuple[Ensemble, list[list[Prediction]]]:
    """The method, and its out-of-fold predictions of the held-out examples, on a full and an empty index."""
    symbols, sources = train_sources(examples, titles, file_in(folder, "without-held-out"))
    rankers = train_rankers(Ensemble(symbols, sources, encoder), held_out)
    provisional = Ensemble(symbols, sources | rankers, encoder)
    trials = [predict_out_of_fold(provisional, held_out, conditions) for conditions in (FULL, EMPTY)]
    symbols, sources = train_sources([*examples, *held_out[1.0]], titles, file_in(folder, "all"))
    return Ensemble(symbols, sources | rankers, encoder), trials


def train_rankers(sources: Ensemble, held_out: HeldOut) -> dict[str, Arrays]:
    examples = held_out[1.0]
    weights = balanced_weights(
        [f"{sample.language} {labels.paths[0][SUBCLASS]}" for sample, labels in examples]
    )
    # A retired symbol's successor is a guess that the sources share, and would make the rankers too sure.
    usable = [row for row, example in enumerate(examples) if example.labels.current]
    stride = max(len(usable) // _EXAMPLES_PER_CONDITION, 1)
    cases: dict[int, list[Case]] = {depth: [] for depth in RANKER_PARTS}
    for number, conditions in enumerate(tqdm(_ALL_CONDITIONS, "held-out features", mininterval=2)):
        for rows in batched(usable if conditions == FULL else usable[number % stride :: stride], BATCH):
            for row, filing in zip(rows, _candidates(sources, held_out, rows, conditions), strict=True):
                for case in _cases(
                    filing, examples[row].labels, row % FOLDS, max(weights[row], _LEAST_WEIGHT)
                ):
                    cases[len(case.table.paths[0]) - 1].append(case)
    return {name: train_ranker(cases[depth], f"{name} ranker") for depth, name in RANKER_PARTS.items()}


def predict_out_of_fold(ensemble: Ensemble, held_out: HeldOut, conditions: Conditions) -> list[Prediction]:
    count = len(held_out[1.0])
    predictions: dict[int, Prediction] = {}
    for fold in tqdm(range(FOLDS), "held-out predictions", mininterval=2):
        for rows in batched(range(fold, count, FOLDS), BATCH):
            ranked = ensemble.rank(_candidates(ensemble, held_out, rows, conditions), fold)
            predictions.update(zip(rows, ranked, strict=True))
    return [predictions[row] for row in range(count)]


def _candidates(
    ensemble: Ensemble, held_out: HeldOut, rows: Sequence[int], conditions: Conditions
) -> list[Candidates]:
    samples = [held_out[conditions.index_share or 1.0][row].sample for row in rows]
    if not conditions.index_share:
        samples = [sample._replace(by_vector=(), by_words=()) for sample in samples]
    if not conditions.use_vectors:
        samples = [sample._replace(vector=None, by_vector=()) for sample in samples]
    scores = ensemble.source_scores(samples)
    if conditions.hide_symbols:
        for row, own in zip(rows, scores, strict=True):
            _hide_symbols(ensemble, own, np.random.default_rng(row))
    return ensemble.candidates(samples, scores)


def _hide_symbols(ensemble: Ensemble, scores: SourceScores, generator: np.random.Generator) -> None:
    """They are chosen with no regard to the answers, or being unknown would itself be a clue."""
    symbols: Symbols = ensemble.symbols
    hidden = generator.random(len(scores.svm)) < HIDDEN_SHARE
    for place in np.flatnonzero(hidden[: len(symbols.subclasses)]):
        subclass = symbols.names[place]
        hidden[symbols.families.get(subclass, [])] = True
        if scores.profiles:
            span = ensemble.subgroups.span(subclass)
            scores.profiles.title[span] = scores.profiles.centroid[span] = scores.prototypes[span] = 0
    scores.svm[hidden] = scores.dense[hidden] = -np.inf


def _cases(filing: Candidates, labels: Labels, fold: int, weight: float) -> Iterator[Case]:
    """A case for the subclasses, and one under each of the example's own subclasses and main groups."""
    yield Case(filing.subclasses(), labels.right(SUBCLASS), labels.listed(SUBCLASS), fold, weight)
    for depth in (MAIN_GROUP, SUBGROUP):
        parents = dict.fromkeys(path[:depth] for path in labels.paths if len(path) > depth)
        for parent in list(parents)[:_PARENTS_PER_EXAMPLE]:
            if table := filing.under(parent):
                right = labels.right(depth) if parent[-1] in labels.right(depth - 1) else []
                yield Case(table, right, labels.listed(depth), fold, weight)
