"""Trains the default: its sources on most of the examples, and then its judges on the rest."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from models.classifiers.candidates import Candidates
from models.classifiers.examples import MAIN_GROUP, SUBCLASS, Example, Labels, Sample
from models.classifiers.fusion import Fusion
from models.classifiers.interface import Prediction
from models.classifiers.judge import FOLDS, Case, train_judge
from models.classifiers.lexicon import train_lexicon
from models.classifiers.meaning import train_meaning
from models.classifiers.progress import Arrays, file_in, remembered
from models.classifiers.symbols import LANGUAGES, Symbols, symbols_of
from schemas.batches import batched

MOST_WEIGHTS = 1_750_000
# The judges learn with the whole back file loaded, with thinner ones, and with none.
INDEX_SHARES = (1.0, 1 / 12, 1 / 300)
FORGOTTEN_SHARE = 0.15
_SUBCLASSES_A_CASE = 3


class Conditions(NamedTuple):
    """One of the states that an office may be in."""

    index_share: float
    use_vectors: bool = True
    forgetful: bool = False  # Some symbols are hidden from the sources, as if training had never met them.


FULL, EMPTY = Conditions(1.0), Conditions(0.0)
_ALL_CONDITIONS = (
    *(Conditions(share) for share in (*INDEX_SHARES, 0.0)),
    Conditions(1.0, forgetful=True),
    Conditions(1.0, use_vectors=False),
    Conditions(0.0, use_vectors=False),
)


def _candidates(
    fusion: Fusion, samples: Sequence[Sample], conditions: Conditions, generator: np.random.Generator
) -> Iterator[Candidates]:
    symbols = fusion.symbols
    if not conditions.index_share:
        samples = [sample._replace(by_vector=(), by_words=()) for sample in samples]
    if not conditions.use_vectors:
        samples = [sample._replace(vector=None, by_vector=()) for sample in samples]
    for batch in batched(samples, 128):
        words, meaning = fusion.scores(batch)
        if conditions.forgetful:
            # Chosen with no regard to the answers, or being unknown would itself be a clue.
            hidden = generator.random(words.shape) < FORGOTTEN_SHARE
            for name, family in symbols.families.items():
                hidden[:, family] |= hidden[:, symbols.places[name], None]
            words[hidden] = meaning[hidden] = -np.inf
        yield from (Candidates(symbols, *one) for one in zip(batch, words, meaning, strict=True))


def _group_cases(filing: Candidates, labels: Labels, fold: int) -> Iterator[Case]:
    parents = dict.fromkeys(lineage[:MAIN_GROUP] for lineage in labels.lineages if len(lineage) > MAIN_GROUP)
    for parent in list(parents)[:_SUBCLASSES_A_CASE]:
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
            train = partial(train_lexicon, own, symbols, most_weights=most)
            parts[str(language)] = remembered(file_in(folder, f"words-{language}.safetensors"), train)
    train = partial(train_meaning, examples, symbols, file_in(folder, "meaning.pt"))
    return parts | {"meaning": remembered(file_in(folder, "meaning.safetensors"), train)}


def train_fusion(
    examples: Sequence[Example],
    held_out: Mapping[float, Sequence[Example]],
    *,
    encoder: str,
    titles: Sequence[Example] = (),
    folder: Path | None = None,
) -> tuple[Fusion, list[list[Prediction]]]:
    """The method, and its honest predictions for the held-out examples on a full index and on an empty one.

    `held_out` has the same examples for each of `INDEX_SHARES`, with neighbours from that share of the rest.
    """
    symbols = symbols_of(examples, titles)
    parts = _train_sources(examples, titles, symbols, folder)
    fusion, generator = Fusion(symbols, parts, encoder), np.random.default_rng(0)

    def candidates(conditions: Conditions, rows: slice = slice(None)) -> Iterator[Candidates]:
        samples = [example.sample for example in held_out[conditions.index_share or 1.0][rows]]
        return _candidates(fusion, samples, conditions, generator)

    subclass_cases: list[Case] = []
    group_cases: list[Case] = []
    for conditions in tqdm(_ALL_CONDITIONS, "held-out evidence", mininterval=2):
        for row, filing in enumerate(candidates(conditions)):
            labels, fold = held_out[1.0][row].labels, row % FOLDS
            subclass_cases.append(
                Case(filing.subclasses(), labels.right(SUBCLASS), labels.listed(SUBCLASS), fold)
            )
            group_cases += _group_cases(filing, labels, fold)
    parts["subclass"] = train_judge(subclass_cases, "judge of subclasses")
    parts["group"] = train_judge(group_cases, "judge of main groups")
    fusion = Fusion(symbols, parts, encoder)

    trials = []
    for conditions in (FULL, EMPTY):
        predictions = [Prediction({})] * len(held_out[1.0])
        for fold in range(FOLDS):
            rows = slice(fold, None, FOLDS)
            predictions[rows] = fusion.judged(list(candidates(conditions, rows)), fold)
        trials.append(predictions)
    return fusion, trials
