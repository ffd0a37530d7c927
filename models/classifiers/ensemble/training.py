"""Trains the default: its sources on most of the examples, and then its rankers on the rest."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from models.classifiers.checkpoints import Arrays, checkpointed, file_in
from models.classifiers.ensemble.candidates import Candidates
from models.classifiers.ensemble.dense import train_dense
from models.classifiers.ensemble.model import Ensemble
from models.classifiers.ensemble.ranker import FOLDS, Case, train_ranker
from models.classifiers.ensemble.svm import train_svm
from models.classifiers.ensemble.symbols import LANGUAGES, Symbols, symbols_of
from models.classifiers.examples import MAIN_GROUP, SUBCLASS, Example, Labels, Sample
from models.classifiers.interface import Prediction
from schemas.batches import batched

MOST_WEIGHTS = 1_750_000
# The rankers learn with the whole back file loaded, with thinner ones, and with none.
INDEX_SHARES = (1.0, 1 / 12, 1 / 300)
HIDDEN_SHARE = 0.15
_SUBCLASSES_PER_CASE = 3


class Conditions(NamedTuple):
    """The index and the encoder that an office may have."""

    index_share: float
    use_vectors: bool = True
    hide_symbols: bool = False  # Some symbols are hidden from the sources, as if training had never met them.


FULL, EMPTY = Conditions(1.0), Conditions(0.0)
_ALL_CONDITIONS = (
    *(Conditions(share) for share in (*INDEX_SHARES, 0.0)),
    Conditions(1.0, hide_symbols=True),
    Conditions(1.0, use_vectors=False),
    Conditions(0.0, use_vectors=False),
)


def _candidates(
    ensemble: Ensemble, samples: Sequence[Sample], conditions: Conditions, generator: np.random.Generator
) -> Iterator[Candidates]:
    symbols = ensemble.symbols
    if not conditions.index_share:
        samples = [sample._replace(by_vector=(), by_words=()) for sample in samples]
    if not conditions.use_vectors:
        samples = [sample._replace(vector=None, by_vector=()) for sample in samples]
    for batch in batched(samples, 128):
        words, dense = ensemble.scores(batch)
        if conditions.hide_symbols:
            # Chosen with no regard to the answers, or being unknown would itself be a clue.
            hidden = generator.random(words.shape) < HIDDEN_SHARE
            for name, family in symbols.families.items():
                hidden[:, family] |= hidden[:, symbols.places[name], None]
            words[hidden] = dense[hidden] = -np.inf
        yield from (Candidates(symbols, *one) for one in zip(batch, words, dense, strict=True))


def _group_cases(filing: Candidates, labels: Labels, fold: int) -> Iterator[Case]:
    parents = dict.fromkeys(path[:MAIN_GROUP] for path in labels.paths if len(path) > MAIN_GROUP)
    for parent in list(parents)[:_SUBCLASSES_PER_CASE]:
        if table := filing.groups(parent):
            right = labels.right(MAIN_GROUP) if parent[-1] in labels.right(SUBCLASS) else []
            yield Case(table, right, labels.listed(MAIN_GROUP), fold)


def _train_sources(
    examples: Sequence[Example], titles: Sequence[Example], symbols: Symbols, folder: Path | None
) -> dict[str, Arrays]:
    parts = {}
    for language in LANGUAGES:
        if own := [one for one in (*examples, *titles) if one.sample.language == language]:
            most = MOST_WEIGHTS * len(own) // (len(examples) + len(titles))
            train = partial(train_svm, own, symbols, most_weights=most)
            parts[str(language)] = checkpointed(file_in(folder, f"words-{language}.safetensors"), train)
    train = partial(train_dense, examples, symbols, file_in(folder, "meaning.pt"))
    return parts | {"meaning": checkpointed(file_in(folder, "meaning.safetensors"), train)}


def train_ensemble(
    examples: Sequence[Example],
    held_out: Mapping[float, Sequence[Example]],
    *,
    encoder: str,
    titles: Sequence[Example] = (),
    folder: Path | None = None,
) -> tuple[Ensemble, list[list[Prediction]]]:
    """The method, and its out-of-fold predictions of the held-out examples, on a full and an empty index.

    `held_out` has the same examples for each of `INDEX_SHARES`, with neighbours from that share of the rest.
    """
    symbols = symbols_of(examples, titles)
    parts = _train_sources(examples, titles, symbols, folder)
    ensemble, generator = Ensemble(symbols, parts, encoder), np.random.default_rng(0)

    def candidates(conditions: Conditions, rows: slice = slice(None)) -> Iterator[Candidates]:
        samples = [example.sample for example in held_out[conditions.index_share or 1.0][rows]]
        return _candidates(ensemble, samples, conditions, generator)

    subclass_cases: list[Case] = []
    group_cases: list[Case] = []
    for conditions in tqdm(_ALL_CONDITIONS, "held-out evidence", mininterval=2):
        for row, filing in enumerate(candidates(conditions)):
            labels, fold = held_out[1.0][row].labels, row % FOLDS
            subclass_cases.append(
                Case(filing.subclasses(), labels.right(SUBCLASS), labels.listed(SUBCLASS), fold)
            )
            group_cases += _group_cases(filing, labels, fold)
    parts["subclass"] = train_ranker(subclass_cases, "ranker of subclasses")
    parts["group"] = train_ranker(group_cases, "ranker of main groups")
    ensemble = Ensemble(symbols, parts, encoder)

    trials = []
    for conditions in (FULL, EMPTY):
        predictions = [Prediction({})] * len(held_out[1.0])
        for fold in range(FOLDS):
            rows = slice(fold, None, FOLDS)
            predictions[rows] = ensemble.ranked(list(candidates(conditions, rows)), fold)
        trials.append(predictions)
    return ensemble, trials
