import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.effects.clustering.cluster_map import MIN_MEMBERS, SETTLED_NEURONS, TRIAL_NEURONS, ClusterMap
from models.effects.clustering.neurons import UNNAMED
from models.effects.space import direction, unit
from schemas.batches import batched
from schemas.errors import FormatError
from tests.support.effects import cluster_of, mentions, updates


def in_cluster_map(*kinds):
    clusters = ClusterMap()
    for kind in kinds:
        clusters.learn(updates(mentions(kind, 30)))
    return clusters


@settings(max_examples=10)
@given(st.integers(0, 999), st.sampled_from([1, 7, 200]))
def test_any_order_and_batching_gives_one_cluster_for_each_kind(seed, size):
    kinds = ["a", "b", "c", "d"]
    stream = updates([mention for kind in kinds for mention in mentions(kind, 20)])
    random.Random(seed).shuffle(stream)
    clusters = ClusterMap()
    for batch in batched(stream, size):
        clusters.learn(batch)
    assert clusters.filings == 80
    assert sorted(label.en for label in clusters.labels.values()) == kinds


def test_a_new_kind_founds_a_cluster_once_it_has_members_and_old_ids_stay():
    clusters = in_cluster_map("a", "b")
    before = dict(clusters.labels)
    clusters.learn(updates(mentions("c", MIN_MEMBERS - 1)))
    assert clusters.labels == before
    clusters.learn(updates(mentions("c", 1)))
    assert clusters.labels == before | {"3": ("c", "c")}
    assert cluster_of(clusters, "c") == "3"


def test_a_split_outdates_only_the_neurons_that_moved():
    clusters = in_cluster_map("a")
    clusters.learn(updates(mentions("b", 2)))
    staying, leaving = clusters.assignment_versions(0), clusters.assignment_versions(1)
    clusters.learn(updates(mentions("b", MIN_MEMBERS)))
    assert clusters.outdated.isdisjoint(staying)
    assert not clusters.outdated.isdisjoint(leaving)


def test_clusters_that_drift_together_merge_and_the_retired_id_is_never_reused():
    clusters = in_cluster_map("a", "b")
    versions = {*clusters.assignment_versions(0), *clusters.assignment_versions(1)}
    for share in (0.3, 0.5, 0.7, 0.9):
        for near, far in ("ab", "ba"):
            point = unit(direction(near) + share * direction(far))
            clusters.learn(updates([mentions(near, 1)[0]._replace(features=point)] * 150))
    ((retired, kept),) = clusters.successors.items()
    assert list(clusters.labels) == [kept]
    assert any(version.startswith(f"cluster:{retired}:") for version in versions & clusters.outdated)
    clusters.learn(updates(mentions("c", 30)))
    assert cluster_of(clusters, "c") == "3"


def test_unpublished_filings_found_a_cluster_but_do_not_name_it():
    clusters = in_cluster_map("a")
    clusters.learn(updates(mentions("zqsecret", 30), published=False))
    assert clusters.labels[cluster_of(clusters, "zqsecret")] == UNNAMED
    assert "zqsecret" not in clusters.to_json()


def test_outliers_neither_grow_the_map_nor_displace_its_clusters():
    clusters = in_cluster_map("a", "b")
    before = dict(clusters.labels)
    clusters.learn(updates(mentions("x", 500, noise=9), published=False))
    assert len(clusters.neurons) == SETTLED_NEURONS + TRIAL_NEURONS + 2
    assert clusters.labels == before
    assert [cluster_of(clusters, kind) for kind in "ab"] == ["1", "2"]
    assert all(0 <= value <= 1 for place in clusters.places().values() for value in place)


def test_a_rare_new_kind_founds_a_cluster_in_a_full_map_and_keeps_it():
    clusters = in_cluster_map("a")
    outliers = batched(updates(mentions("x", 700, noise=9), published=False), 20)
    for number, batch in enumerate(outliers):
        clusters.learn(batch + updates(mentions("rare", 1, seed=number) if 10 <= number < 22 else []))
    assert clusters.labels[cluster_of(clusters, "rare")].en == "rare"


def test_a_stored_map_comes_back_and_an_unknown_format_is_refused():
    stored = in_cluster_map("a", "b").to_json()
    assert ClusterMap.from_json(stored).to_json() == stored
    with pytest.raises(FormatError, match="format 2"):
        ClusterMap.from_json(json.dumps(json.loads(stored) | {"format_version": 2}))
