import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas.patents.ipc import is_ipc, normalise_symbol, symbol_path, symbols_in


@pytest.mark.parametrize(
    "text",
    [
        "A01D  41/12",
        "a01d41/12",
        "A01D 41/12 (2006.01)I",
        "A01D0041120000",
        "A01D041/12",
        "A01D-041/12",
        "A01D 41-12",
        "A01D 4112",
        "A01D4112",
        "A01D04112",
        "A01D004112",
        "A01D  41/    12            A I",
        "Ａ０１Ｄ４１／１２",
        "A 01D  41/12   A",
        "A01D  41/12        20060101AFI20191025BHEP",
    ],
)
def test_spellings_of_one_symbol(text):
    assert symbols_in(text) == ["A01D41/12"]


@pytest.mark.parametrize(
    ("text", "symbol"),
    [
        ("B25B  714", "B25B7/14"),
        ("B25B 714", "B25B7/14"),
        ("H01M 10052", "H01M10/052"),
        ("H01M010052", "H01M10/052"),
        ("A61K031496", "A61K31/496"),
        ("C07D021302", "C07D213/02"),
        ("C07D207323", "C07D207/323"),
        ("C07D 401", "C07D401/00"),
        ("C12N2501515", "C12N2501/515"),
        ("B25B 20060101AFI", "B25B"),
    ],
)
def test_without_a_slash_the_columns_and_the_groups_that_exist_decide(text, symbol):
    assert symbols_in(text) == [symbol]


@given(st.integers(1, 521), st.integers(0, 999))
def test_fixed_columns_give_the_symbol_with_a_slash(group, subgroup):
    assert symbols_in(f"C07D{group:3}{subgroup:02}") == symbols_in(f"C07D{group}/{subgroup:02}")


def test_a_longer_subgroup_is_another_subgroup():
    assert symbols_in("H01M10/05 H01M10/052 H01M0010052000 H01M10/50") == [
        "H01M10/05",
        "H01M10/052",
        "H01M10/50",
    ]


@pytest.mark.parametrize("separator", [";", ";;", "；", " | ", ", ", "\n", "(2006.01)I;", " "])
def test_a_list_in_one_cell(separator):
    symbols = ["H01L21/02", "Y02E10/50", "H01L", "C12N2501/515"]
    assert symbols_in(separator.join(symbols)) == symbols


@pytest.mark.parametrize("text", ["", "-", "14-02", "Z01B1/00", "none given", "709228"])
def test_what_is_no_symbol_is_passed_over(text):
    assert (symbols_in(text), normalise_symbol(text), symbol_path(text)) == ([], None, ())


def test_a_path_goes_as_deep_as_the_code():
    assert symbol_path("g01n 33/16") == ("G", "G01", "G01N", "G01N33/00")
    assert symbol_path("G01N33") == symbol_path("G01N33/16")
    assert symbol_path("H01L") == ("H", "H01", "H01L")
    assert symbol_path("H01") == ("H", "H01")


def test_symbols_that_only_the_cpc_has():
    assert [is_ipc(code) for code in ("H01L21/02", "H", "Y02E", "C12N2501/00")] == [True, True, False, False]


@given(st.text("AHY01259 /;.(a", max_size=30))
def test_reading_twice_changes_nothing(text):
    symbols = symbols_in("G01N" + text)
    assert symbols_in(symbols) == symbols
