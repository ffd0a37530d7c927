"""ALBERT-BiGRU and ALBERT-MCFN-Att: one backbone, one output layer and one training for both heads."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from models.classifiers.albert import FEATURES
from models.classifiers.albert.backbone import Backbone
from models.classifiers.albert.bigru import BiGRU
from models.classifiers.albert.mcfn import MCFN, Ablation
from models.classifiers.checkpoints import batch_at, file_in, steps_for
from models.classifiers.examples import SUBGROUP, Example, Labels, Sample, SymbolPath
from models.classifiers.interface import ModelState, NeighbourCounts, Prediction
from models.encoder.precision import choose_device, mixed_precision
from models.training import fit
from schemas.batches import batched
from schemas.settings import Settings

BATCH = 32
ENCODER_RATE = 1e-5
# The papers' one small rate suits millions of records. A new head on thousands needs its own.
HEAD_RATES = {"bigru": 3e-3, "mcfn": 8e-3}
_LEAVES_KEPT = 100


class Design(NamedTuple):
    head: str  # "bigru" or "mcfn".
    ablation: Ablation | None = None


class AlbertClassifier(nn.Module):
    """A softmax over whole paths, each scored by the sum of its symbols' logits."""

    neighbour_counts = NeighbourCounts()
    nodes: Tensor

    def __init__(self, backbone: Backbone, design: Design, leaves: Sequence[SymbolPath]) -> None:
        super().__init__()
        self.backbone, self.design, self.leaves = backbone, design, leaves
        self.head = BiGRU(backbone.width) if design.head == "bigru" else MCFN(backbone.width, design.ablation)
        symbols = sorted({symbol for leaf in leaves for symbol in leaf})
        self.places = {symbol: place for place, symbol in enumerate(symbols)}
        self.sections = sorted({leaf[0] for leaf in leaves})
        self.output = nn.Linear(FEATURES, len(symbols))
        # Levels by leaves. One place past the symbols stands for a level that a leaf lacks.
        rows = [[self.places[symbol] for symbol in dict.fromkeys(leaf)] for leaf in leaves]
        padded = [row + [len(symbols)] * (SUBGROUP - len(row)) for row in rows]
        self.register_buffer("nodes", torch.tensor(padded).T.contiguous(), persistent=False)

    def forward(self, sequences: Sequence[tuple[int, ...]]) -> Tensor:
        """Each leaf's probability."""
        states, mask = self.backbone(sequences)
        with mixed_precision(states.device):
            features = self.head(states, mask)
        logits = nn.functional.pad(self.output(features.float()), (0, 1))
        return logits.T[self.nodes].sum(0).T.softmax(1)

    def loss(self, sequences: Sequence[tuple[int, ...]], labels: Sequence[Labels]) -> Tensor:
        """Cross-entropy at each level, where any right symbol will do."""
        probabilities = self(sequences)
        losses = []
        for depth, nodes in enumerate(self.nodes):
            right = torch.zeros(len(labels), len(self.places) + 1, dtype=torch.bool)
            for row, one in enumerate(labels):
                right[row, [self.places[symbol] for symbol in one.right(depth)]] = True
            right = right.to(nodes.device)[:, nodes]
            losses.append(-((probabilities * right).sum(1)[right.any(1)] + 1e-12).log())
        return torch.cat(losses).mean()

    @torch.no_grad()
    def predict(self, samples: Sequence[Sample]) -> list[Prediction]:
        self.eval()
        sequences = self.backbone.tokenise(samples)
        found = {}
        for batch in batched(sorted(set(sequences), key=lambda sequence: (len(sequence), sequence)), BATCH):
            for sequence, probabilities in zip(batch, self(batch).cpu(), strict=True):
                found[sequence] = self._prediction(probabilities)
        return [found[sequence] for sequence in sequences]

    def _prediction(self, probabilities: Tensor) -> Prediction:
        """The likeliest leaves one by one, and the rest summed by section."""
        best = probabilities.topk(min(_LEAVES_KEPT, len(probabilities))).indices
        kept = dict(
            zip([self.leaves[leaf] for leaf in best.tolist()], probabilities[best].tolist(), strict=True)
        )
        rest = torch.bincount(self.nodes[0].cpu(), probabilities.index_fill(0, best, 0)).tolist()
        return Prediction({(section,): rest[self.places[section]] for section in self.sections} | kept)

    def stored(self) -> ModelState:
        facts = {"backbone": self.backbone.facts(), "design": self.design, "leaves": self.leaves}
        return ModelState({name: tensor.clone() for name, tensor in self.state_dict().items()}, facts)


def restore(stored: ModelState, settings: Settings) -> AlbertClassifier:
    tensors, facts = stored
    leaves = [tuple(leaf) for leaf in facts["leaves"]]
    model = AlbertClassifier(Backbone.from_facts(facts["backbone"]), Design(*facts["design"]), leaves)
    model.load_state_dict(tensors)
    return model.requires_grad_(False).to(choose_device(settings.device))


def train_albert(
    examples: Sequence[Example],
    backbone: Backbone,
    design: Design,
    *,
    epochs: int,
    folder: Path | None = None,
) -> AlbertClassifier:
    torch.manual_seed(0)
    answers = [one.labels.paths[: 1 if one.labels.main_known else None] for one in examples]
    leaves = sorted({path[:SUBGROUP] for paths in answers for path in paths})
    model = AlbertClassifier(backbone, design, leaves).to(backbone.model.device)
    sequences = backbone.tokenise([example.sample for example in examples])

    def loss_at(step: int) -> Tensor:
        rows = batch_at(step, len(examples), BATCH)
        return model.loss([sequences[row] for row in rows], [examples[row].labels for row in rows])

    groups = [
        {"params": [*model.head.parameters(), *model.output.parameters()], "lr": HEAD_RATES[design.head]}
    ]
    if tuned := [weight for weight in backbone.parameters() if weight.requires_grad]:
        groups.append({"params": tuned, "lr": ENCODER_RATE})
    optimiser: torch.optim.Optimizer
    if design.head == "bigru":
        optimiser = torch.optim.Adam(groups, fused=True)
    else:
        from pytorch_optimizer import Ranger

        optimiser = Ranger(groups, use_gc=False)
    steps = steps_for(len(examples), BATCH, epochs)
    fit(model, optimiser, loss_at, steps=steps, label=design.head, checkpoint=file_in(folder, "network.pt"))
    return model
