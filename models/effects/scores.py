"""How well spans and clusters agree with labelled ones."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from models.effects.space import OTHER
from schemas.effects import Span


class SpanScore(NamedTuple):
    precision: float
    recall: float
    f1: float


def span_score(pairs: Iterable[tuple[Sequence[Span], Sequence[Span]]]) -> SpanScore:
    """Over the characters of all (true, found) spans together."""
    shared = true = found = 0
    for pair in pairs:
        wanted, marked = ({place for start, end in spans for place in range(start, end)} for spans in pair)
        shared, true, found = shared + len(wanted & marked), true + len(wanted), found + len(marked)
    return SpanScore(shared / max(found, 1), shared / max(true, 1), 2 * shared / max(true + found, 1))


def cluster_f(kinds: Sequence[str], clusters: Sequence[Hashable]) -> float:
    """Each true kind's best F over the clusters, weighted by its size. None is no cluster."""
    kind_sizes, cluster_sizes = Counter(kinds), Counter(clusters)
    best = dict.fromkeys(kind_sizes, 0.0)
    for (kind, cluster), shared in Counter(zip(kinds, clusters, strict=True)).items():
        if cluster is not None:
            best[kind] = max(best[kind], 2 * shared / (kind_sizes[kind] + cluster_sizes[cluster]))
    return sum(best[kind] * size for kind, size in kind_sizes.items()) / max(len(kinds), 1)


def first_kind(kinds: Sequence[str]) -> str | None:
    """What a patent's cluster is scored against. One with no effect, or with an unnamed kind, is left out."""
    return kinds[0] if kinds and kinds[0] != OTHER else None
