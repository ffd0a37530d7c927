"""Streams cut into batches."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """`itertools.batched`, which Python 3.11 lacks."""
    stream = iter(items)
    while batch := list(islice(stream, size)):
        yield batch
