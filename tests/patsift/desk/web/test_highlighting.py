import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

from patsift.desk.web.highlighting import excerpt, highlighted, term_spans
from patsift.desk.web.spreadsheet import to_csv
from schemas.event import Event
from schemas.text.terms import terms_of

PIECES = [
    "<",
    ">",
    "&",
    '"',
    "<sub>",
    "</sub>",
    "<sup x>",
    "&lt;",
    "&#60;",
    "<mark>",
    "script",
    "电池",
    "a",
    " ",
]
texts = st.lists(st.sampled_from(PIECES), max_size=20).map("".join)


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
    assert [text[start:end] for start, end in term_spans(text, set(terms_of(query)))] == found


def test_an_excerpt_moves_to_the_matches():
    event = Event(id="1", abstract="Filler words. " * 100 + "A graphite seal. " + "More filler. " * 100)
    text, spans = excerpt(event, {"graphit"})
    assert len(text) < 320
    assert [text[start:end] for start, end in spans] == ["graphite"]


def test_an_excerpt_comes_from_the_claims_when_only_they_match():
    event = Event(id="1", abstract="A valve.", claims=["1. A valve with a graphite seal."])
    assert excerpt(event, {"graphit"}) == ("A valve with a graphite seal.", [(15, 23)])


def test_subscripts_and_entities_are_shown_as_meant():
    assert highlighted("10<sup>3</sup> &ldquo;x<y&rdquo;") == "10<sup>3</sup> “x&lt;y”"


@given(texts, st.lists(st.tuples(st.integers(0, 40), st.integers(0, 9))))
def test_no_text_makes_other_markup(text, cuts):
    page = html.fragment_fromstring(
        highlighted(text, [(at, at + length) for at, length in cuts]), create_parent="p"
    )
    assert {(node.tag, *node.attrib) for node in page.iter()} <= {("p",), ("mark",), ("sub",), ("sup",)}


def read_back(rows):
    return list(csv.reader(io.StringIO(to_csv(rows).decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1"])
def test_a_spreadsheet_runs_no_cell(cell):
    assert read_back([[cell]]) == [[f"'{cell}"]]


def test_other_cells_come_back_unchanged():
    assert read_back([['电池,"a"\nb', -0.5, None]]) == [['电池,"a"\nb', "-0.5", ""]]
    assert to_csv([["电池"]]).startswith(b"\xef\xbb\xbf")
