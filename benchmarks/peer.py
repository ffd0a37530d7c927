"""The peer: a plain hybrid search, as a good engineer would build it from the same libraries."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import torch
from sentence_transformers import SentenceTransformer

from models.encoder.files import DEFAULT_BASE
from models.encoder.precision import choose_device, has_fast_bfloat16
from models.encoder.runtime import MAX_TOKENS
from schemas.batches import batched
from schemas.event import Event
from schemas.result import Classification, Hit, Result, Suggestion
from search.document import Document, make_document
from search.index import Index, Match, Query
from search.prior_art.query_terms import query_terms
from search.prior_art.rules import citable_against

_BATCH, _DEPTH, _HITS, _RANK_SMOOTHING = 64, 100, 20, 60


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


def peer_filings_per_second(index: Index, embedder: SentenceTransformer, filings: Sequence[Event]) -> float:
    """Encode, one BM25 and one kNN query, a vote for the IPC, and one bulk write. It pays for no queue."""

    def process() -> None:
        for batch in batched(filings, _BATCH):
            texts = [f"{event.title} {event.abstract}" for event in batch]
            vectors = embedder.encode(
                texts, batch_size=16, normalize_embeddings=True, show_progress_bar=False
            )
            documents = [make_document("pending", *parts) for parts in zip(batch, vectors, strict=True)]
            answers = index.search([query for document in documents for query in _queries(document)])
            for document, by_words, by_vector in zip(documents, answers[::2], answers[1::2], strict=True):
                document.result = _result(document, by_words, by_vector)
            index.write(documents)

    seconds = seconds_of(process)
    index.delete([("pending", event.key) for event in filings])
    return len(filings) / seconds


def _queries(document: Document) -> tuple[Query, Query]:
    citable = citable_against(document.event.dates)
    return Query(_DEPTH, citable, terms=query_terms(document.terms)), Query(
        _DEPTH, citable, vector=document.vector
    )


def _result(document: Document, by_words: list[Match], by_vector: list[Match]) -> Result:
    scores: dict[str, float] = defaultdict(float)
    for matches in (by_words, by_vector):
        for rank, match in enumerate(matches):
            scores[match.summary.id] += 1 / (_RANK_SMOOTHING + rank)
    best = sorted(scores, key=lambda id: -scores[id])[:_HITS]
    votes = Counter(code[:4] for match in by_vector[:_HITS] for code in match.summary.ipc[:1])
    subclasses = [
        Suggestion(symbol=symbol, confidence=count / _HITS) for symbol, count in votes.most_common(3)
    ]
    return Result(
        id=document.event.id,
        classification=Classification(subclass=subclasses),
        prior_art=[Hit(id=id, score=scores[id], timing="undated") for id in best],
    )
