"""The stock stack: sentence-transformers embeds, a second pass classifies, a cross-encoder reranks."""

import time
from collections.abc import Callable, Sequence

import torch
from sentence_transformers import CrossEncoder, SentenceTransformer

from models.encoder.files import DEFAULT_BASE
from models.encoder.precision import choose_device, has_fast_bfloat16
from models.encoder.runtime import MAX_TOKENS
from schemas.event import Event

CANDIDATES = 20


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def stock_embedder() -> SentenceTransformer:
    """In the fastest precision that this machine has."""
    device = choose_device("auto")
    on_cpu = torch.bfloat16 if has_fast_bfloat16(device) else torch.float32
    model = SentenceTransformer(
        DEFAULT_BASE, model_kwargs={"dtype": on_cpu if device.type == "cpu" else torch.half}
    )
    model.max_seq_length = MAX_TOKENS
    return model


def stock_filings_per_second(filings: Sequence[Event], back_file: Sequence[Event]) -> float:
    """Model time only: the peer pays for no queue, search or index."""
    embedder = stock_embedder()
    precision = {"dtype": next(embedder.parameters()).dtype}
    reranker = CrossEncoder(DEFAULT_BASE, num_labels=1, max_length=2 * MAX_TOKENS, model_kwargs=precision)

    def views(event: Event) -> tuple[str, str, str]:
        return event.title, event.abstract, " ".join(event.claims[:1])

    def process(batch: Sequence[Event]) -> None:
        for _ in ("embed", "classify"):
            embedder.encode([f"{event.title} {event.abstract}" for event in batch], show_progress_bar=False)
        pairs = [
            pair
            for number, filing in enumerate(batch)
            for candidate in back_file[number * CANDIDATES : (number + 1) * CANDIDATES]
            for pair in zip(views(filing), views(candidate), strict=True)
            if all(pair)
        ]
        reranker.predict(
            sorted(pairs, key=lambda pair: len("".join(pair))), batch_size=16, show_progress_bar=False
        )

    process(filings[:1])
    return len(filings) / seconds_of(lambda: process(filings))
