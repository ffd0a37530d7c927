import random

import pytest

from models.effects.clustering.neurons import UNNAMED
from patsift.desk.specific_effects import specific_effects
from schemas.event import Event
from tasks.upkeep.effect_map import ClusterView
from tests.support.effects import STRUCTURE, document_of

# The first two are of one broad kind.
BENEFITS = {"leak": "有效防止了漏水", "dust": "大大提高了防尘性能", "cost": "大大降低了制造成本"}
NO_MERGES = ClusterView({}, {})


def documents(model, name, benefit, side="published", count=4):
    events = [Event(id=f"{name}{n}", title="阀门", abstract=STRUCTURE + benefit) for n in range(count)]
    return [document_of(model, event, side) for event in events]


@pytest.fixture
def valves(effect_model):
    return [document for name, text in BENEFITS.items() for document in documents(effect_model, name, text)]


def keys(chosen):
    return sorted(document.key for document in chosen)


def test_effects_of_one_broad_kind_are_told_apart_in_their_own_words(effect_model, valves):
    found = {effect.label.zh: effect for effect in specific_effects(effect_model, valves, NO_MERGES)}
    assert {label: effect.members for label, effect in found.items()} == {
        "防止了漏水": keys(valves[:4]),
        "提高了防尘性能": keys(valves[4:8]),
        "降低了制造成本": keys(valves[8:]),
    }
    assert found["防止了漏水"].cluster == found["提高了防尘性能"].cluster == valves[0].effects.cluster
    places = {(effect.x, effect.y) for effect in found.values()}
    assert len(places) == 3
    assert all(0 <= x <= 1 and 0 <= y <= 1 for x, y in places)


def test_one_broad_cluster_can_be_chosen_even_by_a_retired_id(effect_model, valves):
    merged = ClusterView({}, {valves[-1].effects.cluster: "99"})
    for within in ("99", valves[-1].effects.cluster):
        [effect] = specific_effects(effect_model, valves, merged, within=within)
        assert (effect.cluster, effect.members) == ("99", keys(valves[8:]))


def test_the_order_of_the_documents_does_not_matter(effect_model, valves):
    shuffled = random.Random(0).sample(valves, len(valves))
    assert specific_effects(effect_model, shuffled, NO_MERGES) == specific_effects(
        effect_model, valves, NO_MERGES
    )


def test_unpublished_words_never_reach_a_label(effect_model, valves):
    secret = documents(effect_model, "secret", "有效减少了制造成本", "pending", 20)
    quiet = documents(effect_model, "quiet", "大大降低了噪音", "pending")
    found = specific_effects(effect_model, [*valves, *secret, *quiet], NO_MERGES)
    assert found[0].members == keys([*valves[8:], *secret])
    assert found[0].label.zh == "降低了制造成本"
    assert [effect.label for effect in found if effect.members == keys(quiet)] == [UNNAMED]


def test_effects_from_descriptions_count(effect_model):
    description = "SUMMARY OF THE INVENTION\nThe dryer cools the air, thereby reducing hair damage."
    dryers = [document_of(effect_model, Event(id=id, title="Dryer", description=description)) for id in "12"]
    [effect] = specific_effects(effect_model, dryers, NO_MERGES)
    assert effect.label.en == "reducing hair damage"


def test_too_few_effects_give_an_empty_map(effect_model, valves):
    for chosen in ([], valves[:1], documents(effect_model, "plain", "")):
        assert specific_effects(effect_model, chosen, NO_MERGES) == []
