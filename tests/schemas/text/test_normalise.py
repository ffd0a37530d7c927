import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas.text.normalise import language_of, normalise
from schemas.text.terms import terms_of


@pytest.mark.parametrize(
    ("sent", "ordinary"),
    [
        ("H<sub>2</sub>O and CO||sub||2||/sub||", "H2O and CO2"),
        ("&ldquo;gear&rdquo; R&D", "“gear” R&D"),
        ("ＬＥＤ燈　裝置", "LED灯 装置"),
        ('as <img file="a.tif"/> shows <math><mi>x</mi></math>', "as shows x"),
        ("x<y and z>1", "x<y and z>1"),
    ],
)
def test_text_is_found_by_its_ordinary_spelling(sent, ordinary):
    assert normalise(sent) == ordinary
    assert terms_of(sent) == terms_of(ordinary)


def test_terms_are_character_pairs_and_stems_without_drafting_formulae():
    assert terms_of("一种齿轮泵, comprising rotating Gears") == ["齿轮", "轮泵", "rotat", "gear"]


def test_a_few_words_of_the_other_language_do_not_change_a_texts_own():
    assert language_of("基于 LED 和 USB 的照明装置") == "zh"
    assert language_of("A decoction of dang gui (当归) for colds") == "en"


@given(st.text())
def test_no_term_holds_a_space(text):
    terms = terms_of(text)
    assert " ".join(terms).split() == terms
