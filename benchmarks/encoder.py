"""The encoder beside sentence-transformers: python -m benchmarks.encoder DATA"""

import sys
from functools import partial
from itertools import islice
from pathlib import Path

from benchmarks.peer import seconds_of, stock_embedder
from models.encoder import embedding_text, load_encoder
from patsift.commands.options import training_events
from schemas.settings import Settings

TEXTS, ROUNDS = 256, 3


def compare_encoders(data: Path) -> None:
    ours, exact = load_encoder(Settings()), load_encoder(Settings(precision="fp32"))
    stock = partial(stock_embedder().encode, show_progress_bar=False)
    for language in ("zh", "en"):
        texts = list(map(embedding_text, islice(training_events([data / language / "dev.jsonl.gz"]), TEXTS)))
        tokens = sum(map(len, ours.tokenise(texts)))
        # Taking turns shares out whatever else the machine is doing.
        rounds = [[seconds_of(partial(embed, texts)) for embed in (ours.embed, stock)] for _ in range(ROUNDS)]
        our_rate, stock_rate = (tokens / min(seconds) for seconds in zip(*rounds, strict=True))
        cosines = (ours.embed(texts[:64]) * exact.embed(texts[:64])).sum(1)
        print(
            f"encoder {language}: {our_rate:,.0f} tokens/s, stock {stock_rate:,.0f}, "
            f"{our_rate / stock_rate:.2f}x; cosine to fp32 {cosines.mean():.4f}, least {cosines.min():.4f}",
            flush=True,
        )


if __name__ == "__main__":
    compare_encoders(Path(sys.argv[1]))
