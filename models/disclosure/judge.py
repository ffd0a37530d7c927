"""The trained judge of whether a passage discloses a feature."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch

from models.disclosure.features import Feature
from models.disclosure.network import AlignmentNetwork, Batch
from models.disclosure.passages import Candidate, SplitDocument
from models.disclosure.signals import signals_of
from models.disclosure.vocabulary import Vocabulary
from models.store import find_weights, load_weights, save_weights, weights_id
from schemas.errors import ModelError
from schemas.settings import Settings

# The best chance of a passage with other numbers, or with "decrypts" for "encrypts", however close the rest.
_RULED_OUT = 0.3


class Cell(NamedTuple):
    """A feature, and a passage of a document. Each has at least one word."""

    feature: Feature
    passage: Candidate
    document: SplitDocument


class Verdict(NamedTuple):
    chance: float
    disclosed: bool
    numbers_differ: bool


class Calibration(NamedTuple):
    """A line from the network's output to true log-odds, and the chance from which a feature is disclosed."""

    slope: float = 1.0
    intercept: float = 0.0
    threshold: float = 0.5


@dataclass(frozen=True)
class DisclosureJudge:
    vocabulary: Vocabulary
    network: AlignmentNetwork
    calibration: Calibration
    name: str = ""

    @torch.inference_mode()
    def judge(self, cells: Sequence[Cell]) -> list[Verdict]:
        """No verdict depends on the other cells. A feature that is beyond words is never disclosed."""
        if not cells:
            return []
        signals = [signals_of(self.vocabulary, *cell) for cell in cells]
        slope, intercept, threshold = self.calibration
        chances = (self.network(Batch.of(signals)) * slope + intercept).sigmoid().tolist()
        verdicts = []
        for cell, one, chance in zip(cells, signals, chances, strict=True):
            possible = one.numbers_met and not one.contradicted
            disclosed = possible and chance >= threshold and not cell.feature.beyond_words
            verdicts.append(
                Verdict(chance if possible else min(chance, _RULED_OUT), disclosed, not one.numbers_met)
            )
        return verdicts

    def save(self, path: Path) -> None:
        network = {f"network.{name}": weight for name, weight in self.network.state_dict().items()}
        metadata = {"calibration": json.dumps(self.calibration._asdict())}
        save_weights(path, network | self.vocabulary.to_tensors(), metadata)


def load_judge(settings: Settings) -> DisclosureJudge:
    path = find_weights(settings, "disclosure")
    tensors, metadata = load_weights(path)
    weights = {
        name.removeprefix("network."): tensors[name] for name in tensors if name.startswith("network.")
    }
    try:
        sizes = ("scale_words.running_mean", "scale_pairs.running_mean", "importance")
        network = AlignmentNetwork(*(len(weights[name]) for name in sizes))
        network.load_state_dict(weights)
        calibration = Calibration(**json.loads(metadata["calibration"]))
        return DisclosureJudge(
            Vocabulary.from_tensors(tensors), network.eval(), calibration, weights_id(path)
        )
    except (KeyError, RuntimeError) as error:
        raise ModelError(f"{path} does not hold a disclosure judge: restore it, or delete it") from error
