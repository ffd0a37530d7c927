import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.disclosure.quantities import are_met, quantities_of
from models.disclosure.words import plain


def meets(claimed, stated):
    wanted = quantities_of(plain(claimed))
    assert wanted
    return are_met(wanted, quantities_of(plain(stated)))


@pytest.mark.parametrize(
    ("claimed", "inside", "outside"),
    [
        ("20 to 100 °C", "at 35° C. overnight", "at 120 °C"),
        ("between 20 and 100 degrees Celsius", "80-150℃", "101-150℃"),
        ("from about 1 mm to about 2 mm", "1,500 microns", "1.5 cm"),
        ("at least 5 wt%", "7.5%", "4.9%"),
        ("less than 30 min", "0.25 h", "2 hours"),
        ("反应2～4小时", "反应180分钟", "反应3分钟"),
        ("不超过10MPa", "8 MPa", "12兆帕"),
        ("温度为50℃以上", "60℃", "40℃"),
        ("-60～-20℃", "-40℃", "40℃"),
        ("pH值为6-8", "a pH of 7.4", "a pH of 9"),
        ("质量比为1∶4～1∶15", "a ratio of 1:10", "a ratio of 1:20"),
        ("5-10 mg/mL", "8 mg/ml", "8 mg"),
        ("0.1 to 0.5 mol/L", "200 mM", "200 mm"),
        ("300 rpm", "300 r/min", "310 r/min"),
    ],
)
def test_a_value_inside_the_range_discloses_it_in_any_unit(claimed, inside, outside):
    assert meets(claimed, inside)
    assert not meets(claimed, outside)


def test_a_wider_range_does_not_disclose_a_narrower_unless_they_share_an_end():
    assert not meets("40 to 50 °C", "20 to 100 °C")
    assert meets("40 to 50 °C", "50 to 100 °C")


def test_every_claimed_quantity_must_be_met():
    assert not meets("at 60 °C for 2 h", "at 60 °C for 5 h")


@pytest.mark.parametrize(
    "text", ["a lever 12 and 14", "of claims 1 to 5", "C1-C6 alkyl", "CD34 cells", "步骤1-3"]
)
def test_numbers_that_measure_nothing_are_no_quantities(text):
    assert quantities_of(plain(text)) == []


@given(st.lists(st.sampled_from([*"0123-.,:~ ", "to", "mm", "%", "pH", "at least", "以下"])).map("".join))
def test_any_text_discloses_its_own_quantities(text):
    quantities = quantities_of(text)
    assert are_met(quantities, quantities)
