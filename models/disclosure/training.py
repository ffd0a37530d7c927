"""Trains the judge on labelled cells, and calibrates it on others."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from models.disclosure.judge import Calibration, Cell, DisclosureJudge
from models.disclosure.labels import Label, labelled_cells
from models.disclosure.network import AlignmentNetwork, Batch
from models.disclosure.signals import Signals, signals_of
from models.disclosure.vocabulary import Vocabulary
from models.training import fit
from schemas.errors import InvalidInputError
from schemas.event import Event

TARGET_PRECISION = 0.85
_FEWEST_CELLS = 20
_STEPS, _LEARNING_RATE, _DECAY, _VECTOR_DECAY = 200, 0.03, 8e-3, 1.5e-3
# "Partly" is a no, but a nearer one: the same score, shifted, must also tell it from a plain no.
_WEIGHT_OF_PARTLY = 0.4


def train_judge(
    vocabulary: Vocabulary, labels: Sequence[Label], events: Mapping[str, Event]
) -> DisclosureJudge:
    """`events` is by document key. Held-out labels are not read."""
    training, calibration = (
        _cells_for(use, vocabulary, labels, events) for use in ("training", "calibration")
    )
    signals = [signals_of(vocabulary, *cell) for _, cell in training]
    judge = DisclosureJudge(
        vocabulary, train_network(signals, [label for label, _ in training]), Calibration()
    )
    return replace(judge, calibration=_calibrate(judge, calibration))


def train_network(signals: Sequence[Signals], labels: Sequence[Label]) -> AlignmentNetwork:
    batch = Batch.of(signals)
    whole, in_part = (
        torch.tensor([float(label.disclosed in counted) for label in labels])
        for counted in (["yes"], ["yes", "partly"])
    )
    torch.manual_seed(0)
    network = AlignmentNetwork(batch.words.shape[1], batch.pairs.shape[1], batch.vectors.shape[1])
    shift = nn.Parameter(torch.tensor(2.0))
    matrices = [weight for weight in network.parameters() if weight.dim() == 2]

    def loss(_: int) -> Tensor:
        logits = network(batch)
        penalties = [_DECAY * weight.square().sum() for weight in matrices]
        return (
            binary_cross_entropy_with_logits(logits, whole)
            + _WEIGHT_OF_PARTLY * binary_cross_entropy_with_logits(logits + shift, in_part)
            + _VECTOR_DECAY * network.importance.square().sum()
            + torch.stack(penalties).sum()
        )

    optimiser = torch.optim.Adam([*network.parameters(), shift], _LEARNING_RATE)
    fit(network, optimiser, loss, steps=_STEPS, label="disclosure", clip=None)
    return network


def _cells_for(
    use: str, vocabulary: Vocabulary, labels: Sequence[Label], events: Mapping[str, Event]
) -> list[tuple[Label, Cell]]:
    found = labelled_cells(vocabulary, [label for label in labels if label.use == use], events)
    cells = [(label, cell) for label, cell in found if not cell.feature.beyond_words]
    disclosed = sum(label.disclosed == "yes" for label, _ in cells)
    if min(disclosed, len(cells) - disclosed) < _FEWEST_CELLS:
        raise InvalidInputError(
            f"{use} needs {_FEWEST_CELLS} cells that are disclosed and {_FEWEST_CELLS} that are not, and the "
            f"files hold the texts of {disclosed} and {len(cells) - disclosed}: add patents or labels"
        )
    return cells


def _calibrate(judge: DisclosureJudge, labelled: Sequence[tuple[Label, Cell]]) -> Calibration:
    """Platt's scaling, then the lowest threshold above which the expected precision meets the target."""
    signals = [signals_of(judge.vocabulary, *cell) for _, cell in labelled]
    with torch.inference_mode():
        logits = judge.network(Batch.of(signals)).numpy()
    line = LogisticRegression().fit(logits[:, None], [label.disclosed == "yes" for label, _ in labelled])
    slope, intercept = float(line.coef_[0, 0]), float(line.intercept_[0])
    order = np.argsort(-logits)
    chances, weights = (
        expit(logits[order] * slope + intercept),
        np.array([labelled[at][0].weight for at in order]),
    )
    precisions = np.cumsum(chances * weights) / np.cumsum(weights)
    return Calibration(slope, intercept, float(chances[precisions >= TARGET_PRECISION].min(initial=1)))
