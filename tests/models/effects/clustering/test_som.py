import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.effects.clustering import som
from models.effects.scores import cluster_f, span_score
from tests.support.effects import mentions


@settings(max_examples=40)
@given(
    st.integers(0, 999), st.integers(1, 30), st.sampled_from([3, 50, 77, 300]), st.sampled_from([0, 0.01, 1])
)
def test_early_rejection_finds_a_nearest_neuron(seed, count, width, noise):
    generator = np.random.default_rng(seed)
    neurons = generator.standard_normal((count, width), np.float32)
    points = neurons[generator.integers(count, size=20)] + noise * generator.standard_normal(
        (20, width), np.float32
    )
    nearest = np.linalg.norm(points[:, None].astype(float) - neurons, axis=2).argmin(1)
    assert som.winners_by_early_rejection(neurons, points).tolist() == nearest.tolist()
    assert som.winners_by_product(neurons, points).tolist() == nearest.tolist()


def test_the_merge_recovers_kinds_of_unequal_size():
    sizes = {"a": 300, "b": 100, "c": 60, "d": 30}
    points = np.stack(
        [one.features for kind, size in sizes.items() for one in mentions(kind, size, seed=size)]
    )
    neurons = som.fit_som(points, som.grid(6, 6), steps=200)
    found = som.merge_classes(neurons, points, 4)[som.winners_by_product(neurons, points)]
    assert cluster_f([kind for kind, size in sizes.items() for _ in range(size)], found.tolist()) == 1


def test_two_centres_are_dense_between_only_if_points_lie_there():
    first, second = np.float32([0, 0]), np.float32([4, 0])
    apart = np.float32([[-0.5, 0]] * 4 + [[4.5, 0]] * 4)
    assert not som.dense_between(first, second, apart)
    assert som.dense_between(first, second, np.vstack([apart, np.float32([[2, 1]] * 2)]))


def test_scores_match_worked_examples():
    assert span_score([([(0, 10)], [(5, 10), (8, 20)]), ([(0, 10)], [])]) == pytest.approx(
        (1 / 3, 1 / 4, 2 / 7)
    )
    assert cluster_f(["a", "a", "a", "b"], [1, 1, 2, 2]) == pytest.approx(0.75 * 0.8 + 0.25 * 2 / 3)
    assert cluster_f(["a", "a"], [None, None]) == 0
