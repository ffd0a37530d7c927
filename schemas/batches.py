"""Streams cut into batches."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """`itertools.batched`, which Python 3.11 lacks."""
    stream = iter(items)
    while batch := list(islice(stream, size)):
        yield batch


def batched_by_weight(
    items: Iterable[Item], size: int, weigh: Callable[[Item], int], limit: int
) -> Iterator[list[Item]]:
    """A batch also closes once its items weigh `limit` together."""
    batch, weight = [], 0
    for item in items:
        batch.append(item)
        weight += weigh(item)
        if len(batch) == size or weight >= limit:
            yield batch
            batch, weight = [], 0
    if batch:
        yield batch
