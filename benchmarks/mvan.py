"""The MVAN paper's comparison, on citations against random patents: python -m benchmarks.mvan DATA"""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import torch
import typer
from sklearn.metrics import accuracy_score, f1_score

from models.reranker.bert_pairs import BertPairs
from models.reranker.mvan import MULTI_VIEW, Comparison, Mvan, multi_view_loss, shared_views
from models.reranker.reranker import load_reranker
from models.reranker.term_pairs import TermPairs
from models.training import fit
from patsift.commands.options import excluded_keys, training_events
from patsift.evaluation.citations import read_citations
from patsift.readers import read_rows
from schemas.batches import batched
from schemas.event import Event
from schemas.settings import Settings
from search.document import Document, make_document

BATCH = 16  # Filings, each with two candidates.
FUSED_ONLY = (0.0, 0.0, 0.0, 1.0)


class Variant(NamedTuple):
    fields: tuple[str, ...] = ("title", "abstract", "claims")
    joined: bool = False
    attention: bool = True
    losses: Sequence[float] = MULTI_VIEW

    def patent(self, event: Event) -> Document:
        kept = {name: getattr(event, name) for name in self.fields}
        if self.joined:
            kept = {"abstract": " ".join([event.title, event.abstract, event.claims[0]])}
        return make_document("published", Event.model_construct(id=event.id, **kept), None)


VARIANTS = {
    **{f"{name} alone": Variant((name,), attention=False) for name in Variant().fields},
    "joined fields": Variant(joined=True, attention=False),
    "no attention": Variant(attention=False),
    "no multi-view loss": Variant(losses=FUSED_ONLY),
    "MVAN": Variant(),
}


def balanced_pairs(file: Path, patents: dict[str, Event]) -> list[tuple[Event, Event]]:
    """Cited and random pairs in turn. All have claims, so that having them tells nothing."""
    generator, everyone = random.Random(0), list(patents.values())
    cited = [(row.query, id) for row in read_citations(read_rows(file), str(file)) for id in row.cited]
    generator.shuffle(cited)
    return [
        (patents[query], other)
        for query, id in cited
        if query in patents and id in patents
        for other in (patents[id], generator.choice(everyone))
    ]


def accuracy_and_f1(
    network: Mvan, variant: Variant, train: list[Comparison], test: list[Comparison], steps: int
) -> str:
    batches = list(batched(train, BATCH))

    def loss_at(step: int) -> torch.Tensor:
        pairs = batches[step % len(batches)]
        labels = torch.tensor([1.0, 0.0]).repeat(len(pairs))
        return multi_view_loss(
            network(pairs, present := shared_views(pairs)), present, labels, variant.losses
        )

    fit(network, torch.optim.Adam(network.parameter_groups()), loss_at, steps=steps, label="mvan")
    with torch.inference_mode():
        predicted = torch.cat(
            [network(pairs, shared_views(pairs))[:, -1] > 0 for pairs in batched(test, BATCH)]
        )
    truth = [True, False] * len(test)
    return f"{accuracy_score(truth, predicted):.3f} / {f1_score(truth, predicted):.3f}"


def main(
    data: Path,
    form: Literal["terms", "joint"] = "terms",
    sizes: Annotated[list[int], typer.Option("--pairs")] = [500, 1000, 5000],  # noqa: B006
    only: Annotated[list[str] | None, typer.Option(help="Run just these variants.")] = None,
    epochs: int = 2,
    tests: int = 1000,
    exclude: list[Path] | None = None,
) -> None:
    folder, settings = data / "en", Settings()
    patents = {
        event.id: event for event in training_events([folder / "backfile.jsonl.gz"], exclude) if event.claims
    }
    scored = excluded_keys([folder / "citations_dev.jsonl"])
    unseen = {id: event for id, event in patents.items() if event.key not in scored}
    train = balanced_pairs(folder / "citations_train.jsonl", unseen)[: max(sizes)]
    test = balanced_pairs(folder / "citations_dev.jsonl", patents)[:tests]
    print(f"accuracy / F1 on {len(test)} pairs, after", *(min(size, len(train)) for size in sizes))
    term_vectors = load_reranker(settings).term_vectors
    for name in only or VARIANTS:
        variant = VARIANTS[name]
        seen = {event.id: event for pair in train + test for event in pair}
        documents = {id: variant.patent(event) for id, event in seen.items()}
        comparisons = [
            Comparison(documents[filing.id], [documents[cited.id], documents[other.id]])
            for (filing, cited), (_, other) in batched(train + test, 2)
        ]
        training, tested = comparisons[: len(train) // 2], comparisons[len(train) // 2 :]
        cells = []
        for size in sizes:
            torch.manual_seed(0)
            encoder = (
                BertPairs(settings) if form == "joint" else TermPairs(term_vectors, cached_patents=50_000)
            )
            own = training[: size // 2]
            steps = epochs * len(own) // BATCH
            cells.append(
                accuracy_and_f1(Mvan(encoder, attention=variant.attention), variant, own, tested, steps)
            )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
