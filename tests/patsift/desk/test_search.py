"""Search on both indexes. Vectors are set by hand, so that what is near is known."""

from dataclasses import replace

import numpy as np
import pytest

from patsift.desk import search
from schemas.effects import Cluster, Effect, Effects, Label
from schemas.errors import InvalidInputError
from schemas.search_request import SearchRequest
from tasks.upkeep.effect_map import ClusterView
from tests.support.indexes import DIMENSIONS, document

NEAR, FAR = np.eye(DIMENSIONS, dtype=np.float32)[:2]
CLUSTERS = ClusterView({"2": Cluster("2", Label("密封性提高", "better sealing"), 0, 0)}, {"1": "2"})


def ask(index, **fields):
    return search.search(index, lambda _: NEAR, CLUSTERS, SearchRequest(**fields))


def ids(index, **fields):
    return [hit.document.event.id for hit in ask(index, **fields).hits]


def sealing(stored, cluster):
    return replace(stored, effects=Effects(cluster=cluster, all=[Effect(cluster=cluster, label="")]))


def test_words_must_all_occur_unless_the_meaning_is_near(index):
    index.write(
        [
            document("both", "Lithium batteries with a separator", vector=NEAR),
            document("one", "Lithium grease", vector=FAR),
            document("synonym", "Li-ion cell", vector=NEAR),
            document("chinese", "锂电池用陶瓷隔膜", vector=NEAR),
            document("far", "锂电池外壳", vector=FAR),
        ]
    )
    results = ask(index, q="lithium battery")
    assert [(hit.document.key, hit.by_meaning) for hit in results.hits] == [
        ("both", False),
        ("synonym", True),
        ("chinese", True),
    ]
    assert (results.total, results.facets["language"]) == (3, {"en": 2, "zh": 1})
    assert results.facets["exact"] == {"true": 1}
    assert ids(index, q="lithium battery", exact=True) == ["both"]
    assert ids(index, q="鋰電池隔膜", exact=True) == ["chinese"]
    assert ids(index, q="电池壳", exact=True) == []
    assert ask(index, q="锂 电池").mode == "passage"
    with pytest.raises(InvalidInputError, match="single Chinese character"):
        ask(index, q="锂 电池", exact=True)
    for typed in ("H01M 10/0525 (Li", 'title:"lithium AND*', "the", "泵", "锂电池隔膜涂层" * 800):
        assert ask(index, q=typed).hits


def test_documents_that_hold_the_words_steer_the_search_in_the_other_language(index):
    between = (NEAR + FAR) / np.sqrt(2)
    index.write(
        [
            document("example", "Hair dryer", vector=FAR),
            document("like the example", "吹风机", vector=between),
            document("like the words alone", "风力机", vector=NEAR),
        ]
    )
    assert ids(index, q="hair dryer") == ["example", "like the example"]


def test_paging_lists_every_match_once_and_the_other_language_on_the_first_page(index, monkeypatch):
    monkeypatch.setattr(search, "BEST_BY_TERMS", 5)
    monkeypatch.setattr(search, "BEST_BY_MEANING", 4)
    english = [document(f"en{n}", "gear pump" + " with a rotor" * n) for n in range(23)]
    index.write([*english, document("zh", "齿轮泵", vector=NEAR)])
    pages = [ids(index, q="gear pump", size=7, page=page) for page in range(1, 6)]
    assert [id for page in pages for id in page] == ids(index, q="gear pump", size=100)
    assert sum(map(len, pages)) == ask(index, q="gear pump").total == 24
    assert "zh" in pages[0]


@pytest.fixture
def office(index):
    old = {
        "filing_date": "2019-05-01",
        "publication_date": "2020-12-31",
        "application_number": "201920249767.4",
    }
    index.write(
        [
            sealing(
                document("CN211106276U", ipc=["H01M10/0525", "B60L50/60"], applicants=["甲"], **old), "1"
            ),
            sealing(document("US2011/0002889A1", ipc=["H01M10/05"], publication_date="2021-01-01"), "2"),
            replace(document("US2011/0002889A1", "amended", side="pending"), excluded_from_hits=True),
            document("new", side="pending", ipc=["H01L"], filing_date="2019-06-01"),
        ]
    )
    return index


def test_filters_and_numbers(office):
    chinese, american = "CN211106276U", "US2011/0002889A1"
    for fields, expected in [
        ({}, [american, "new", chinese]),
        ({"ipc": "h"}, [american, "new", chinese]),
        ({"ipc": "H01M 10"}, [american, chinese]),
        ({"ipc": "H01M 10/05"}, [american, chinese]),  # H01M10/0525 stands under it.
        ({"ipc": "H01M 10/052"}, [chinese]),
        ({"ipc": "H01M 10/054"}, []),
        ({"ipc": "B60, H01L"}, ["new", chinese]),
        ({"status": "pending"}, ["new"]),
        ({"applicant": "甲"}, [chinese]),
        ({"effect": "1"}, [american, chinese]),
        ({"until": "2020"}, [chinese]),
        ({"dated": "filing", "since": "2019-06"}, ["new"]),
        ({"year": 2019}, ["new", chinese]),
        ({"against": "new"}, [chinese]),
        ({"q": "us 2011/0002889"}, [american]),
        ({"q": "h01m 10/0525"}, [chinese]),
        ({"q": "ZL 2019 2 0249767.4"}, [chinese]),
    ]:
        assert ids(office, **fields) == expected, fields


def test_facets_count_each_filing_once_and_go_down_the_ipc(office):
    facets = ask(office).facets
    assert facets["status"] == {"published": 2, "pending": 1}
    assert (facets["effect"], facets["year"]) == ({"2": 2}, {"2019": 2, "2021": 1})
    assert [ask(office, ipc=ipc).facets["ipc"] for ipc in ("", "H", "H01", "H01M")] == [
        {"H": 3, "B": 1},
        {"H01": 3},
        {"H01M": 2, "H01L": 1},
        {"H01M10/00": 2},
    ]
    with_all_below = {"H01M10/00": 2, "H01M10/05": 2, "H01M10/052": 1, "H01M10/0525": 1}
    assert ask(office, ipc="H01M10/00").facets["ipc"] == with_all_below
