"""A method with its calibration: what the worker loads, and what training saves."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from models.classifiers.calibration import ROUTING_PRECISION
from models.classifiers.completion import complete
from models.classifiers.examples import Sample
from models.classifiers.interface import Method, ModelState, Prediction
from models.classifiers.suggestions import Calibration, suggest
from models.classifiers.vote import Vote
from models.store import find_weights, load_weights, save_weights, weights_id
from schemas.errors import ModelError
from schemas.result import Classification
from schemas.settings import Settings

METHODS = ("default", "bigru", "mcfn", "lda")
_log = logging.getLogger(__name__)


@dataclass
class Classifier:
    name: str
    method: Method
    calibrations: Mapping[str, Calibration] = field(default_factory=dict)  # By language.
    plain: bool = False  # Its labels are not IPC symbols.

    def classify(self, samples: Sequence[Sample]) -> list[Classification]:
        return self.suggestions(samples, self.method.predict(samples)) if samples else []

    def completed(self, samples: Sequence[Sample], predictions: Sequence[Prediction]) -> list[Prediction]:
        return list(predictions if self.plain else map(complete, predictions, samples))

    def suggestions(
        self, samples: Sequence[Sample], predictions: Sequence[Prediction]
    ) -> list[Classification]:
        return [
            suggest(prediction, self.calibrations.get(sample.language, Calibration()))
            for sample, prediction in zip(samples, self.completed(samples, predictions), strict=True)
        ]

    def save(self, path: Path, kind: str) -> None:
        tensors, facts = self.method.stored()
        described = {"facts": facts, "calibrations": self.calibrations, "plain": self.plain}
        metadata = {name: json.dumps(value, separators=(",", ":")) for name, value in described.items()}
        save_weights(path, tensors, {"method": kind, "encoder": facts.get("encoder", ""), **metadata})


def weights_name(kind: str, *, plain: bool = False) -> str:
    """A model of plain labels has a file of its own, so that it never displaces the worker's."""
    stem = "labels" if plain else "classifier"
    return stem if kind == "default" else f"{stem}-{kind}"


def open_classifier(settings: Settings, encoder: str, *, plain: bool = False) -> Classifier:
    """The classifier that the setting names, for a worker whose vectors come from `encoder`."""
    choice = settings.classifier
    if choice == "neighbours":
        return Classifier(f"neighbours-{encoder}", Vote())
    path = find_weights(settings, weights_name(choice, plain=plain)) if choice in METHODS else Path(choice)
    if not path.is_file():
        if choice in METHODS:
            raise ModelError(
                f"no {choice} classifier is trained: run `patsift train classifier --method {choice}`"
            )
        choices = ", ".join((*METHODS, "neighbours"))
        raise ModelError(
            f"PATSIFT_CLASSIFIER is {choice!r}: set it to {choices}, or the path of a model file"
        )

    tensors, metadata = load_weights(path)
    if metadata.get("method") not in METHODS:
        raise ModelError(f"{path} is not a classifier: give a file that `patsift train classifier` wrote")
    if json.loads(metadata["plain"]) != plain:
        has, needs = ("IPC symbols", "plain labels") if plain else ("plain labels", "IPC symbols")
        raise ModelError(f"{path} was trained on {has}, and this needs {needs}: choose another classifier")
    name, stored = weights_id(path), ModelState(tensors, json.loads(metadata["facts"]))
    other_encoder = metadata["encoder"] not in ("", encoder)
    if other_encoder:
        name += "-words-only"
        _log.warning(
            "The classifier was trained for the encoder %s, not %s, so it goes by words alone and is less "
            "accurate: run `patsift train classifier`",
            metadata["encoder"],
            encoder,
        )
    calibrations = {
        language: _read_calibration(*fitted)
        for language, fitted in json.loads(metadata["calibrations"]).items()
    }
    return Classifier(
        name, _restore(metadata["method"], stored, settings, other_encoder), calibrations, plain
    )


def _read_calibration(
    curves: list[list[float]], threshold: float | None, never_routed: list[str] | None = None
) -> Calibration:
    if never_routed is None and threshold is not None:
        # Release 0.1.0 fitted its threshold with no balance between fields, which is safe only with a floor.
        threshold = max(threshold, ROUTING_PRECISION)
    return Calibration(curves, threshold, never_routed or ())


def _restore(kind: str, stored: ModelState, settings: Settings, other_encoder: bool) -> Method:
    # The papers' methods need libraries that take seconds to import.
    if kind == "default":
        from models.classifiers.ensemble import model as ensemble

        return ensemble.restore(stored, use_vectors=not other_encoder)
    if kind == "lda":
        from models.classifiers.lda import model as lda

        return lda.restore(stored)
    from models.classifiers.albert import model as albert

    return albert.restore(stored, settings)
