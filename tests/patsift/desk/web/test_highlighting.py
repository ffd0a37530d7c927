import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

from patsift.desk.web.highlighting import highlighted
from patsift.desk.web.spreadsheet import to_csv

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
