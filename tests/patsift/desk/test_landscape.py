"""A landscape's counts, on both indexes."""

from dataclasses import replace

import pytest

from patsift.desk.landscape import ALL_LEVELS, Landscape, in_scheme_order
from schemas.effects import Cluster, Effect, Effects, Label
from schemas.search_request import SearchRequest
from tasks.upkeep.effect_map import ClusterView
from tests.support.indexes import document
from tests.support.searching import searcher

# Cluster 1 has been merged into 2.
CLUSTERS = ClusterView({id: Cluster(id, Label(id, id), 0, 0) for id in "23"}, {"1": "2"})
PATENTS = [
    ("hair dryer", ["A45D20/10"], "12", "2019"),
    ("hair dryer", ["A45D20/12", "A45D20/10"], "23", "2020"),
    ("hair dryer", ["A45D20/02"], "3", "2020"),
    ("hair dryer", ["A45D20/00"], "", None),
    ("battery", ["H01M10/0525"], "1", "2020"),
    ("switch", ["H01H3/00", "A61K9/00"], "2", "2021"),
    ("switch", ["H01H3/00"], "2", "2021"),
]


@pytest.fixture
def landscape_of(index):
    def stored(number, title, ipc, clusters, year):
        effects = Effects(all=[Effect(cluster=cluster, label="") for cluster in clusters])
        return replace(
            document(f"P{number}", title, ipc=ipc, filing_date=year and f"{year}-05-01"), effects=effects
        )

    index.write([stored(number, *patent) for number, patent in enumerate(PATENTS)])

    def read(**fields):
        request = SearchRequest(**fields, exact=True)
        query = replace(searcher(index), clusters=CLUSTERS).matching(request)
        return Landscape(index, CLUSTERS, request, query, includes_closest=False)

    return read


def test_a_query_is_counted_by_effect_year_and_subgroup(landscape_of):
    dryers = landscape_of(q="dryer")
    assert (dryers.total, dryers.effects, dryers.years) == (4, {"2": 2, "3": 2}, {"2019": 1, "2020": 2})
    assert dryers.effects_by_year() == {("2", "2019"): 1, ("2", "2020"): 1, ("3", "2020"): 2}
    assert (dryers.telling_level(), landscape_of().telling_level()) == ("subgroup", "class")
    assert landscape_of(ipc="A45D20/08").matrix("subgroup") == {
        ("A45D20/08", "2"): 2,
        ("A45D20/08", "3"): 1,
        ("A45D20/10", "2"): 2,
        ("A45D20/10", "3"): 1,
        ("A45D20/12", "2"): 1,
        ("A45D20/12", "3"): 1,
    }


def test_a_row_broader_than_the_filter_counts_only_the_filters_part(landscape_of):
    both = landscape_of(ipc=["H01M", "A61K"])
    assert both.matrix("class") == {("H01", "2"): 1, ("A61", "2"): 1}
    assert both.ipc_of_row("H01") == "H01M"


def test_each_cell_counts_what_its_search_lists(landscape_of):
    for fields in ({}, {"ipc": "H01M; A61K; A45D20/12"}, {"ipc": "H; H01M"}, {"effect": "1", "q": "dryer"}):
        whole = landscape_of(**fields)
        for level in ALL_LEVELS:
            for name, counts in (("effect", whole.matrix(level)), ("year", whole.symbols_by_year(level))):
                assert counts
                for (symbol, column), count in counts.items():
                    narrowed = fields | {"ipc": whole.ipc_of_row(symbol), name: column}
                    assert landscape_of(**narrowed).total == count, narrowed


def test_a_document_with_only_a_priority_date_has_its_year():
    assert document("old", priority_date="1983-10-31").fields()["year"] == ["1983"]


def test_symbols_are_ordered_as_in_the_scheme():
    ordered = ["A45D2/00", "A45D20/00", "A45D20/08", "A45D20/10", "A45D20/16", "H01M10/052", "H01M10/06"]
    assert sorted(sorted(ordered, reverse=True), key=in_scheme_order) == ordered
