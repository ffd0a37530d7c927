import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.encoder import load_encoder
from patsift.desk.claim_chart.chart import MAX_FEATURES, claim_chart
from patsift.desk.claim_chart.passages import FEATURE_WORDS, PASSAGE_WORDS
from schemas.event import Event
from schemas.result import Hit
from schemas.settings import Settings
from schemas.text.clauses import size_of

SUBJECT = "A garden watering can"
PARTS = [
    "a tank made of stainless steel",
    "a folding handle with a rubber grip",
    "a temperature sensor that measures the water temperature",
    "a solar cell that charges a battery",
]


def patent(id, *parts, **fields):
    claim = f"1. {SUBJECT}, comprising: {'; '.join(PARTS[part] for part in parts)}."
    return Event(id=id, claims=[claim], **fields)


FILING = patent("new", 0, 1, 2, 3, filing_date="2020-06-01")


@pytest.fixture(scope="module")
def encoder():
    return load_encoder(Settings())


def chart(encoder, *hits, filing=FILING, alone=()):
    pairs = [hit if isinstance(hit, tuple) else (hit, "before") for hit in hits]
    listed = [(Hit(id=event.id, score=0.5, timing=timing), event) for event, timing in pairs]
    return claim_chart(encoder, filing, listed, combinable={event.id for event, _ in pairs} - set(alone))


def labels(claim_chart):
    return [hit.label for hit in claim_chart.hits]


def test_each_feature_gets_its_passage_and_where_it_stands(encoder):
    other = Event(
        id="old",
        abstract="It waters roses. The tank (12) is made of stainless steel.",
        claims=["1. A can.", "4. The can of claim 1, wherein a folding handle has a rubber grip."],
    )
    made = chart(encoder, other)
    assert made.features == [SUBJECT, *PARTS]
    _, tank, handle, _, solar = made.hits[0].findings
    assert (tank.passage.text, tank.passage.view) == ("The tank (12) is made of stainless steel", "abstract")
    assert (handle.passage.view, handle.passage.claim) == ("claims", 4)
    assert (tank.disclosed, handle.disclosed, solar.disclosed) == (True, True, False)


def test_passages_are_found_across_languages(encoder):
    parts = ["由不锈钢制成的水箱", "带橡胶握把的折叠手柄", "测量水温的温度传感器", "为电池充电的太阳能电池"]
    chinese = Event(id="zh", claims=[f"1.一种园艺浇水壶，包括：{'；'.join(reversed(parts))}。"])
    unrelated = Event(id="far", abstract="一种数据库索引方法；对查询语句进行语法分析；将结果写入缓存。")
    near, far = chart(encoder, chinese, unrelated).hits
    assert [finding.passage.text for finding in near.findings[1:]] == parts
    assert near.coverage >= 0.6
    assert far.coverage == 0
    back = chart(encoder, FILING, filing=chinese).hits[0]
    assert [finding.passage.text for finding in back.findings[1:]] == PARTS[::-1]


def test_one_document_with_every_feature_is_x(encoder):
    made = chart(encoder, patent("whole", 3, 2, 1, 0), patent("most", 0, 1, 2))
    assert (labels(made), made.combination) == (["X", "A"], None)


def test_the_pair_that_covers_most_together_is_y_whatever_its_ranks(encoder):
    made = chart(encoder, patent("a", 0, 1), patent("b", 1), patent("c", 3), patent("d", 0, 1, 2))
    assert labels(made) == ["A", "A", "Y", "Y"]
    assert (made.combination.ids, made.combination.sources) == (("d", "c"), ["d", "d", "d", "d", "c"])


def test_a_pair_that_leaves_much_out_is_shown_but_is_not_y(encoder):
    made = chart(encoder, patent("a", 0), patent("b", 3))
    assert (labels(made), made.combination.coverage) == (["A", "A"], 0.6)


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
def test_what_may_not_be_combined_is_never_half_of_a_pair(encoder, timing, alone, expected):
    made = chart(encoder, patent("a", 0, 1), (patent("b", 2, 3), timing), alone=alone)
    assert labels(made) == expected
    assert (made.combination is not None) == ("Y" in expected)


def test_timing_marks_a_document_with_every_feature(encoder):
    hits = [(patent(timing, 0, 1, 2, 3), timing) for timing in ("intermediate", "conflicting", "same_day")]
    assert labels(chart(encoder, *hits)) == ["X,P", "E", "R"]


def test_a_filing_without_claims_is_charted_on_what_it_has(encoder):
    by_abstract = chart(encoder, patent("a", 0), filing=Event(id="new", abstract=PARTS[0]))
    by_title = chart(encoder, patent("a", 0), filing=Event(id="new", title=SUBJECT))
    assert (by_abstract.view, labels(by_abstract)) == ("abstract", ["X"])
    assert (by_title.view, labels(by_title)) == ("title", ["A"])


def test_a_huge_claim_costs_bounded_work_and_is_never_x(encoder, monkeypatch):
    chart(encoder, Event(id="warm", title="水箱"))
    read, embed = [], encoder.embed
    monkeypatch.setattr(encoder, "embed", lambda texts: read.extend(texts) or embed(texts))
    huge = Event(id="huge", claims=["; ".join(f"a lever number {n} on a shaft" for n in range(20_000))])
    foreign = Event(id="zh", claims=["；".join(f"装在转轴上的第{n}杠杆" for n in range(20_000))])
    made = chart(encoder, huge, foreign, filing=huge)
    assert (made.complete, len(made.features), labels(made)) == (False, MAX_FEATURES, ["A", "A"])
    assert 0 < sum(map(size_of, read)) <= FEATURE_WORDS + PASSAGE_WORDS


TEXT = st.lists(st.sampled_from(["peg", "木钉", ";", "。", " ", "(1)", "the", "包括", "7"])).map("".join)


@settings(max_examples=40)
@given(TEXT, TEXT)
def test_any_texts_give_a_full_chart_of_quotations(encoder, claim, abstract):
    filing = Event(id="new", title="7", claims=[claim])
    made = chart(encoder, Event(id="old", title="7", abstract=abstract), filing=filing)
    [hit] = made.hits
    assert len(hit.findings) == len(made.features)
    assert all(found.passage.text in abstract for found in hit.findings if found.passage)
    assert made.features or hit.category == "A"
