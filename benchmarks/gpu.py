"""Model time on a GPU beside the stock stack's, with no server or download: python -m benchmarks.gpu [DEVICE]

Weights are random. Retrieval and indexing are left out on both sides.
"""

import sys

import torch

from benchmarks.peer import seconds_of
from benchmarks.random_models import WORDS, encoder_of, random_bert, random_text
from models.encoder.precision import choose_device
from models.reranker.mvan import Mvan
from models.reranker.reranker import Reranker
from models.reranker.term_pairs import TermPairs
from models.reranker.term_vectors import TermVectors
from schemas.event import Event
from search.document import Document, ViewTerms

CANDIDATES = 20
# Typical of a Chinese filing with one claim.
VIEW_TOKENS = (14, 160, 200)


def main(wanted: str = "cuda") -> None:
    device = choose_device(wanted)
    filings = 256 if device.type == "cuda" else 4
    bert = random_bert()
    encoder = encoder_of(bert, wanted, "auto")
    bert.to(device, torch.half if device.type == "cuda" else torch.bfloat16)
    term_vectors = TermVectors(WORDS, torch.ones(len(WORDS)), torch.randn(len(WORDS), 128))
    reranker = Reranker("random", term_vectors, Mvan(TermPairs(term_vectors)).eval(), 1.0)

    def new_patents() -> list[Document]:
        views = (ViewTerms(*map(random_text, VIEW_TOKENS)) for _ in range(filings * (CANDIDATES + 1)))
        return [Document("pending", Event(id="1", title="random"), terms, None) for terms in views]

    def ours(patents: list[Document]) -> None:
        encoder.embed([f"{patent.terms.title} {patent.terms.abstract}" for patent in patents[:filings]])
        for number in range(filings):
            reranker.score(patents[number], patents[filings + number :: filings])

    @torch.inference_mode()
    def stock() -> None:
        passes = [
            (2 * filings, sum(VIEW_TOKENS[:2])),
            *((CANDIDATES * filings, 2 * size) for size in VIEW_TOKENS),
        ]
        for count, length in passes:
            for batch in torch.split(
                torch.randint(2, len(WORDS), (count, length)), 128 if device.type == "cuda" else 16
            ):
                bert(batch.to(device)).last_hidden_state[:, 0].cpu()

    ours(new_patents())
    stock()
    patents = new_patents()
    our_rate, stock_rate = filings / seconds_of(lambda: ours(patents)), filings / seconds_of(stock)
    print(f"{device}: {our_rate:.1f} filings/s, stock {stock_rate:.1f}, {our_rate / stock_rate:.1f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
