import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas.patents.claims import (
    claim_body,
    claim_features,
    claim_number,
    depends_on,
    independent_claims,
    split_claims,
)


@pytest.mark.parametrize(
    "claims",
    [
        ["1. A peg 1.5 mm wide, as in FIG. 2. It is red.", "2. The peg of claim 1.", "3. Use of a peg."],
        ["1、一种木钉，其长度为2.5毫米。", "2、根据权利要求1所述的木钉。", "3、木钉的用途。"],
        ["1．一种木钉。", "2．如权利要求1所述的木钉。"],
        ["一种木钉。", "2.根据权利要求1所述的木钉。"],
        ["1、一种方法，包括：1、锯木。2、打磨。3、上漆。", "2、根据权利要求1所述的方法。"],
        ["1. A method: 1. sawing; 2. sanding; 3. painting.", "2. The method of claim 1."],
        ["1. A peg.", "2. A rack for the peg of claim 1.", "7. The rack of claim 2."],
        [
            "1. A method with a sanding step.",
            "2. The method of the above claims.",
            "3. A rack to tie to.",
            "4. A peg.",
        ],
        ["1.一种方法，包括打磨步骤。", "2.根据权利要求1所述的方法。"],
        ["1. Hering aus Holz.", "2. Hering nach Anspruch 1.", "3. Gestell für Heringe."],
        ["【請求項１】木製の杭。", "【請求項２】請求項１に記載の杭。"],
        ["[청구항 1] 나무 말뚝.", "[청구항 2] 제1항에 있어서, 긴 말뚝."],
        ["1. 1. A peg.", "2. 2. The peg of claim 1."],
    ],
)
@pytest.mark.parametrize("separator", [" ", "\n", " | "])
def test_one_string_is_split_into_its_claims(claims, separator):
    assert split_claims(separator.join(claims)) == claims
    assert split_claims([separator.join(claims)]) == claims


@pytest.mark.parametrize(
    "claim",
    [
        "1.5 mm pegs in a rack. 2.5 mm pegs too.",
        "一种方法：1.1.锯木；1.2.打磨。",
        "一种方法：1.锯木。2.打磨。",
        "Verfahren zum Bau eines Herings: 1. Sägen; 2. Schleifen.",
        "A method of filing a patent: 1. A clerk stamps it; 2. it is read.",
    ],
)
def test_measurements_and_steps_start_no_claim(claim):
    assert split_claims(claim) == [claim]


def test_a_heading_is_no_claim():
    assert split_claims("What is claimed is: 1. A peg. 2. A rack.") == ["1. A peg.", "2. A rack."]
    assert split_claims("权利要求书\n1.一种木钉。2.一种木架。") == ["1.一种木钉。", "2.一种木架。"]


@pytest.mark.parametrize(
    "heading",
    [
        "I therefore ask that this patent protect, as new, the following:",
        "The embodiments in which a privilege is claimed are these:",
        "1. We claim:",
        "Patentansprüche",
        "【特許請求の範囲】",
        "申請專利範圍",
    ],
)
def test_a_heading_is_dropped_wherever_the_claims_were_cut(heading):
    claims = ["1. A peg.", "2. A rack."]
    assert split_claims("\n".join([heading, *claims])) == claims
    assert split_claims([heading, *claims]) == claims
    assert split_claims([f"{heading} {claims[0]}", claims[1]]) == claims


@pytest.mark.parametrize(
    "label",
    [
        "{0}. {0}. ",
        "{0}.{0}.",
        "{0}、{0}. ",
        "{0} . {0} . ",
        "[Claim {0}] {0}. ",
        "Claim {0}: ",
        "청구항 {0}\n",
    ],
)
def test_a_number_is_no_part_of_a_claims_body(label):
    claims = split_claims(f"{label.format(1)}A peg.\n{label.format(2)}A rack.")
    assert [(claim_number(claim), claim_body(claim)) for claim in claims] == [(1, "A peg."), (2, "A rack.")]


def test_a_line_break_after_a_pointing_word_still_ends_the_claim():
    assert len(split_claims("1.一种方法，包括打磨步骤\n2.一种木钉")) == 2


def test_nested_markup_keeps_all_its_text():
    marked_up = (
        "<claim-text>1. A peg with <claim-text>a head.</claim-text></claim-text>"
        '<claim-text>2. The peg of <claim-ref idref="c1">claim 1</claim-ref>.</claim-text>'
    )
    claims = [" ".join(claim.split()) for claim in split_claims(marked_up)]
    assert claims == ["1. A peg with a head.", "2. The peg of claim 1."]


@pytest.mark.parametrize(
    "cancelled", ["2-5. (canceled)", "2.-5. (Cancelled)", "2-5 (canceled).", "2、（删除）"]
)
def test_cancelled_claims_are_no_text(cancelled):
    assert split_claims(["1. A peg.", cancelled, "6. A rack."]) == ["1. A peg.", "6. A rack."]
    assert split_claims(cancelled) == []


def test_cancelled_claims_within_one_string():
    assert split_claims("1-4. (canceled) 5. A peg. 6. (canceled) 7. A rack.") == ["5. A peg.", "7. A rack."]


@pytest.mark.parametrize(
    ("claim", "parents"),
    [
        ("6. The peg of any one of claims 1 to 5, in oak.", [1, 2, 3, 4, 5]),
        ("6. The peg of claim 1, 2 or 4, being 5 mm wide.", [1, 2, 4]),
        ("3. A peg according to any preceding claim.", [1, 2]),
        ("3.根据权利要求1或2所述的木钉。", [1, 2]),
        ("5.如权利要求１～３中任一项所述的木钉。", [1, 2, 3]),
        ("2.根據權利要求1所述的木釘。", [1]),
        ("4.如請求項1至3中任一項所述之木釘。", [1, 2, 3]),
        ("4.如申請專利範圍第1項或第3項所述之木釘。", [1, 3]),
        ("【請求項４】樫からなる、請求項１〜３のいずれか一項に記載の杭。", [1, 2, 3]),
        ("【請求項４】請求項１又は請求項３に記載の杭。", [1, 3]),
        ("4. 제1항 내지 제3항 중 어느 한 항에 있어서, 긴 말뚝.", [1, 2, 3]),
        ("4. 청구항 1 또는 청구항 3에 있어서, 긴 말뚝.", [1, 3]),
        ("4. Hering nach einem der Ansprüche 1 bis 3.", [1, 2, 3]),
        ("3. Hering nach einem der vorstehenden Patentansprüche.", [1, 2]),
        ("4. Piquet selon l'une des revendications 1 à 3.", [1, 2, 3]),
        ("3. Piquet selon l'une des revendications précédentes.", [1, 2]),
        ("3. Estaca según la reivindicación 2.", [2]),
        ("3. The peg of claim 1, a 2 mm tip being on it.", [1]),
        ("2. 제1 머리와 제2 머리를 가진 말뚝.", []),
        ("2. A system for handling insurance claims in 3 steps.", []),
    ],
)
def test_what_a_claim_depends_on(claim, parents):
    assert depends_on(claim) == parents
    assert len(independent_claims(["1. A peg.", claim])) == (1 if parents else 2)


def test_independent_claims_lose_their_numbers():
    claims = ["1. (Currently amended) A peg.", "2. The peg of claim 1.", "3. 3. A rack.", "4、一种木架。"]
    assert independent_claims(claims) == ["A peg.", "A rack.", "一种木架。"]


@pytest.mark.parametrize(
    ("claim", "features"),
    [
        (
            "1. A peg for tents, the peg comprising: (a) a shaft (2; 3); and (b) a head, wherein the head is "
            "1.5 mm thick.",
            ["A peg for tents", "a shaft (2; 3)", "a head", "the head is 1.5 mm thick"],
        ),
        (
            "A peg comprising a shaft including a barb, characterised in that the barb folds.",
            ["A peg", "a shaft including a barb", "the barb folds"],
        ),
        (
            "1.一种地钉，包括钉杆(1)和钉头(2)，其特征在于：所述钉杆设有倒刺；所述倒刺可折叠。",
            ["一种地钉", "钉杆(1)和钉头(2)", "所述钉杆设有倒刺", "所述倒刺可折叠"],
        ),
        (
            "1.一种制漆方法，其特征在于，所述方法包括以下步骤：S1：按1:2混合树脂和溶剂；S2：搅拌均匀。",
            ["一种制漆方法", "按1:2混合树脂和溶剂", "搅拌均匀"],
        ),
    ],
)
def test_features_in_the_claims_own_words(claim, features):
    assert claim_features(claim) == features


def test_a_long_run_is_cut_at_commas():
    parts = [f"所述第{n}支架的顶端固定连接有可转动的导向滚轮" for n in "一二三四"]
    assert claim_features("一种导轨，其特征在于，" + "，".join(parts) + "。") == ["一种导轨", *parts]


PIECES = [
    "1.",
    "2.",
    "3、",
    " ",
    "\n",
    "。",
    ";",
    ",",
    "A peg",
    "一种木钉",
    "claim 1",
    "1.5",
    " comprising:",
    "(",
]
CLAIM_LIKE = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


@given(CLAIM_LIKE)
def test_splitting_loses_no_word_and_is_stable(text):
    claims = split_claims(text)
    for word in ("peg", "木钉"):
        assert "".join(claims).count(word) == text.count(word)
    assert split_claims(claims) == claims


@given(CLAIM_LIKE)
def test_features_are_quotations_that_lose_no_word(claim):
    features = claim_features(claim)
    assert all(feature in claim for feature in features)
    assert "".join(features).count("木钉") == claim.count("木钉")
