import json
import tomllib

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from models.disclosure.features import Feature
from models.disclosure.judge import Cell, load_judge
from models.disclosure.labels import SHIPPED_LABELS, read_labels
from models.disclosure.passages import SplitDocument
from models.disclosure.thesaurus import TABLE
from models.disclosure.words import plain, stems_of, words_of
from models.store import own_weights, save_weights
from schemas.errors import InvalidInputError, ModelError
from schemas.event import Event
from schemas.settings import Settings


@pytest.fixture(scope="module")
def judge():
    return load_judge(Settings())


def verdict(judge, claimed, stated):
    feature, document = Feature(claimed), SplitDocument(judge.vocabulary, Event(id="old", abstract=stated))
    return judge.judge([Cell(feature, document.best_passages(feature, 1)[0], document)])[0]


@pytest.mark.parametrize(
    ("sentence", "broad", "narrow", "other"),
    [
        ("the lid is fixed to the frame by a {}", "fastener", "rivet", "screw"),
        ("盖板通过{}固定在框架上", "紧固件", "铆钉", "螺钉"),
        ("the blade is made of {}", "metal", "titanium", "copper"),
        ("配合物的中心原子为{}", "金属", "铱", "钌"),
    ],
)
def test_a_narrower_term_discloses_a_broader_and_no_other(judge, sentence, broad, narrow, other):
    broad, narrow, other = map(sentence.format, (broad, narrow, other))
    assert verdict(judge, broad, narrow).disclosed
    assert not verdict(judge, narrow, broad).disclosed
    assert not verdict(judge, narrow, other).disclosed


@pytest.mark.parametrize(
    ("claimed", "same", "different"),
    [
        (
            "a gateway encrypts the packets",
            "The gateway 4 encrypts packets.",
            "The gateway 4 decrypts packets.",
        ),
        ("the valve has a spring", "The valve has a coil spring.", "The valve has no spring."),
        ("drying the paste at 60 to 80 °C", "The paste is dried at 70° C.", "The paste is dried at 120° C."),
        ("在60～80℃下干燥浆料", "将浆料在75℃下烘干。", "将浆料在120℃下烘干。"),
    ],
)
def test_opposites_negations_and_numbers_count(judge, claimed, same, different):
    assert verdict(judge, claimed, same).disclosed
    assert not verdict(judge, claimed, different).disclosed


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("一种配合物，其结构如式（I）所示", "formula"),
        ("具有式Ⅱ的结构", "formula"),
        ("a compound of formula (I)", "formula"),
        ("R<sub>1</sub> is hydrogen or methyl", "formula"),
        ("a protein having SEQ ID NO: 1", "sequence"),
        ("引物为5'-GATTACAGATTACA-3'", "sequence"),
        ("a blade shaped as shown in Fig. 3", "drawing"),
        ("如附图2所示的叶片", "drawing"),
    ],
)
def test_the_same_words_never_disclose_a_formula_a_sequence_or_a_drawing(judge, text, reason):
    assert Feature(text).beyond_words == reason
    assert not verdict(judge, text, text).disclosed


@pytest.mark.parametrize(
    "text",
    [
        "a support structure (12) for an infant formula bottle",
        "an X-ray tube that is cooled by hydrogen",
        "分体式(3)支架以螺接方式(4)固定",
        "获取地图1中的图像序列",
    ],
)
def test_ordinary_wording_is_judged(text):
    assert Feature(text).beyond_words is None


def test_a_passage_with_the_claimed_numbers_is_preferred(judge):
    paragraphs = [
        "The paste is dried in an oven at 150 °C.",
        "Better, drying of a paste goes on in the open for a day at 65 °C.",
    ]
    document = SplitDocument(judge.vocabulary, Event(id="old", description=paragraphs))
    assert document.best_passages(Feature("the paste is dried at 60 to 80 °C"), 1)[0].text == paragraphs[1]


def test_each_entry_of_the_thesaurus_is_one_word():
    table = tomllib.loads(TABLE.read_text(encoding="utf-8"))
    lines = [*table["opposites"], *table["synonyms"], *table["narrower"], *table["narrower"].values()]
    assert [word for word in " ".join(lines).replace("/", " ").split() if len(stems_of(word)) != 1] == []


@settings(max_examples=60)
@given(
    st.text(max_size=60) | st.lists(st.sampled_from(["所述", "水箱", "İ", " ", "not", "Pumps"])).map("".join)
)
def test_words_with_places_are_the_same_stems(text):
    words = words_of(plain(text))
    assert [word.stem for word in words] == stems_of(plain(text)) or plain(text) != plain(plain(text))
    assert all(0 <= word.start < word.end <= len(plain(text)) for word in words)


def test_no_patent_of_a_held_out_cell_is_in_another_cell():
    labels = read_labels([SHIPPED_LABELS])
    held_out, used = (
        {id for label in labels if (label.use == "held_out") == side for id in (label.filing, label.hit)}
        for side in (True, False)
    )
    assert held_out
    assert not held_out & used


def test_a_bad_label_is_named_by_its_line(tmp_path):
    path = tmp_path / "labels.jsonl"
    path.write_text("\n" + json.dumps({"filing": "a"}))
    with pytest.raises(InvalidInputError, match="line 2"):
        read_labels([path])


def test_another_models_file_is_refused(tmp_path):
    own = Settings(models_dir=tmp_path)
    save_weights(own_weights(own, "disclosure"), {"other": torch.zeros(1)}, {})
    with pytest.raises(ModelError, match="does not hold a disclosure judge"):
        load_judge(own)
