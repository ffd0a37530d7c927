"""The small network that turns each candidate's features into probabilities.

It is several networks side by side, each trained without one fold of the examples. Calibration scores each
fold with the network that never saw it. Workers use the mean of all.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.classifiers.checkpoints import Arrays, batch_at, steps_for
from models.classifiers.ensemble.candidates import Table
from models.training import fit

FOLDS, HIDDEN = 5, 24
BATCH, EPOCHS, FEWEST_STEPS = 128, 12, 150


class Case(NamedTuple):
    table: Table
    right: Sequence[str]  # Empty where the table is under a secondary symbol.
    listed: Sequence[str]
    fold: int
    weight: float


class RankerScores(NamedTuple):
    """For each path of a table: the chance that it is the main one, and that it is listed at all."""

    main: list[float]
    listed: list[float]


def _padded(rows: Sequence[Tensor]) -> Tensor:
    return nn.utils.rnn.pad_sequence(list(rows), batch_first=True)


def _stacked(tables: Sequence[Table]) -> tuple[Tensor, Tensor]:
    rows = _padded([torch.from_numpy(table.rows) for table in tables])
    return rows, torch.arange(rows.shape[1]) < torch.tensor([len(table.rows) for table in tables])[:, None]


class Ranker(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(width, FOLDS * HIDDEN)
        self.second = nn.Parameter(torch.randn(FOLDS, HIDDEN, 2) * 0.05)
        self.direct = nn.Linear(width, FOLDS * 2)
        nn.init.zeros_(self.direct.weight)
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))

    def forward(self, rows: Tensor) -> Tensor:
        """Tables by candidates by folds by two logits: main, and listed."""
        rows = (rows - self.centre) / self.spread
        hidden = torch.unflatten(functional.gelu(self.first(rows)), -1, (FOLDS, HIDDEN))
        logits: Tensor = self.direct(rows).unflatten(-1, (FOLDS, 2))
        return logits + torch.einsum("tcfh,fho->tcfo", hidden, self.second)

    @torch.no_grad()
    def score(self, tables: Sequence[Table], fold: int | None = None) -> list[RankerScores]:
        """By all the networks, or by the one that was trained without `fold`."""
        if not tables:
            return []
        rows, real = _stacked(tables)
        logits = self(rows).mean(2) if fold is None else self(rows)[:, :, fold]
        main, listed = logits[..., 0].masked_fill(~real, -torch.inf).softmax(1), logits[..., 1].sigmoid()
        return [
            RankerScores(one[: len(table.paths)], other[: len(table.paths)])
            for table, one, other in zip(tables, main.tolist(), listed.tolist(), strict=True)
        ]

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Ranker":
        ranker = cls(len(arrays["centre"]))
        ranker.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
        return ranker.eval()


def _marks(table: Table, symbols: Sequence[str]) -> Tensor:
    marks = [path[-1] in symbols for path in table.paths]
    return torch.tensor([*marks, not any(marks)])


def train_ranker(cases: Sequence[Case], label: str) -> Arrays:
    """A ranker's arrays; none without a case to learn from."""
    if not cases:
        return {}
    torch.manual_seed(0)
    rows, real = _stacked([case.table for case in cases])
    right = _padded([_marks(case.table, case.right) for case in cases])
    listed = _padded([_marks(case.table, case.listed) for case in cases]).float()
    answered = torch.tensor([bool(case.right) for case in cases])
    seen = torch.tensor([case.fold for case in cases])[:, None] != torch.arange(FOLDS)
    weights = seen * torch.tensor([case.weight for case in cases])[:, None]
    ranker = Ranker(rows.shape[2])
    ranker.centre.copy_(rows[real].mean(0))
    ranker.spread.copy_(rows[real].std(0).clamp(min=0.1))

    def loss_at(step: int) -> Tensor:
        batch = torch.from_numpy(batch_at(step, len(cases), BATCH))
        main, also = ranker(rows[batch]).unbind(-1)
        present = real[batch, :, None]
        probabilities = main.masked_fill(~present, -1e4).softmax(1)
        # Where several symbols are right, their probabilities are added.
        wrong = -((probabilities * right[batch, :, None]).sum(1) + 1e-9).log() * answered[batch, None]
        wanted = listed[batch, :, None].expand_as(also)
        missed = (functional.binary_cross_entropy_with_logits(also, wanted, reduction="none") * present).sum(
            1
        )
        loss: Tensor = ((wrong + 0.3 * missed) * weights[batch]).mean()
        return loss

    optimiser = torch.optim.AdamW(ranker.parameters(), 1e-2, weight_decay=0.2, fused=True)
    fit(
        ranker, optimiser, loss_at, steps=max(steps_for(len(cases), BATCH, EPOCHS), FEWEST_STEPS), label=label
    )
    return {name: tensor.numpy() for name, tensor in ranker.state_dict().items()}
