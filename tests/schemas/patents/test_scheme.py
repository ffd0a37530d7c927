from importlib.resources import files

import pytest

from schemas.patents import scheme
from schemas.patents.ipc import normalise_symbol


def first_words(name):
    lines = files(scheme).joinpath(name).read_text().splitlines()
    return [line.split()[0] for line in lines if not line.startswith("#")]


@pytest.mark.parametrize(
    "symbol", ["A", "A45", "H10F", "A45D20/00", "A45D20/12", "E21B43/267", "G06F18/23213"]
)
def test_current_symbols(symbol):
    assert scheme.is_current(symbol)
    assert not scheme.is_retired(symbol)
    assert scheme.current_form(symbol) == symbol


@pytest.mark.parametrize(
    ("symbol", "retired", "current"),
    [
        ("H01L", True, "H10D"),
        ("H01L29/78", True, "H10D30/60"),
        ("G06F17/30", True, "G06F16/00"),
        ("F24J2/46", True, "F24"),
        ("A45D20/122", False, "A45D20/12"),  # The CPC's.
        ("A45D999/77", False, "A45D"),
        ("Y02E10/50", False, None),
        ("", False, None),
    ],
)
def test_other_symbols_lead_to_the_nearest_current_one(symbol, retired, current):
    assert not scheme.is_current(symbol)
    assert (scheme.is_retired(symbol), scheme.current_form(symbol)) == (retired, current)


def test_ancestors_include_parent_subgroups():
    above = ("A", "A45", "A45D", "A45D20/00", "A45D20/04", "A45D20/08", "A45D20/10")
    assert scheme.ancestors("A45D20/12") == above
    assert scheme.ancestors("A45D20/122") == (*above, "A45D20/12")
    assert scheme.ancestors("A45D20/00") == above[:3]
    assert scheme.ancestors("H01L29/78") == ("H", "H01", "H01L", "H01L29/00")
    assert scheme.ancestors("A") == ()


def test_every_group_is_well_spelt_and_stands_under_current_symbols():
    for main_group in first_words("tree.txt"):
        for symbol in scheme.groups_of(main_group):
            assert scheme.is_current(scheme.ancestors(symbol)[-1])
        assert normalise_symbol(symbol) == symbol


def test_every_retired_symbol_is_out_of_the_scheme_and_its_successors_are_in():
    for symbol in first_words("retired.txt"):
        assert not scheme.is_current(symbol)
        assert all(map(scheme.is_current, scheme.successors(symbol)))
