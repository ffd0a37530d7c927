import math
from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from patsift.desk.web.maps import HEIGHT, MAX_ROWS, WIDTH, HeatMap, lay_out
from schemas.effects import Cluster, Label


@settings(max_examples=15)
@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1), st.integers(1, 10**6)), max_size=30))
def test_circles_stay_on_the_map_and_apart(places):
    clusters = [
        Cluster(str(n), Label("密封性提高", "better sealing"), x, y) for n, (x, y, _) in enumerate(places)
    ]
    bubbles = lay_out(clusters, {str(n): count for n, (*_, count) in enumerate(places)}, "en")
    assert len(bubbles) == len(places)
    assert all(b.radius <= b.x <= WIDTH - b.radius and b.radius <= b.y <= HEIGHT - b.radius for b in bubbles)
    assert all(math.dist((a.x, a.y), (b.x, b.y)) >= a.radius + b.radius for a, b in combinations(bubbles, 2))


def test_the_heat_map_keeps_the_largest_fields_and_says_so():
    heat = HeatMap({(f"A{n:02}", "1"): n for n in range(1, MAX_ROWS + 2)})
    assert heat.is_cut
    assert heat.rows[0] == "A02"
    assert (heat.shade(1), heat.shade(MAX_ROWS + 1)) == (1, 5)
