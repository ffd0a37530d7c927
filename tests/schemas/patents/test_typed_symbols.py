import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas.errors import InvalidInputError
from schemas.patents import scheme
from schemas.patents.typed_symbols import read_symbols

GROUPS = [group for main in ("H01M10/00", "C07D213/00", "A01B1/00") for group in scheme.groups_of(main)]


@pytest.mark.parametrize(
    "typed",
    [
        "h01m 10/0525",
        "Ｈ０１Ｍ　１０／０５２５；",
        "H 01 M  10 / 0525",
        "H01M 10/0525 (2010.01)i",
        "H01M10/0525 20100101",
        "H01M-010/0525",
        "H01M0010052500",
    ],
)
def test_usual_spellings_are_read(typed):
    assert read_symbols([typed]) == ["H01M10/0525"]


@pytest.mark.parametrize(
    "typed",
    ["H01M 1O/05", "H01M 10 0525", "H01M 10/", "H01M 10/5", "H01M 10.05", "H1M", "H01M 999", "H01M cell"],
)
def test_a_slip_is_refused_and_not_read_in_part(typed):
    with pytest.raises(InvalidInputError):
        read_symbols([typed])


@given(st.lists(st.sampled_from(GROUPS), unique=True), st.sampled_from([" ", "; ", ",", "、", "\n"]))
def test_a_list_is_read_whole(symbols, separator):
    assert read_symbols([separator.join(f"{each[:4]} {each[4:]}" for each in symbols)]) == symbols
