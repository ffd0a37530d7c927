"""ERCM-SOM: a self-organising map, early rejection in the search for a winner, and the class merge."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from models.effects.space import Vectors, unit

Indices = NDArray[np.intp]
WinnerSearch = Callable[[Vectors, Vectors], Indices]

_BLOCK = 50
_BATCH = 64
# The paper's merge formula is lost. Ours: the midpoint has this share of the sparser centre's density.
_DENSE_ENOUGH = 0.5


def winners_by_product(neurons: Vectors, points: Vectors) -> Indices:
    """Each point's nearest neuron, from one matrix product."""
    nearest: Indices = ((neurons**2).sum(1) - 2 * points @ neurons.T).argmin(1)
    return nearest


def winners_by_early_rejection(neurons: Vectors, points: Vectors) -> Indices:
    """The same winners, dropping a neuron as soon as its partial distance passes the best whole one."""
    heads, tips = points[:, :_BLOCK], neurons[:, :_BLOCK]
    partial = (heads**2).sum(1)[:, None] + (tips**2).sum(1) - 2 * heads @ tips.T
    leaders = partial.argmin(1)
    # The slack covers rounding, so that the true winner is never dropped.
    bounds = ((points - neurons[leaders]) ** 2).sum(1) + 1e-4 * (
        (points**2).sum(1) + (neurons**2).sum(1).max()
    )
    rows, columns = np.nonzero(partial <= bounds[:, None])
    distances = partial[rows, columns]
    for start in range(_BLOCK, points.shape[1], _BLOCK):
        gaps = points[rows, start : start + _BLOCK] - neurons[columns, start : start + _BLOCK]
        distances = distances + np.einsum("ij,ij->i", gaps, gaps)
        alive = distances <= bounds[rows]
        rows, columns, distances = rows[alive], columns[alive], distances[alive]
    partial.fill(np.inf)
    partial[rows, columns] = distances
    nearest: Indices = partial.argmin(1)
    return nearest


def grid(rows: int, columns: int) -> Vectors:
    return np.indices((rows, columns), np.float32).reshape(2, -1).T


def neighbourhood(places: Vectors, centres: Vectors, radius: float) -> Vectors:
    """The Gaussian pull of each centre (a row) on each place (a column)."""
    pull: Vectors = np.exp(((centres[:, None] - places) ** 2).sum(2) / (-2 * radius**2))
    # Products of subnormal numbers are many times slower.
    return np.where(pull < 1e-6, 0, pull)


def fit_som(
    points: Vectors,
    places: Vectors,
    *,
    steps: int = 600,
    seed: int = 0,
    winners: WinnerSearch = winners_by_product,
) -> Vectors:
    """Neurons for the places of a grid, from random unit weights, as radius and rate shrink."""
    generator = np.random.default_rng(seed)
    neurons = unit(generator.standard_normal((len(places), points.shape[1]), np.float32))
    radii = np.geomspace(max(float(places.max()) / 2, 1), 0.25, steps)
    for radius, rate in zip(radii.tolist(), np.geomspace(0.5, 0.05, steps).tolist(), strict=True):
        batch = points[generator.integers(len(points), size=_BATCH)]
        pull = neighbourhood(places, places[winners(neurons, batch)], radius)
        total = pull.sum(0)[:, None]
        neurons = unit(neurons + rate * (pull.T @ batch - total * neurons) / np.maximum(total, 1))
    return neurons


def dense_between(first: Vectors, second: Vectors, points: Vectors) -> bool:
    """Count the points within half the centres' distance of each centre and of their midpoint."""
    spots = np.stack([first, second, (first + second) / 2])
    squared = np.einsum("ij,ij->i", points, points)[:, None] - 2 * points @ spots.T + (spots**2).sum(1)
    at_first, at_second, between = (squared < ((first - second) ** 2).sum() / 4).sum(0)
    return bool(between >= _DENSE_ENOUGH * min(at_first, at_second))


def closest_pairs(centres: Vectors) -> list[tuple[int, int]]:
    firsts, seconds = np.triu_indices(len(centres), 1)
    lengths = (centres**2).sum(1)
    distances = lengths[firsts] + lengths[seconds] - 2 * (centres @ centres.T)[firsts, seconds]
    order = distances.argsort(kind="stable")
    return list(zip(firsts[order].tolist(), seconds[order].tolist(), strict=True))


def merge_classes(neurons: Vectors, points: Vectors, count: int) -> Indices:
    """The class of each neuron, after merging down to `count` classes."""
    masses = np.bincount(winners_by_product(neurons, points), minlength=len(neurons)).astype(np.float32)
    used = masses > 0
    sums, masses = neurons[used] * masses[used, None], masses[used]
    classes = winners_by_product(neurons[used], neurons)
    while len(masses) > count:
        centres = sums / masses[:, None]
        pairs = closest_pairs(centres)
        # Where none of the near pairs is dense enough, the nearest merges, so that `count` is always reached.
        near = pairs[: len(centres) // 4]
        kept, gone = next(
            ((a, b) for a, b in near if dense_between(centres[a], centres[b], points)), pairs[0]
        )
        sums[kept] += sums[gone]
        masses[kept] += masses[gone]
        sums, masses = np.delete(sums, gone, 0), np.delete(masses, gone)
        classes[classes == gone] = kept
        classes[classes > gone] -= 1
    return classes


def merge_similar(sums: Vectors, min_cosine: float) -> tuple[Indices, Vectors]:
    """The class merge where the number of classes is unknown: join the nearest two while they are close.

    `sums` adds up each neuron's points. Returns each neuron's class, and the unit centre of each class.
    """
    sums, classes = sums.copy(), np.arange(len(sums))
    centres = unit(sums)
    cosines = centres @ centres.T
    np.fill_diagonal(cosines, 0)
    while True:
        kept, gone = divmod(int(cosines.argmax()), len(sums))
        if cosines[kept, gone] <= min_cosine:
            return classes, centres
        classes[classes == gone] = kept
        sums[kept] += sums[gone]
        centres[kept], centres[gone] = unit(sums[kept]), 0
        cosines[kept] = cosines[:, kept] = centres @ centres[kept]
        cosines[gone] = cosines[:, gone] = cosines[kept, kept] = 0
