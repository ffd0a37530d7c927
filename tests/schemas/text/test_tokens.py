import pytest

from schemas.text.tokens import tokens_of


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("The hair-dryers of claim 1.", "the hair dryers of claim 1"),
        ("所述L形的ｐＨ值为7.5", "所 述 l 形 的 ph 值 为 7 5"),
        ("供电，池 体。", "供 电 , 池 体"),
        ("電池 H<sub>2</sub>O Müller", "电 池 h2o müller"),
        ("a" * 41, "a" * 40 + " a"),
    ],
)
def test_no_word_is_left_out(text, tokens):
    assert tokens_of(text) == tokens.split()
