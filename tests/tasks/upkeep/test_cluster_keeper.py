import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from models.effects.clustering.cluster_map import ClusterMap
from patsift.commands.effects import list_clusters
from schemas.effects import Label
from schemas.event import Event
from schemas.settings import Settings
from search.document import make_document
from search.filters import OneOf
from search.storage.backlog import cluster_backlog
from tasks.stages.effects import load_effects, mark_effects
from tasks.upkeep.cluster_keeper import ClusterKeeper
from tasks.upkeep.effect_map import effect_matrix, read_clusters, read_map, write_map
from tests.support.effects import STRUCTURE
from tests.support.indexes import DIMENSIONS
from tests.support.interference import Interfering, KilledError, dying

SEALING, COST, NEW = "大大提高了密封性", "大大降低了制造成本", "具有驱蚊效果"
CALLS_IN_A_STEP = 7


def store(index, model, effects, side="published", ipc="F16K1/00"):
    """As the pipeline stores them: with their effects, and then in the backlog."""
    events = [
        Event(id=id, title="阀门", abstract=STRUCTURE + text, ipc=[ipc]) for id, text in effects.items()
    ]
    documents = [make_document(side, event, np.eye(DIMENSIONS, dtype=np.float32)[0]) for event in events]
    mark_effects(index, model, documents)
    for document in documents:
        document.needs_result = side == "pending"
    stored = index.get([document.address for document in documents])
    for document in documents:
        if old := stored.get(document.address):
            document.version = old.version
    assert all(index.write(documents))
    cluster_backlog(index).add(document.key for document in documents if document.effects.cluster)
    return documents


def many(prefix, effect, count=12):
    return {f"{prefix}-{number}": effect for number in range(count)}


def stored_map(index):
    return read_map(index, ClusterMap())[0]


def learned(index, model):
    """By the map's own count, by its neurons' masses, and by their votes."""
    now, first = stored_map(index), model.first_map
    gains = (
        sum(getattr(neuron, name) for neuron in now.neurons)
        - sum(getattr(neuron, name) for neuron in first.neurons)
        for name in ("mass", "voters")
    )
    assert cluster_backlog(index).size() == 0
    return now.filings, *gains


@pytest.fixture(scope="module")
def office_model(tmp_path_factory):
    """With a kind of effect that training never saw."""
    words = tmp_path_factory.mktemp("words") / "words.toml"
    words.write_text('["fewer mosquitoes"]\nzh = "驱蚊性提高"\nphrases = "驱蚊"', encoding="utf-8")
    return load_effects(Settings(effect_words=words))


def test_a_filing_has_its_cluster_before_any_keeper_has_run(index, effect_model):
    sealed, plain = store(index, effect_model, {"a": SEALING, "b": ""}, "pending")
    assert sealed.effects.label == "密封性提高 / better sealing"
    assert plain.effects.cluster is None
    ClusterKeeper(index, effect_model).drain()
    assert read_clusters(index).clusters[sealed.effects.cluster].label.zh == "密封性提高"
    assert learned(index, effect_model) == (1, 1, 0)


def test_redelivery_amendment_and_publication_add_nothing_more(index, effect_model):
    keeper = ClusterKeeper(index, effect_model)
    for side, effect in [
        ("pending", SEALING),
        ("pending", SEALING),
        ("pending", COST),
        *[("published", COST)] * 2,
    ]:
        store(index, effect_model, {"a": effect}, side)
        keeper.drain()
    assert learned(index, effect_model) == (1, 1, 1)


def test_a_filing_that_arrives_on_both_sides_at_once_is_learned_once(index, effect_model):
    for side in ("pending", "published"):
        store(index, effect_model, {"a": SEALING}, side)
    ClusterKeeper(index, effect_model).drain()
    assert learned(index, effect_model) == (1, 1, 1)


@pytest.mark.parametrize("writes", [0, 1, 2])
def test_a_keeper_killed_before_any_write_leaves_each_filing_learned_once(index, effect_model, writes):
    store(index, effect_model, {"a": SEALING, "b": COST})
    with pytest.raises(KilledError):
        ClusterKeeper(dying(index, writes), effect_model).step()
    store(index, effect_model, {"b": COST, "c": COST})
    with pytest.raises(KilledError):
        ClusterKeeper(dying(index, writes), effect_model).step()
    ClusterKeeper(index, effect_model).drain()
    assert learned(index, effect_model) == (3, 3, 3)


def test_a_filing_published_while_its_keeper_lay_dead_is_learned_once(index, effect_model):
    (pending,) = store(index, effect_model, {"a": SEALING}, "pending")
    with pytest.raises(KilledError):
        ClusterKeeper(dying(index, 1), effect_model).step()
    store(index, effect_model, {"a": SEALING})
    assert index.write([replace(pending, tombstone=True, vector=None)]) == [True]
    ClusterKeeper(index, effect_model).drain()
    assert learned(index, effect_model) == (1, 1, 1)


@pytest.mark.parametrize("at", range(CALLS_IN_A_STEP))
def test_a_rival_keeper_and_a_worker_may_cut_in_anywhere(index, effect_model, at):
    def cut_in():
        store(index, effect_model, {"a": COST, "c": COST})
        ClusterKeeper(index, effect_model).step()

    store(index, effect_model, {"a": SEALING, "b": COST})
    contested = Interfering(index, at, cut_in)
    ClusterKeeper(contested, effect_model).drain()
    assert contested.interfered
    assert learned(index, effect_model) == (3, 3, 3)
    assert all("lower cost" in document.effects.label for document in index.scan())


def test_a_workers_write_under_the_keeper_is_kept(index, effect_model):
    store(index, effect_model, {"a": SEALING})
    contested = Interfering(index, 0, lambda: store(index, effect_model, {"a": COST}), calls=["write_record"])
    ClusterKeeper(contested, effect_model).drain()
    (document,) = index.scan()
    assert document.event.abstract.endswith(COST)
    assert learned(index, effect_model) == (1, 1, 1)


def test_a_new_kind_founds_a_cluster_that_only_published_text_names(index, office_model):
    keeper = ClusterKeeper(index, office_model)
    for prefix in "ab":
        store(index, office_model, many(prefix, NEW, 6), "pending")
        keeper.drain()
    ((cluster, label),) = {(document.effects.cluster, document.effects.label) for document in index.scan()}
    assert cluster not in office_model.first_map.labels
    assert "驱蚊" not in label + stored_map(index).to_json()

    store(index, office_model, {"open": NEW})
    keeper.drain()
    found = {(one.effects.cluster, one.effects.label) for one in index.scan(sides=["pending"])}
    assert found == {(cluster, "驱蚊性提高 / fewer mosquitoes")}


def test_neither_learning_nor_a_new_label_writes_a_back_file_patent_again(index, effect_model):
    [patent] = store(index, effect_model, {"a": SEALING})
    store(index, effect_model, {"b": SEALING}, "pending")
    keeper = ClusterKeeper(index, effect_model)
    keeper.drain()
    clusters, version = read_map(index, ClusterMap())
    for neuron in clusters.neurons:
        if neuron.cluster == patent.effects.cluster:
            neuron.votes = Counter({Label("不漏", "no leaks"): 1000})
    clusters.learn([])
    assert write_map(index, clusters, version)
    keeper.drain()
    stored = {document.key: document for document in index.scan()}
    assert stored["a"].version == patent.version
    assert stored["b"].effects.label == "不漏 / no leaks"


def test_an_effect_in_no_word_list_can_found_a_cluster_too(index, effect_model):
    store(index, effect_model, many("a", NEW))
    ClusterKeeper(index, effect_model).drain()
    ((cluster, label),) = {(document.effects.cluster, document.effects.label) for document in index.scan()}
    assert cluster not in effect_model.first_map.labels
    assert label.startswith("驱蚊效果提高")


def test_effects_that_found_no_cluster_are_not_rewritten(index, effect_model):
    oddities = ["具有驱蚊效果", "具有催眠作用", "具有导盲功能"]
    store(index, effect_model, dict(zip("abc", oddities, strict=True)))
    before = {document.key: document.version for document in index.scan()}
    ClusterKeeper(index, effect_model).drain()
    assert len(stored_map(index).neurons) > len(effect_model.first_map.neurons)
    assert {document.key: document.version for document in index.scan()} == before


def test_the_command_prints_the_technology_by_effect_counts(
    index, index_settings, effect_model, monkeypatch, capsys
):
    store(index, effect_model, {"a": SEALING, "b": f"{SEALING}，{COST}"})
    store(index, effect_model, {"c": SEALING}, ipc="A47J27/00")
    ClusterKeeper(index, effect_model).drain()
    monkeypatch.setenv("PATSIFT_HOME", str(index_settings.home))
    if url := index_settings.elasticsearch_url:
        monkeypatch.setenv("PATSIFT_ELASTICSEARCH_URL", url.get_secret_value())
    list_clusters()
    first, second = map(json.loads, capsys.readouterr().out.splitlines()[:2])
    assert (first["label"], first["patents"], first["section"]) == (
        "密封性提高 / better sealing",
        3,
        {"F": 2, "A": 1},
    )
    assert (second["patents"], second["section"]) == (1, {"F": 1})


def test_after_a_merge_old_ids_resolve_and_documents_follow(index, office_model):
    keeper = ClusterKeeper(index, office_model)
    store(index, office_model, many("new", NEW), ipc="A01M29/00")
    sealing = store(index, office_model, {"seal": SEALING})[0].effects.cluster
    keeper.drain()
    clusters, version = read_map(index, ClusterMap())
    (old,) = set(clusters.labels) - set(office_model.first_map.labels)
    # Years of drift: the sealing neurons end up where the new cluster is.
    members = np.array([neuron.cluster for neuron in clusters.neurons])
    clusters.weights[members == sealing] += 2 * clusters.weights[members == old][0]
    clusters.weights /= np.linalg.norm(clusters.weights, axis=1, keepdims=True)
    clusters.learn([])
    assert write_map(index, clusters, version)

    view = read_clusters(index)
    assert (view.resolve(old), view.resolve(sealing), view.resolve("999")) == (sealing, sealing, None)
    assert len(list(index.scan(view.filter(old)))) == 13
    assert effect_matrix(index, "section") == {("A", sealing): 12, ("F", sealing): 1}
    keeper.drain()
    assert not list(index.scan(OneOf("effect", [old])))
    assert stored_map(index).filings == 13
