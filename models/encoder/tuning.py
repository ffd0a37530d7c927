"""Tunes the encoder on a back file, with no citations: neighbours, titles, IPC and translations."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.corpus import Corpus, codes_of
from models.encoder import open_base
from models.encoder.kernels import recording_extremes
from models.encoder.precision import mixed_precision
from models.encoder.runtime import Encoder, embedding_text
from models.store import save_weights, to_int8
from models.training import fit
from schemas.event import Event
from schemas.patents.ipc import symbol_path
from schemas.settings import Settings

TRAINING_TOKENS = 112
_TEMPERATURE = 0.04
_TEACHER_TEMPERATURE = 0.05
_IPC_LOSS = 0.25
_CALIBRATION_PATENTS = 128


class SymbolHeads(nn.Module):
    """Predicts subclass and main group. Both languages share it, which aligns their vectors."""

    def __init__(self, events: Sequence[Event], width: int) -> None:
        super().__init__()
        self.symbols = []
        for level in (2, 3):
            counts = Counter(symbol for event in events for symbol in self._labels(event, level))
            common = sorted(symbol for symbol, count in counts.items() if count >= 4)
            self.symbols.append({symbol: column for column, symbol in enumerate(common)})
        self.heads = nn.ParameterList(torch.zeros(len(symbols), width) for symbols in self.symbols)

    @staticmethod
    def _labels(event: Event, level: int) -> list[str]:
        paths = [symbol_path(code) for code in codes_of(event)]
        # The first code is usually the main one, so it counts twice.
        return [path[level] for path in paths[:1] + paths if len(path) > level]

    def forward(self, vectors: Tensor, events: Sequence[Event]) -> Tensor:
        loss = vectors.new_zeros(())
        for level, symbols, head in zip((2, 3), self.symbols, self.heads, strict=True):
            targets = torch.zeros(len(events), len(symbols))
            for row, event in enumerate(events):
                for symbol in self._labels(event, level):
                    if symbol in symbols:
                        targets[row, symbols[symbol]] += 1
            if symbols:
                targets = functional.normalize(targets, p=1).to(vectors.device)
                loss = loss + functional.cross_entropy(10 * vectors @ head.T, targets)
        return _IPC_LOSS * loss


def matching_loss(left: Tensor, right: Tensor, temperature: float = _TEMPERATURE) -> Tensor:
    """Row i of `left` belongs with row i of `right`, and with none of the others."""
    logits = left @ right.T / temperature
    own = torch.arange(len(left), device=left.device)
    return (
        functional.cross_entropy(logits, own) + functional.cross_entropy(logits[:, : len(left)].T, own)
    ) / 2


def neighbour_loss(vectors: Tensor, closeness: Tensor, temperature: float = _TEMPERATURE) -> Tensor:
    """Each patent should rank the others in its batch as words and IPC together do."""
    ignored = closeness.isnan() | torch.eye(len(vectors), dtype=torch.bool, device=vectors.device)
    targets = (closeness / _TEACHER_TEMPERATURE).masked_fill(ignored, -1e4).softmax(1)
    return functional.cross_entropy((vectors @ vectors.T / temperature).masked_fill(ignored, -1e4), targets)


def topical_batches(corpus: Corpus, generator: random.Random, topics: int) -> list[list[int]]:
    """Batches of a few topics, each of three neighbour groups, so that most negatives are hard ones."""
    rows = list(chain.from_iterable(corpus.neighbour_groups(4, generator)))
    runs = [rows[start : start + 12] for start in range(0, len(rows), 12)]
    generator.shuffle(runs)
    return [list(chain(*runs[start : start + topics])) for start in range(0, len(runs), topics)]


def train_encoder(
    settings: Settings, corpus: Corpus, translations: Sequence[tuple[str, str]], target: Path, *, epochs: int
) -> None:
    """Tune the base encoder, and save what changed."""
    encoder = open_base(settings, TRAINING_TOKENS)
    tuned = {name: weight for name, weight in encoder.network.named_parameters() if weight.requires_grad}
    before = {name: weight.detach().clone() for name, weight in tuned.items()}
    _tune(encoder, corpus, translations, epochs, target.with_suffix(".checkpoint"))
    changes = {}
    for name, original in before.items():
        changes[name], changes[f"{name}.scale"] = to_int8(tuned[name].detach() - original)
    sample = random.Random(0).sample(corpus.events, min(len(corpus.events), _CALIBRATION_PATENTS))
    with recording_extremes(encoder.network) as extremes:
        encoder.embed([text for event in sample for text in (embedding_text(event), event.title)])
    save_weights(target, changes | extremes, {"base": encoder.name})


def _tune(
    encoder: Encoder, corpus: Corpus, translations: Sequence[tuple[str, str]], epochs: int, checkpoint: Path
) -> None:
    generator = random.Random(0)
    network = encoder.network
    heads = SymbolHeads(corpus.events, encoder.dimensions).to(encoder.device)

    def embed(texts: Sequence[str]) -> Tensor:
        with mixed_precision(encoder.device):
            return encoder.vectors(encoder.tokenise(texts))

    def patents_loss(rows: list[int]) -> Tensor:
        # Half of the patents lose their title, and must then be found by it.
        rows = rows[::2] + rows[1::2]
        events = [corpus.events[row] for row in rows]
        titles = [event.title for event in events[: (len(rows) + 1) // 2]]
        texts = [event.abstract.replace(title, "") for event, title in zip(events, titles, strict=False)]
        texts += [embedding_text(event) for event in events[len(titles) :]]
        vectors, title_vectors = torch.split(embed(texts + titles), [len(texts), len(titles)])
        loss: Tensor = heads(vectors, events) + 0.5 * matching_loss(title_vectors, vectors)
        return loss + neighbour_loss(vectors, torch.from_numpy(corpus.closeness(rows)).to(vectors.device))

    def translation_loss(pairs: Sequence[tuple[str, str]]) -> Tensor:
        chinese, english = embed([pair[side] for side in (0, 1) for pair in pairs]).chunk(2)
        return matching_loss(chinese, english)

    steps: list[Callable[[], Tensor]] = []
    for _ in range(epochs):
        epoch = [partial(patents_loss, rows) for rows in topical_batches(corpus, generator, topics=4)]
        epoch += [
            partial(translation_loss, translations[at : at + 32]) for at in range(0, len(translations), 32)
        ]
        steps += generator.sample(epoch, len(epoch))

    tuned = [weight for weight in network.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(
        [{"params": tuned, "lr": 1.5e-4}, {"params": heads.parameters(), "lr": 1e-2}],
        weight_decay=0,
        fused=True,
    )
    fit(
        nn.ModuleList([network, heads]),
        optimiser,
        lambda step: steps[step](),
        steps=len(steps),
        label="encoder",
        checkpoint=checkpoint,
        fingerprint=f"{encoder.name}:{corpus.fingerprint}",
    )
