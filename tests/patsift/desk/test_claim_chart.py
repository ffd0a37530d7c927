import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.disclosure import passages
from models.disclosure.judge import load_judge
from patsift.desk.claim_chart.chart import ClaimCharter
from patsift.desk.claim_chart.claimed import MAX_FEATURES
from schemas.errors import InvalidInputError
from schemas.event import Event
from schemas.evidence import FeatureMatch
from schemas.result import Hit
from schemas.settings import Settings

SUBJECT = "A garden watering can"
PARTS = [
    "a tank made of stainless steel",
    "a folding handle with a rubber grip",
    "a temperature sensor that measures the water temperature",
    "a solar cell that charges a battery",
]


def patent(id, *parts, **fields):
    claim = f"1. {SUBJECT}, comprising: {'; '.join(PARTS[part] for part in parts)}."
    return Event(id=id, claims=[claim], **{"description": ["It stands outdoors."], **fields})


FILING = patent("new", 0, 1, 2, 3, filing_date="2020-06-01")


@pytest.fixture(scope="module")
def charter():
    return ClaimCharter(load_judge(Settings()))


def chart(charter, *hits, filing=FILING, alone=(), **options):
    pairs = [hit if isinstance(hit, tuple) else (hit, "before") for hit in hits]
    listed = [(Hit(id=event.id, score=0.5, timing=timing), event) for event, timing in pairs]
    return charter.chart(filing, listed, combinable={event.id for event, _ in pairs} - set(alone), **options)


def labels(claim_chart):
    return [hit.label for hit in claim_chart.hits]


def test_each_feature_gets_its_passage_and_where_it_stands(charter):
    other = Event(
        id="old",
        abstract="It waters roses. The tank (12) is made of stainless steel.",
        claims=["1. A can.", "4. The can of claim 1, wherein a folding handle has a rubber grip."],
    )
    made = chart(charter, other)
    assert made.features == [SUBJECT, *PARTS]
    _, tank, handle, _, solar = made.hits[0].findings
    assert (tank.passage.text, tank.passage.view) == ("The tank (12) is made of stainless steel.", "abstract")
    assert (handle.passage.view, handle.passage.claim) == ("claims", 4)
    assert (tank.disclosed, handle.disclosed, solar.disclosed) == (True, True, False)


def test_passages_are_found_across_languages(charter):
    parts = ["由不锈钢制成的水箱", "带橡胶握把的折叠手柄", "测量水的温度的传感器", "为电池充电的太阳能电池"]
    chinese = Event(id="zh", claims=[f"1.一种园艺浇水壶，包括：{'；'.join(reversed(parts))}。"])
    unrelated = Event(id="far", abstract="一种数据库索引方法；对查询语句进行语法分析；将结果写入缓存。")
    near, far = chart(charter, chinese, unrelated).hits
    assert all(part in found.passage.text for part, found in zip(parts, near.findings[1:], strict=True))
    assert near.score > 2 * far.score
    assert far.coverage == 0
    back = chart(charter, FILING, filing=chinese).hits[0]
    assert all(part in found.passage.text for part, found in zip(PARTS[::-1], back.findings[1:], strict=True))


def test_one_document_with_every_feature_is_x(charter):
    made = chart(charter, patent("whole", 3, 2, 1, 0), patent("most", 0, 1, 2))
    assert (labels(made), made.combination) == (["X", "A"], None)


def test_the_pair_that_covers_most_together_is_y_whatever_its_ranks(charter):
    made = chart(charter, patent("a", 0, 1), patent("b", 1), patent("c", 3), patent("d", 0, 1, 2))
    assert labels(made) == ["A", "A", "Y", "Y"]
    assert (made.combination.ids, made.combination.sources) == (("d", "c"), ["d", "d", "d", "d", "c"])


def test_a_pair_that_leaves_much_out_is_shown_but_is_not_y(charter):
    made = chart(charter, patent("a", 0), patent("b", 3))
    assert (labels(made), made.combination.sources) == (["A", "A"], ["a", "a", None, None, "b"])


def test_a_pair_that_shows_less_than_a_single_document_is_not_offered(charter):
    assert chart(charter, patent("a", 0), patent("b", 3), patent("most", 0, 1, 3)).combination is None


@pytest.mark.parametrize(
    ("timing", "alone", "expected"),
    [
        ("intermediate", [], ["Y", "Y,P"]),
        ("undated", [], ["Y", "Y"]),
        ("conflicting", [], ["Y", "Y,E"]),
        ("conflicting", ["b"], ["A", "A,E"]),
        ("same_day", ["b"], ["A", "R"]),
        ("undated", ["b"], ["A", "A"]),
    ],
)
def test_what_may_not_be_combined_is_never_half_of_a_pair(charter, timing, alone, expected):
    made = chart(charter, patent("a", 0, 1), (patent("b", 2, 3), timing), alone=alone)
    assert labels(made) == expected
    assert (made.combination is not None) == ("Y" in expected)


def test_timing_marks_a_document_with_every_feature(charter):
    hits = [(patent(timing, 0, 1, 2, 3), timing) for timing in ("intermediate", "conflicting", "same_day")]
    assert labels(chart(charter, *hits)) == ["X,P", "E", "R"]


def test_a_filing_without_claims_is_charted_on_what_it_has(charter):
    by_abstract = chart(charter, patent("a", 0), filing=Event(id="new", abstract=PARTS[0]))
    by_title = chart(charter, patent("a", 0), filing=Event(id="new", title=SUBJECT))
    assert (by_abstract.view, labels(by_abstract)) == ("abstract", ["X"])
    assert (by_title.view, labels(by_title)) == ("title", ["?"])


def test_a_huge_claim_is_cut_and_gets_no_category(charter):
    huge = Event(id="huge", claims=["; ".join(f"a lever number {n} on a shaft" for n in range(2_000))])
    made = chart(charter, huge, filing=huge)
    assert (made.complete, len(made.features), made.hits[0].reason) == (False, MAX_FEATURES, "incomplete")


def test_a_description_that_was_not_read_to_its_end_is_never_a(charter, monkeypatch):
    monkeypatch.setattr(passages, "MAX_CHARACTERS", 30)
    [hit] = chart(charter, Event(id="long", description=["It is green and round.", PARTS[3]])).hits
    assert (hit.category, hit.reason) == (None, "incomplete")


def test_a_description_is_cited_by_paragraph_and_offsets(charter):
    filler = [f"[{number:04}] The garden is large and the path is long." for number in range(1, 300)]
    last = "[0300] It is green. A solar cell 7 charges a battery 8. It is light."
    other = Event(id="old", description="\n".join([*filler, last]))
    [hit] = chart(charter, other).hits
    passage = hit.findings[4].passage
    assert hit.findings[4].disclosed
    assert (passage.view, passage.paragraph) == ("description", "0300")
    assert other.description[passage.position].text[passage.start : passage.end] == passage.text
    assert passage.text == "A solar cell 7 charges a battery 8."
    assert hit.passages[0] == passage


def test_a_column_does_not_depend_on_what_else_is_cited(charter):
    others = [patent(f"other{n}", n % 4) for n in range(30)]
    [alone] = chart(charter, patent("a", 0, 1)).hits
    among = chart(charter, *others, patent("a", 0, 1), alone=["a"]).hits[-1]
    assert among == alone


@pytest.mark.parametrize(
    "claims",
    [
        [
            "1. A pump comprising: a rotor.",
            "2. The impeller pump of claim 1, wherein the rotor is ceramic.",
            "5. A pump as claimed in claim 2 or 1, in which a seal is fitted.",
        ],
        [
            "1.一种泵，其特征在于：设有转子。",
            "2.根据权利要求1所述的泵，其特征在于，转子为陶瓷。",
            "5.如权利要求2至3任一所述的水泵，装有密封圈。",
        ],
    ],
)
def test_a_dependent_claim_inherits_features_and_drops_its_back_reference(charter, claims):
    filing = Event(id="new", claims=claims)
    second, fifth = (chart(charter, filing=filing, claim=number) for number in (2, 5))
    assert (second.claim, second.inherits, [row.claim for row in second.rows]) == (2, [1], [1, 1, 2])
    assert fifth.features[-1] in ("a seal is fitted", "装有密封圈")
    assert [row.claim for row in fifth.rows] in ([1, 1, 5], [1, 1, 2, 5])
    with pytest.raises(InvalidInputError, match="no claim 3"):
        chart(charter, filing=filing, claim=3)


def test_a_claim_to_something_else_keeps_its_subject(charter):
    filing = Event(id="new", claims=["1. A pump with a rotor.", "2. A boat having the pump of claim 1."])
    assert chart(charter, filing=filing, claim=2).features[-1].startswith("A boat")


@pytest.mark.parametrize("parent", [2, 9])
def test_a_claim_whose_parent_is_itself_or_missing_gets_no_category(charter, parent):
    filing = Event(id="new", claims=["1. A can.", f"2. The can of claim {parent}, wherein {PARTS[0]}."])
    assert chart(charter, patent("a", 0), filing=filing, claim=2).hits[0].reason == "incomplete"


def test_a_commonplace_feature_counts_little_and_makes_no_pair(charter):
    filing = Event(id="new", claims=[f"1. {SUBJECT}, comprising: a base; {'; '.join(PARTS)}."])
    based = Event(id="based", description=["It has a base."])
    made = chart(charter, patent("whole", 0, 1, 2, 3), patent("most", 0, 1, 2), based, filing=filing)
    assert [row.commonplace for row in made.rows] == [False, True, False, False, False, False]
    assert (labels(made), made.combination) == (["X", "A", "A"], None)
    assert made.hits[2].coverage < 0.05


def test_without_a_description_there_is_an_x_but_no_a(charter):
    made = chart(charter, patent("whole", 0, 1, 2, 3, description=[]), patent("part", 0, description=[]))
    assert [(hit.category, hit.reason) for hit in made.hits] == [("X", None), (None, "no_description")]


@pytest.mark.parametrize(
    ("claim", "reason"),
    [
        ("1.一种铱配合物，其特征在于，具有式(I)所示的结构。", "formula"),
        ("1. A protein of SEQ ID NO:1.", "sequence"),
    ],
)
def test_even_a_copy_gets_no_category_where_words_cannot_tell(charter, claim, reason):
    [hit] = chart(charter, Event(id="old", description=[claim]), filing=Event(id="new", claims=[claim])).hits
    assert (hit.category, hit.reason, hit.label) == (None, reason, "?")
    assert hit.findings[-1].passage
    assert not hit.findings[-1].disclosed


def test_an_examiners_correction_decides_the_cell_and_the_category(charter):
    formula = "a coating of formula (I)"
    filing = Event(id="new", claims=[f"1. {SUBJECT}, comprising: {PARTS[0]}; {formula}."])

    def column(decisions):
        corrections = {("a", 1, text): FeatureMatch(disclosed=found) for text, found in decisions.items()}
        return chart(charter, patent("a", 0), filing=filing, corrections=corrections).hits[0]

    assert (column({}).reason, column({formula: True}).category) == ("formula", "X")
    denied = column({formula: True, PARTS[0]: False})
    assert (denied.category, [cell.corrected for cell in denied.findings]) == ("A", [False, True, True])
    assert PARTS[0] in denied.findings[1].passage.text


TEXT = st.lists(st.sampled_from(["peg", "木钉", ";", "。", " ", "(1)", "the", "包括", "7"])).map("".join)


@settings(max_examples=40)
@given(TEXT, TEXT)
def test_any_texts_give_a_full_chart_of_quotations(charter, claim, abstract):
    filing = Event(id="new", title="7", claims=[claim])
    made = chart(charter, Event(id="old", title="7", abstract=abstract), filing=filing)
    [hit] = made.hits
    assert len(hit.findings) == len(made.features)
    assert all(found.passage.text in abstract for found in hit.findings if found.passage)
    assert made.features or hit.category is None
