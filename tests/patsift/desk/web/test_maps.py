import math
from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from patsift.desk.web.heat_map import MAX_ROWS, MAX_YEARS, HeatMap, year_columns
from patsift.desk.web.maps import WIDTHS, Place, lay_out

PLACES = st.tuples(st.text("密封 ab", max_size=40), st.integers(1, 10**6), st.floats(0, 1), st.floats(0, 1))


@settings(max_examples=15)
@given(st.lists(PLACES, min_size=1, max_size=30), st.sampled_from(sorted(WIDTHS.values())))
def test_circles_stay_on_the_map_and_apart(places, width):
    _, height, bubbles = lay_out([Place(str(n), *place) for n, place in enumerate(places)], width)
    assert len(bubbles) == len(places)
    assert all(b.radius <= b.x <= width - b.radius and b.radius <= b.y <= height - b.radius for b in bubbles)
    assert all(math.dist((a.x, a.y), (b.x, b.y)) >= a.radius + b.radius for a, b in combinations(bubbles, 2))


def test_the_heat_map_keeps_the_largest_fields_and_says_so():
    heat = HeatMap.of_symbols({(f"A{n:02}", "1"): n for n in range(1, MAX_ROWS + 2)})
    assert heat.is_cut
    assert heat.rows[0] == "A02"
    assert (heat.shade(1), heat.shade(MAX_ROWS + 1)) == (1, 5)


def test_years_have_no_gap_and_end_with_the_latest():
    assert year_columns(["2021", "2019"]) == ["2019", "2020", "2021"]
    assert year_columns(["1900", "2021"])[0] == str(2022 - MAX_YEARS)
