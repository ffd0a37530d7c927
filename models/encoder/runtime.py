"""Texts in, unit vectors out, in batches cut by token budget."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from models.encoder.backbones import HubNetwork, Network
from models.encoder.network import TokenIds
from schemas.event import Event
from schemas.text.normalise import normalise

MAX_TOKENS = 256
# No token is this long on average, so the cut only spares the tokeniser text that would be dropped.
_CHARACTERS_PER_TOKEN = 12
# On a CPU a batch should stay in the cache; on a GPU it should fill the device.
_CPU_TOKENS, _GPU_TOKENS = 1024, 65536
# One batch per core. Cores that share a batch all wait whenever the index occupies one of them.
_THREAD_POOL = ThreadPoolExecutor(torch.get_num_threads(), initializer=torch.set_num_threads, initargs=(1,))
# "(12)", "（3a、3b）": they point into a drawing, and only make one office's abstracts look alike.
_REFERENCE_SIGNS = re.compile(r" ?[(（]\d{1,4}[a-zA-Z'′]?(?:[,，、;；-] ?\d{1,4}[a-zA-Z'′]?){0,20}[)）]")


def embedding_text(event: Event) -> str:
    """Title and abstract without reference signs. Claims, or else paragraphs, replace a missing abstract."""
    body = event.abstract if event.abstract.strip() else " ".join(event.claims[:3])
    body = body or event.opening_text
    return f"{event.title} {_REFERENCE_SIGNS.sub('', body)}"


class Encoder:
    def __init__(
        self, name: str, tokeniser: Tokenizer, network: Network, *, max_tokens: int = MAX_TOKENS
    ) -> None:
        self.name = name
        self.dimensions = network.width
        self.network = network
        self.device = next(network.parameters()).device
        self.token_budget = _CPU_TOKENS if self.device.type == "cpu" else _GPU_TOKENS
        self._prompt = ""
        if isinstance(network, HubNetwork):
            self._prompt, max_tokens = network.prompt, min(max_tokens, network.max_tokens)
        self._max_characters = max_tokens * _CHARACTERS_PER_TOKEN
        self._tokeniser = tokeniser
        tokeniser.no_padding()
        tokeniser.enable_truncation(max_tokens)

    def tokenise(self, texts: Sequence[str]) -> list[list[int]]:
        prompted = [self._prompt + self._cut(text) for text in texts]
        return [encoding.ids for encoding in self._tokeniser.encode_batch_fast(prompted)]

    def tokenise_pairs(self, pairs: Sequence[tuple[str, str]]) -> list[list[int]]:
        cut = [(self._cut(first), self._cut(second)) for first, second in pairs]
        return [encoding.ids for encoding in self._tokeniser.encode_batch_fast(cut)]

    def _cut(self, text: str) -> str:
        return normalise(text[: self._max_characters])

    def vectors(self, sequences: TokenIds) -> Tensor:
        """Unit rows in the order given. Differentiable, for tuning."""
        return self._vectors(sequences, lambda batches: map(self.network, batches), self.token_budget)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        if not texts:
            return np.zeros((0, self.dimensions), np.float32)
        # Only this call's batches shrink: another process may have held the memory for a moment.
        sequences, budget = self.tokenise(texts), self.token_budget
        while True:
            try:
                with torch.inference_mode():
                    return self._vectors(sequences, self._infer, budget).cpu().numpy()
            except torch.OutOfMemoryError:
                if budget <= MAX_TOKENS:
                    raise
                budget //= 2

    def _infer(self, batches: list[TokenIds]) -> Iterable[Tensor]:
        # Inference mode is per thread, so each call enters it.
        run = torch.inference_mode()(self.network.__call__)
        if self.device.type == "cpu" and len(batches) > 1:
            return _THREAD_POOL.map(run, batches)
        return map(run, batches)

    def _vectors(
        self, sequences: TokenIds, run: Callable[[list[TokenIds]], Iterable[Tensor]], budget: int
    ) -> Tensor:
        order = sorted(range(len(sequences)), key=lambda row: -len(sequences[row]))
        batches = list(self._batches([sequences[row] for row in order], budget))
        states = torch.cat(list(run(batches)))
        return functional.normalize(states.float()[torch.tensor(order).argsort()])

    def _batches(self, sequences: TokenIds, budget: int) -> Iterator[TokenIds]:
        start = tokens = 0
        for end, sequence in enumerate(sequences):
            if tokens and tokens + len(sequence) > budget:
                yield sequences[start:end]
                start, tokens = end, 0
            tokens += len(sequence)
        yield sequences[start:]
