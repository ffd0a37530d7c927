"""A BERT-family encoder over packed sequences: no padding, and a last layer that computes only [CLS]."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain, groupby
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

TokenIds = Sequence[Sequence[int]]


class Dense(nn.Module):
    """A linear layer with its activation, so that a faster kernel can replace both at once."""

    def __init__(self, weight: Tensor, bias: Tensor, *, gelu: bool = False) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(weight.float()), nn.Parameter(bias.float())
        self.gelu = gelu

    def forward(self, states: Tensor) -> Tensor:
        output = functional.linear(states, self.weight, self.bias)
        return functional.gelu(output) if self.gelu else output


def _layer_norm(weights: Mapping[str, Tensor], name: str, epsilon: float) -> nn.LayerNorm:
    norm = nn.LayerNorm(len(weights[f"{name}.weight"]), eps=epsilon)
    norm.load_state_dict({part: weights[f"{name}.{part}"] for part in ("weight", "bias")})
    return norm


class Layer(nn.Module):
    def __init__(self, weights: Mapping[str, Tensor], prefix: str, epsilon: float, *, last: bool) -> None:
        super().__init__()

        def dense(*names: str, gelu: bool = False) -> nn.Module:
            weight, bias = (
                torch.cat([weights[f"{prefix}.{name}.{part}"] for name in names])
                for part in ("weight", "bias")
            )
            return Dense(weight, bias, gelu=gelu)

        query, *key_and_value = (f"attention.self.{name}" for name in ("query", "key", "value"))
        self.query = dense(query) if last else None
        self.project = dense(*key_and_value) if last else dense(query, *key_and_value)
        self.mix = dense("attention.output.dense")
        self.expand = dense("intermediate.dense", gelu=True)
        self.contract = dense("output.dense")
        self.mix_norm = _layer_norm(weights, f"{prefix}.attention.output.LayerNorm", epsilon)
        self.norm = _layer_norm(weights, f"{prefix}.output.LayerNorm", epsilon)

    def forward(self, states: Tensor, packing: "Packing") -> Tensor:
        projected = self.project(states)
        if self.query is None:
            context = packing.attend(projected)
        else:
            states = states[packing.starts]
            context = packing.attend(projected, self.query(states))
        states = self.mix_norm(states + self.mix(context))
        output: Tensor = self.norm(states + self.contract(self.expand(states)))
        return output


class Packing:
    """Where each sequence lies in one long run of tokens, and attention that keeps within it."""

    filler = 0  # Tokens at the end of the run that belong to no sequence.

    def __init__(self, lengths: Sequence[int], heads: int, width: int, device: torch.device) -> None:
        self._split_heads = partial(torch.unflatten, dim=-1, sizes=(-1, heads, width // heads))
        self._runs = [(len(list(same)), length) for length, same in groupby(lengths)]
        sizes = torch.tensor(lengths)
        present = torch.arange(max(lengths)) < sizes[:, None]
        self.starts = upload(sizes.cumsum(0) - sizes, device)
        self.rows, self.positions = upload(present.nonzero(), device).unbind(1)
        # On a GPU a kernel launch costs more than padding does, so attention alone is padded there.
        self.mask = upload(present, device)[:, None, None] if pads_attention(device) else None

    def attend(self, projected: Tensor, first_queries: Tensor | None = None) -> Tensor:
        """Self-attention for every token or, given their queries, for each sequence's first."""
        if self.mask is not None:
            padded = projected.new_zeros(len(self.mask), self.mask.shape[-1], projected.shape[-1])
            padded[self.rows, self.positions] = projected
            context = self._attend(padded, first_queries)
            return context[self.rows, self.positions] if first_queries is None else context[:, 0]
        blocks = torch.split(projected, [count * length for count, length in self._runs])
        counts = [count for count, _ in self._runs]
        queries = [None] * len(counts) if first_queries is None else torch.split(first_queries, counts)
        return torch.cat(
            [
                self._attend(block.view(*shape, -1), query).flatten(0, 1)
                for block, shape, query in zip(blocks, self._runs, queries, strict=True)
            ]
        )

    def _attend(self, block: Tensor, first_queries: Tensor | None) -> Tensor:
        parts = self._split_heads(block).unbind(2)
        if first_queries is not None:
            parts = (self._split_heads(first_queries), *parts)
        query, key, value = (part.transpose(1, 2) for part in parts)
        if self.mask is None:
            # At these lengths, plain products beat the fused CPU kernel, by three times in training.
            context = ((query * query.shape[-1] ** -0.5) @ key.mT).softmax(-1) @ value
        else:
            context = functional.scaled_dot_product_attention(query, key, value, self.mask)
        merged: Tensor = context.transpose(1, 2).flatten(2)
        return merged


def pads_attention(device: torch.device) -> bool:
    return device.type != "cpu"


def upload(tensor: Tensor, device: torch.device) -> Tensor:
    """From pinned memory, so that the copy overlaps with the batch before."""
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


class PackedBert(nn.Module):
    """Reads the weights of a Hugging Face XLM-RoBERTa model, and gives each sequence's [CLS] state."""

    words: Tensor
    positions: Tensor

    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.width: int = config["hidden_size"]
        self.heads: int = config["num_attention_heads"]
        epsilon, depth = config["layer_norm_eps"], config["num_hidden_layers"]
        positions = weights["embeddings.position_embeddings.weight"][config["pad_token_id"] + 1 :].float()
        positions = positions + weights["embeddings.token_type_embeddings.weight"][0]
        # Buffers, since they are never tuned: the word table is nine tenths of the model.
        self.register_buffer("words", weights["embeddings.word_embeddings.weight"], persistent=False)
        self.register_buffer("positions", positions, persistent=False)
        self.norm = _layer_norm(weights, "embeddings.LayerNorm", epsilon).requires_grad_(False)
        self.layers = nn.ModuleList(
            Layer(weights, f"encoder.layer.{number}", epsilon, last=number == depth - 1)
            for number in range(depth)
        )
        # The lowest layer gains least from tuning, and leaving it out shortens the backward pass.
        self.layers[0].requires_grad_(False)
        self.packing = Packing

    def forward(self, sequences: TokenIds) -> Tensor:
        device = self.words.device
        packing = self.packing([len(sequence) for sequence in sequences], self.heads, self.width, device)
        tokens = upload(torch.tensor(list(chain.from_iterable(sequences))), device)
        states: Tensor = self.norm(self.positions[packing.positions].add_(self.words[tokens]))
        states = functional.pad(states, (0, 0, 0, packing.filler))
        for layer in self.layers:
            states = layer(states, packing)
        return states
