"""Evidence from the encoder's vector: a small network for subclasses, and a prototype for each main group."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from models.classifiers.checkpoints import Arrays, batch_at, steps_for
from models.classifiers.ensemble.symbols import LANGUAGES, Symbols
from models.classifiers.examples import MAIN_GROUP, SUBCLASS, Example, Floats, Sample
from models.encoder.precision import mixed_precision
from models.store import to_int8
from models.training import fit

HIDDEN, PROTOTYPE_WIDTH = 1024, 128
MOST_MIXED = 0.4
EPOCHS, BATCH, FEWEST_STEPS = 14, 256, 150
SECONDARY = 0.15
_LARGE = ("hidden.weight", "output.weight", "prototypes")


class DenseModel(nn.Module):
    centre: Tensor
    scale: Tensor
    projection: Tensor
    prototypes: Tensor  # All zeros for a group with no example.

    def __init__(self, symbols: Symbols, width: int, hidden: int = HIDDEN) -> None:
        super().__init__()
        self.hidden = nn.Linear(width, hidden)
        self.language = nn.Parameter(torch.zeros(len(LANGUAGES), hidden))
        self.output = nn.Linear(width + hidden, len(symbols.subclasses))
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("scale", torch.ones(1))
        self.register_buffer("projection", torch.zeros(width, min(width, PROTOTYPE_WIDTH)))
        self.register_buffer("prototypes", torch.zeros(len(symbols.groups), min(width, PROTOTYPE_WIDTH)))

    def inputs(self, samples: Sequence[Sample]) -> tuple[Tensor, Tensor]:
        vectors = torch.from_numpy(np.array([sample.vector for sample in samples], np.float32))
        languages = torch.tensor([LANGUAGES.index(sample.language) for sample in samples])
        return (vectors - self.centre) * self.scale, languages

    def forward(self, vectors: Tensor, languages: Tensor) -> Tensor:
        vectors = functional.dropout(vectors, 0.1, self.training)
        hidden = functional.gelu(self.hidden(vectors) + self.language[languages])
        logits: Tensor = self.output(torch.cat([vectors, functional.dropout(hidden, 0.2, self.training)], 1))
        return logits

    @torch.no_grad()
    def scores(self, samples: Sequence[Sample]) -> Floats:
        """Samples by symbols: a subclass's logit, a group's cosine, and minus infinity for the unknown."""
        vectors, languages = self.inputs(samples)
        cosines = functional.normalize(vectors @ self.projection) @ self.prototypes.T
        cosines[cosines == 0] = -torch.inf
        scores = torch.cat([self(vectors, languages), cosines], 1)
        return functional.pad(scores, (0, 1), value=-torch.inf).numpy()

    def to_arrays(self) -> Arrays:
        tensors = self.state_dict()
        for name in _LARGE:
            tensors[name], tensors[f"{name}.scale"] = to_int8(tensors[name])
        return {name: tensor.numpy() for name, tensor in tensors.items()}

    @classmethod
    def from_arrays(cls, symbols: Symbols, arrays: Arrays) -> "DenseModel":
        tensors = {name: torch.tensor(array) for name, array in arrays.items()}
        for name in _LARGE:
            tensors[name] = tensors[name] * tensors.pop(f"{name}.scale")
        model = cls(symbols, len(tensors["centre"]), len(tensors["hidden.bias"]))
        model.load_state_dict(tensors)
        return model.eval()


def _shares(examples: Sequence[Example], symbols: Symbols, depth: int) -> sparse.csr_array:
    matrix = sparse.dok_array((len(examples), len(symbols.names)), dtype=np.float32)
    for row, example in enumerate(examples):
        for symbol, share in example.labels.shares(depth, SECONDARY).items():
            matrix[row, symbols.places[symbol]] = share
    count = len(symbols.subclasses)
    return matrix.tocsr()[:, slice(count) if depth == SUBCLASS else slice(count, None)]


def _fit_prototypes(model: DenseModel, vectors: Floats, shares: sparse.csr_array) -> None:
    """Linear discriminant analysis, which needs few examples of each of thousands of groups."""
    sizes = shares.sum(axis=0)[:, None]
    means = (shares.T @ vectors) / sizes.clip(min=1e-6)
    between = (means * sizes).T @ means / len(vectors)
    within = vectors.T @ vectors / len(vectors) - between
    spreads, axes = np.linalg.eigh(within)
    whitening = axes / np.sqrt(spreads.clip(min=0) + 0.3)
    _, directions = np.linalg.eigh(whitening.T @ between @ whitening)
    projection = whitening @ directions[:, -PROTOTYPE_WIDTH:]
    model.projection.copy_(torch.from_numpy(projection))
    model.prototypes.copy_(functional.normalize(torch.from_numpy(means @ projection)))


def train_dense(examples: Sequence[Example], symbols: Symbols, checkpoint: Path | None) -> Arrays:
    torch.manual_seed(0)
    samples = [example.sample for example in examples]
    model = DenseModel(symbols, np.size(np.asarray(samples[0].vector)))
    vectors, languages = model.inputs(samples)
    model.centre.copy_(vectors.mean(0))
    model.scale.copy_(1 / (vectors - model.centre).std().clamp(min=1e-6))
    vectors = (vectors - model.centre) * model.scale
    _fit_prototypes(model, vectors.numpy(), _shares(examples, symbols, MAIN_GROUP))
    wanted = _shares(examples, symbols, SUBCLASS)

    def loss_at(step: int) -> Tensor:
        rows = batch_at(step, len(examples), BATCH)
        # Mixup: each example takes in a little of the next one, in its vector and in its answer.
        share = torch.rand(len(rows), 1) * MOST_MIXED
        inputs, answers = (
            torch.lerp(batch, batch.roll(1, 0), share)
            for batch in (vectors[rows], torch.from_numpy(wanted[rows].toarray()))
        )
        with mixed_precision(vectors.device):
            logits = model(inputs, languages[rows])
        return functional.cross_entropy(logits.float(), answers)

    optimiser = torch.optim.AdamW(model.parameters(), 2e-3, weight_decay=0.3, fused=True)
    steps = max(steps_for(len(examples), BATCH, EPOCHS), FEWEST_STEPS)
    fit(model, optimiser, loss_at, steps=steps, label="vectors", checkpoint=checkpoint, clip=None)
    return model.to_arrays()
