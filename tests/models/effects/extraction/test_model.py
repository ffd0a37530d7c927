import gzip
from pathlib import Path

import numpy as np
import pytest

from models.effects.clustering.cluster_map import ClusterMap
from models.effects.extraction.model import MAX_ABSTRACT_LENGTH, PatentText
from models.store import SHIPPED, load_weights, own_weights, save_weights
from schemas.settings import Settings
from tasks.stages.effects import effects_of, load_effects
from tests.support.effects import STRUCTURE

ENGLISH = "A valve has a body and a stem. The stem passes through the body and carries a wheel, "


def effects(model, abstract, title="阀门"):
    return effects_of(model.first_map, model.read([PatentText(title, abstract)])[0])[0]


def test_spans_are_code_points_of_the_abstract_as_sent(effect_model):
    abstract = "  𠀀形&ldquo;ＡＢ&rdquo;<sub>2</sub>" + STRUCTURE + "本實用新型大大提高了閥門的密封性。"
    ((start, end),) = effects(effect_model, abstract).spans
    assert abstract[start:end] == "本實用新型大大提高了閥門的密封性"


@pytest.mark.parametrize(
    ("chinese", "english", "label"),
    [
        ("从而提高了密封性", "thereby preventing leakage", "better sealing"),
        ("大大降低了制造成本", "which greatly reduces the manufacturing cost", "lower cost"),
        ("运行时噪音明显降低", "so that noise and vibration are reduced", "less noise"),
    ],
)
def test_both_languages_meet_in_one_cluster(effect_model, chinese, english, label):
    found = effects(effect_model, STRUCTURE + chinese)
    assert label in found.label
    assert effects(effect_model, ENGLISH + english, "Valve").cluster == found.cluster


def test_several_effects_are_listed_each_with_its_own_words(effect_model):
    abstract = STRUCTURE + "本实用新型显著延长了阀门的使用寿命，且成本低、体积小。"
    found = effects(effect_model, abstract)
    assert found.cluster == found.all[0].cluster
    words = [abstract[slice(*effect.spans[0])] for effect in found.all]
    assert words == ["本实用新型显著延长了阀门的使用寿命", "且成本低", "体积小"]


@pytest.mark.parametrize("abstract", [STRUCTURE, "", "。。。", "12345"])
def test_a_patent_without_an_effect_has_no_cluster(effect_model, abstract):
    found = effects(effect_model, abstract)
    assert (found.spans, found.cluster, found.label, found.all) == ([], None, None, [])


def test_a_reading_does_not_depend_on_its_batch(effect_model):
    text = PatentText("", STRUCTURE + "省时省力，安全可靠")
    others = [
        PatentText("Valve", ENGLISH + "thereby saving energy"),
        PatentText("", ""),
        PatentText("泵", "效率高"),
    ]
    alone, among = load_effects(Settings()).read([text])[0], effect_model.read([*others, text, *others])[3]
    assert alone.spans == among.spans
    np.testing.assert_allclose(alone.mentions[0].features, among.mentions[0].features, atol=1e-4)


def test_the_title_decides_which_effect_is_the_main_one(effect_model):
    abstract = "本实用新型公开了一种装置。本实用新型结构简单，密封性好，散热快。"
    assert "heat" in effects(effect_model, abstract, "散热器").label
    assert "sealing" in effects(effect_model, abstract, "防水密封接头").label


def test_a_map_stored_by_the_first_release_keeps_its_ids(effect_model):
    stored = Path(__file__).parents[1] / "clustering/map_0.1.0.json.gz"
    old_map = ClusterMap.from_json(gzip.decompress(stored.read_bytes()).decode())
    id_of = {label.en: cluster for cluster, label in old_map.labels.items()}
    benefits = {"提高了密封性": "better sealing", "降低了成本": "lower cost", "延长了使用寿命": "longer life"}
    for benefit, label in benefits.items():
        [found] = effect_model.read([PatentText("阀门", STRUCTURE + benefit)])
        assert effects_of(old_map, found)[0].cluster == id_of[label]


def test_a_model_trained_by_the_first_release_has_no_linear_part_and_still_works(home):
    tensors, metadata = load_weights(SHIPPED / "effects.safetensors")
    networks = {name: tensor for name, tensor in tensors.items() if not name.startswith("linear.")}
    released = {key: metadata[key] for key in ("encoder", "vocabulary", "kinds", "map")}
    save_weights(own_weights(Settings(), "effects"), networks, released)
    model = load_effects(Settings())
    assert not model.linear.term_ids
    assert "lower cost" in effects(model, STRUCTURE + "大大降低了制造成本").label


def test_a_huge_abstract_is_read_only_up_to_the_limit(effect_model):
    found = effects(effect_model, (STRUCTURE + "大大降低了成本。") * 5000)
    assert MAX_ABSTRACT_LENGTH - 100 < found.spans[-1][1] <= MAX_ABSTRACT_LENGTH


def test_the_offices_words_override_the_classifier(effect_model, tmp_path):
    (tmp_path / "words.toml").write_text(
        '["wheel fit"]\nzh = "手轮"\nkind = "cost"\nphrases = "与手轮连接"', "utf-8"
    )
    extended = load_effects(Settings(effect_words=tmp_path / "words.toml"))
    found = effects(extended, STRUCTURE)
    assert [STRUCTURE[start:end] for start, end in found.spans] == ["阀杆穿过阀体并与手轮连接"]
    assert "lower cost" in found.label
    assert extended.name != effect_model.name
