"""Time per stage, for metrics and benchmarks."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Observer = Callable[[str, float], None]


class Stopwatch:
    """Reports each stage's own seconds: a stage inside another is not counted twice."""

    def __init__(self, observe: Observer | None) -> None:
        self._observe = observe
        self._reported = 0.0

    @contextmanager
    def __call__(self, stage: str, *, whole: bool = False) -> Iterator[None]:
        """Time a stage. With `whole`, the stages inside it count as its own."""
        observe, reported, start = self._observe, self._reported, time.perf_counter()
        if whole:
            self._observe = None
        try:
            yield
        finally:
            self._observe = observe
        if observe:
            seconds = time.perf_counter() - start - (self._reported - reported)
            self._reported += seconds
            observe(stage, seconds)
