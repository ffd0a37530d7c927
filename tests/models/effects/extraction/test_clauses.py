from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.effects.extraction.clauses import join_clauses, split_clauses, split_phrases, words_of


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("阀体为铸件，密封性好；成本低。", ["阀体为铸件", "密封性好", "成本低"]),
        ("间隙为1.5毫米,比例为3:1,寿命达1,000小时", ["间隙为1.5毫米", "比例为3:1", "寿命达1,000小时"]),
        ("称为&ldquo;软密封&rdquo;的结构", ["称为&ldquo;软密封&rdquo;的结构"]),
        (
            "A lid, e.g. of tin, shuts thereby saving heat.",
            ["A lid", "e.g. of tin", "shuts", "thereby saving heat"],
        ),
        ("𠀀形支架，省力", ["𠀀形支架", "省力"]),
        ("。，12；", []),
    ],
)
def test_an_abstract_splits_into_clauses(text, expected):
    assert [text[start:end] for start, end in split_clauses(text)] == expected


@given(st.text("阀门ab 1.,，。;&#、\n𠀀", max_size=60) | st.text(max_size=40))
def test_clauses_are_in_order_and_lose_no_letter(text):
    clauses = split_clauses(text)
    assert all(first[1] <= second[0] for first, second in pairwise(clauses))
    assert all(text[start:end] == text[start:end].strip() != "" for start, end in clauses)
    items = [item for clause in clauses for item in split_phrases(text, clause)]
    assert sum(text[start:end].count("阀") for start, end in items) == text.count("阀")


def test_neighbouring_clauses_join_into_one_span():
    assert join_clauses([(0, 2), (3, 5), (6, 8), (9, 12)], [3, 0, 1]) == [(0, 5), (9, 12)]


def test_spellings_of_one_text_give_the_same_words():
    assert words_of("結構簡單ＬＥＤ<sub>2</sub>") == words_of("结构简单led7")
