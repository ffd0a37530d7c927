import pytest

from models.effects.extraction.clauses import words_of
from models.effects.extraction.words import WordList, unlisted_label
from schemas.effects import Label
from schemas.errors import InvalidInputError

SHIPPED = WordList()


def stated(text, words=SHIPPED):
    return [attribute.label.en for attribute in words.find(words_of(text)).stated]


@pytest.mark.parametrize(
    ("clause", "expected"),
    [
        ("提高了气密性", ["better sealing"]),
        ("which greatly reduces the costs", ["lower cost"]),
        ("降低劳动强度", ["less labour"]),
        ("成本低、精度高", ["lower cost", "higher accuracy"]),
        ("记录每道工序的成本", []),
        ("导致成本增加", []),
    ],
)
def test_an_attribute_is_stated_only_with_its_direction(clause, expected):
    assert stated(clause) == expected


def test_an_offices_entries_come_before_the_shipped_ones(tmp_path):
    own = tmp_path / "words.toml"
    own.write_text(
        'up = "跃升"\n["better vacuum"]\nzh = "真空度提高"\nmore = "气密性，真空度"', encoding="utf-8"
    )
    assert stated("气密性跃升", WordList(own)) == ["better vacuum", "better sealing"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"[unclosed", "TOML"),
        (b'[a]\nmore = "x"', "a.zh"),
        (b'[a]\nzh = "x"\nmroe = "x"', "a.mroe"),
        (b"\xff", "UTF-8"),
    ],
)
def test_a_faulty_list_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "words.toml").write_bytes(content)
    with pytest.raises(InvalidInputError, match=cause):
        WordList(tmp_path / "words.toml")


def test_an_unlisted_attribute_is_labelled_in_its_own_words():
    assert unlisted_label(words_of("显著提高了布料的驱蚊效果")) == Label("驱蚊效果提高", "better 驱蚊效果")
    assert unlisted_label(words_of("thereby reducing the glare of the lamp")).en == "less glare"
    assert unlisted_label(words_of("值得推广")) is None
