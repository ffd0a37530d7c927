"""Attention for inference on a CPU, in few shapes: oneDNN spends milliseconds compiling each new one."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from models.encoder.network import Packing

_BUCKET, _RUN_STEP = 16, 128


def _round_up(number: int, step: int) -> int:
    return math.ceil(number / step) * step


class BucketedPacking(Packing):
    """Each sequence is read through a window of a round length, and the run is filled to a round length."""

    def __init__(self, lengths: Sequence[int], heads: int, width: int, device: torch.device) -> None:
        super().__init__(lengths, heads, width, device)
        self._windows = [
            (start, length, _round_up(length, _BUCKET))
            for start, length in zip(self.starts.tolist(), lengths, strict=True)
        ]
        end = max(start + window for start, _, window in self._windows)
        self.filler = _round_up(end, _RUN_STEP) - sum(lengths)

    def attend(self, projected: Tensor, first_queries: Tensor | None = None) -> Tensor:
        *own_queries, keys, values = self._split_heads(projected).unbind(1)
        queries = own_queries[0] if first_queries is None else self._split_heads(first_queries)[:, 0]
        queries = queries * (math.log2(math.e) / math.sqrt(queries.shape[-1]))
        # The softmax is computed in parts, which halves its time. A column of ones gives each row's sum.
        values = functional.pad(values, (0, 1), value=1.0)
        mixed = values.new_ones(len(queries), *values.shape[1:])
        for number, (start, length, window) in enumerate(self._windows):
            first_query, query_count, kept = (
                (start, window, length) if first_queries is None else (number, 1, 1)
            )
            # The window's spare keys repeat the first, and have no value: so they change nothing.
            own_keys = torch.cat([keys[start : start + length], keys[start].expand(window - length, -1, -1)])
            own_values = functional.pad(values[start : start + length], (0, 0, 0, 0, 0, window - length))
            scores = queries[first_query : first_query + query_count].transpose(0, 1) @ own_keys.permute(
                1, 2, 0
            )
            weights = scores.sub_(scores.amax(-1, keepdim=True)).exp2_()
            mixed[first_query : first_query + kept] = (weights @ own_values.transpose(0, 1)).transpose(0, 1)[
                :kept
            ]
        return (mixed[..., :-1] / mixed[..., -1:]).flatten(1)
