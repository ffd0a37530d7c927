"""Trains any of the classifiers on labelled records, and calibrates it on those held out."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from models.classifiers.albert.mcfn import Ablation
from models.classifiers.calibration import calibrate
from models.classifiers.checkpoints import fingerprint_of
from models.classifiers.classifier import Classifier, open_classifier
from models.classifiers.ensemble.sources_training import Titles
from models.classifiers.ensemble.training import INDEX_SHARES, train_ensemble
from models.classifiers.examples import SUBCLASS, Example
from models.classifiers.interface import Method, Prediction
from models.classifiers.scoring import LevelScore, Outcomes
from models.encoder import Encoder, load_encoder
from patsift.training.labelled import Record, fill_vectors, split_records
from patsift.training.neighbourhood import with_known_neighbours
from schemas.errors import InvalidInputError, ModelError
from schemas.settings import Settings

FEWEST_RECORDS = 20
# The default can hold out more, because its sources learn from those records afterwards.
HELD_OUT, HELD_OUT_BY_DEFAULT = 1000, 9000


class Recipe(NamedTuple):
    method: str = "default"
    # For bigru and mcfn.
    encoder: str | None = None
    epochs: int = 4
    max_tokens: int = 300
    freeze: bool = False
    ablation: Ablation | None = None
    # For lda.
    topics: int | None = None
    sweeps: int = 300
    plain: bool = False  # The labels are not IPC symbols.


class Trained(NamedTuple):
    classifier: Classifier
    held_out: Sequence[Example]
    score: LevelScore  # Of the subclass, on the held-out examples.


def train_classifier(
    settings: Settings,
    records: Sequence[Record],
    recipe: Recipe,
    *,
    titles: Titles | None = None,
    checkpoints: Path | None = None,
) -> Trained:
    """A run that is killed leaves its progress under `checkpoints`, where the same run finds it again."""
    rest, held = split_records(records, HELD_OUT_BY_DEFAULT if recipe.method == "default" else HELD_OUT)
    _check_enough(records, rest)
    encoder = load_encoder(settings) if recipe.method == "default" else None
    folder = None
    if checkpoints:
        texts = ((record.document.key, record.example.sample.texts, record.labels) for record in records)
        basis = encoder.name if encoder else settings.encoder
        folder = checkpoints / fingerprint_of([recipe, basis, titles, fingerprint_of(texts)])
        for other_run in set(checkpoints.glob("*")) - {folder}:
            shutil.rmtree(other_run)

    method: Method
    if encoder:
        method, held_out, trials = _train_default(settings, encoder, rest, held, titles or {}, folder)
    else:
        method = _train_paper_method(settings, [record.example for record in rest], recipe, folder)
        held_out = [record.example for record in held]
        trials = [method.predict([example.sample for example in held_out])]
    classifier, samples = (
        Classifier(recipe.method, method, plain=recipe.plain),
        [one.sample for one in held_out],
    )
    classifier.calibrations = calibrate(held_out, [classifier.completed(samples, trial) for trial in trials])
    results = classifier.suggestions(samples, trials[0])
    score = Outcomes.of(results, [example.labels for example in held_out], SUBCLASS).score()
    return Trained(classifier, held_out, score)


def score_of_present(settings: Settings, trained: Trained) -> LevelScore | None:
    """How the default now in use does on the same held-out examples. None if it is not in working order."""
    encoder = trained.classifier.method.stored().facts["encoder"]
    try:
        present = open_classifier(settings.model_copy(update={"classifier": "default"}), encoder)
    except ModelError:
        return None
    samples, labels = zip(*trained.held_out, strict=True)
    return Outcomes.of(present.classify(samples), labels, SUBCLASS).score()


def _check_enough(records: Sequence[Record], rest: Sequence[Record]) -> None:
    if len(records) < FEWEST_RECORDS:
        raise InvalidInputError(f"training needs {FEWEST_RECORDS} labelled records, not {len(records)}")
    if len({symbol for record in rest for symbol in record.labels.right(SUBCLASS)}) < 2:
        raise InvalidInputError(
            "training needs at least two different labels or subclasses, in unrelated records"
        )


def _train_default(
    settings: Settings,
    encoder: Encoder,
    rest: Sequence[Record],
    held: Sequence[Record],
    titles: Titles,
    folder: Path | None,
) -> tuple[Method, list[Example], list[list[Prediction]]]:
    fill_vectors(settings, encoder, [record.document for record in (*rest, *held)], folder)
    held_out = with_known_neighbours(held, rest, INDEX_SHARES)
    examples = [record.example for record in rest]
    method, trials = train_ensemble(examples, held_out, encoder=encoder.name, titles=titles, folder=folder)
    return method, held_out[1.0], trials


def _train_paper_method(
    settings: Settings, examples: Sequence[Example], recipe: Recipe, folder: Path | None
) -> Method:
    if recipe.method == "lda":
        from models.classifiers.lda.model import train_lda

        return train_lda(examples, topics=recipe.topics, sweeps=recipe.sweeps, folder=folder)
    from models.classifiers.albert.backbone import open_backbone
    from models.classifiers.albert.model import Design, train_albert

    backbone = open_backbone(settings, recipe.encoder, max_tokens=recipe.max_tokens, frozen=recipe.freeze)
    design = Design(recipe.method, recipe.ablation)
    return train_albert(examples, backbone, design, epochs=recipe.epochs, folder=folder)
