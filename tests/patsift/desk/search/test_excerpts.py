import pytest

from patsift.desk.search.excerpts import excerpts, sought_spans, term_spans
from patsift.desk.search.results import Sought
from patsift.desk.search.syntax import parse
from patsift.desk.search.words import text_filter
from schemas.event import Event
from schemas.text.terms import terms_of


def sought(*queries):
    return Sought([text_filter(parse(query)) for query in queries])


def marked(text, spans):
    return [text[start:end] for start, end in spans]


@pytest.mark.parametrize(
    ("text", "query", "found"),
    [
        ("Sealed VALVES seal the valve's seat", "sealing valve", ["Sealed", "VALVES", "seal", "valve"]),
        ("一种鋰離子電池的隔膜", "锂离子电池", ["鋰離子電池"]),
        ("𠀀带ＬＥＤ的路灯", "led 路灯", ["ＬＥＤ", "路灯"]),
        ("the claim", "the claim", []),
    ],
)
def test_terms_are_found_in_the_text_as_it_was_sent(text, query, found):
    assert marked(text, term_spans(text, set(terms_of(query)))) == found


@pytest.mark.parametrize(
    ("text", "query", "found"),
    [
        ("Hair is dry. Hair-dryers dry hair.", '"hair dryer"', ["Hair-dryers"]),
        ("Air, then much later, hot air at the outlet", "outlet NEAR/2 air", ["air", "outlet"]),
        ("供电，池体與電池的ｐＨ值", "电池的pH值", ["電池的ｐＨ值"]),
        (
            "Of Al<sub>2</sub>O<sub>3</sub> &amp; <b>zinc</b>",
            '"al2o3 zin*"',
            ["Al<sub>2</sub>O<sub>3</sub> &amp; <b>zinc"],
        ),
    ],
)
def test_only_the_phrase_or_the_near_pair_is_highlighted(text, query, found):
    assert marked(text, sought_spans(text, "abstract", sought(query))) == found


def test_an_excerpt_moves_to_the_matches():
    event = Event(id="1", abstract="Filler words. " * 100 + "A graphite seal. " + "More filler. " * 100)
    [excerpt] = excerpts(event, Sought(terms={"graphit"}))
    assert len(excerpt.text) < 320
    assert marked(excerpt.text, excerpt.spans) == ["graphite"]


def test_each_word_is_shown_from_where_it_stands():
    event = Event(
        id="1",
        title="Valve",
        abstract="A stem.",
        claims=["1. A valve.", "2. The valve of claim 1, with a graphite seal."],
        description="[0001] A valve of bronze.\n[0002] Its seat is of zirconia and bronze.",
    )

    def places(*queries):
        return [(each.place, marked(each.text, each.spans)) for each in excerpts(event, sought(*queries))]

    assert places("stem", "graphite", "zirconia", "bronze") == [
        ("abstract", ["stem"]),
        ("claim 2", ["graphite"]),
        ("[0002]", ["zirconia", "bronze"]),
    ]
    assert places("desc:valve") == [("[0001]", ["valve"])]
    assert places("valve") == [("abstract", [])]
