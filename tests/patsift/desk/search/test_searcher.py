"""Search on both indexes."""

from dataclasses import replace

import numpy as np
import pytest

from patsift.desk.search import ranking
from patsift.desk.search.reasons import reasons_for
from schemas.effects import Effect, Effects
from schemas.errors import InvalidInputError
from schemas.search_request import SearchRequest
from tests.support.indexes import document
from tests.support.searching import FAR, NEAR, ask, ids, notices, searcher


def sealing(stored, *clusters):
    effects = Effects(cluster=clusters[0], all=[Effect(cluster=cluster, label="") for cluster in clusters])
    return replace(stored, effects=effects)


def at_cosine(cosine):
    return cosine * NEAR + np.sqrt(1 - cosine**2) * FAR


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
    assert set(ids(index, q="锂 电池", exact=True)) == {"chinese", "far"}
    for typed in ("H01M 10/0525 (Li", "the", "泵", "锂电池隔膜涂层" * 800, '3.5" disk', "a$ b? 10*20"):
        assert ask(index, q=typed).hits


def test_no_word_is_too_short_too_common_or_too_late(index):
    filler = " ".join(f"part{number}" for number in range(600))
    index.write(
        [
            document("l", "一种L形支架"),
            document("ph", "调节pH值的方法"),
            document("gene", "导入目的基因"),
            document("apart", "目的是分离基因，L端形变，pH计的数值"),
            document("late", claims=[f"1. A pump with {filler} and a zirconia sleeve."]),
            document("described", description=["It turns.", "Its sleeves are of zirconia."]),
        ]
    )
    for typed, expected in {"L形": ["l"], "pH值": ["ph"], "目的基因": ["gene"], "l形支架": ["l"]}.items():
        assert ids(index, q=typed, exact=True) == expected
    assert set(ids(index, q="zirconia sleeve", exact=True)) == {"late", "described"}
    assert not any(hit.by_meaning for hit in ask(index, q="zirconia").hits[:2])


def test_words_side_by_side_or_in_the_title_rank_first(index):
    index.write(
        [
            document("apart", "Culture", abstract="Cells, cells and cells in solar light.", vector=FAR),
            document("title", "Solar cell", abstract="A wafer with a contact and a coating.", vector=FAR),
        ]
    )
    for id, times in {"once": 1, "often": 3}.items():
        index.write([document(id, "Roof", description=["A solar cell."] * times + ["A tile."], vector=FAR)])
    assert ids(index, q="solar cell") == ["title", "apart", "often", "once"]


def test_a_pasted_claim_finds_its_own_patent_first(index):
    body = 'A circuit comprising an AND gate, a NOT gate, and a "reset" line that feeds the gates (12).'
    index.write(
        [
            document("own", "Logic", claims=[f"1. {body}"], vector=FAR),
            document("longer", "Circuit, gate", claims=[f"1. {body[:-1]} in a gate circuit."], vector=NEAR),
            document("like", "Circuit with gates and a reset line that feeds gates", vector=NEAR),
        ]
    )
    for typed in (body, f"1. {body}", f"1.\n{body}"):
        assert ask(index, q=typed).mode == "passage"
        assert ids(index, q=typed) == ["own", "longer", "like"]
        assert ids(index, q=typed, exact=True) == ["own", "longer"]
    assert notices(index, q=body) == ["This reads like a patent's text, so nothing in it is an operator."]


def test_only_good_hits_in_the_other_language_get_a_reserved_place(index):
    index.write([document(f"en{number}", vector=NEAR) for number in range(6)])
    poor, bad = (at_cosine(cosine - 0.02) for cosine in reversed(ranking.STEERED_WORDS))
    index.write([document(f"poor{number}", "护理架", vector=poor) for number in range(4)])
    index.write([document("bad", "花盆", vector=bad)])
    assert sorted(ids(index, q="gear pump")[6:]) == ["poor0", "poor1", "poor2", "poor3"]
    index.write([document("good", "齿轮泵", vector=NEAR)])
    assert ids(index, q="gear pump")[3] == "good"


def test_every_facet_opens_as_many_as_it_counts(index, monkeypatch):
    monkeypatch.setattr(ranking, "BEST_BY_MEANING", 3)
    symbols, names = ["F04C2/08", "F04C2/10", "F04B1/00", "H01M10/05"], ["Acme", "Acme Ltd", "Bolt"]
    index.write(
        [
            sealing(
                document(
                    f"d{n}",
                    ["gear pump", "rotary blower", "齿轮泵"][n % 3],
                    side="pending" if n % 5 == 4 else "published",
                    vector=at_cosine(1 - n / 200),
                    ipc=[symbols[n % 4], symbols[n // 6]],
                    applicants=names[n % 2 : n % 3 + 1],
                    filing_date=f"{2010 + n % 2}-01-01",
                ),
                *["1", "2"][: 1 + n % 2],
            )
            for n in range(18)
        ]
    )
    query = "a gear pump whose rotor turns in oil between two flat steel plates"
    for given, names in [
        ({"q": "gear pump"}, ["status", "language", "effect", "applicant", "exact"]),
        ({"q": "gear pump", "ipc": "F04C; H"}, ["ipc"]),
        ({"q": "gear pump", "applicant": "acme"}, ["applicant"]),
        ({"q": query, "ipc": "F04C2/08"}, ["ipc", "year"]),
    ]:
        facets = ask(index, **given).facets
        for name in names:
            assert facets[name]
            for value, count in facets[name].items():
                opened = ask(index, **given | {name: value})
                assert opened.total == len(opened.hits) == count, (given, name, value)
    narrow = {"q": query, "status": "pending", "language": "zh"}
    assert ask(index, **narrow).deep and ids(index, **narrow) == ["d14"]
    assert ask(index, q=query, year=2010, deep=True).total > ask(index, q=query, year=2010).total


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
    monkeypatch.setattr(ranking, "BEST_BY_TERMS", 5)
    monkeypatch.setattr(ranking, "BEST_BY_MEANING", 4)
    english = [document(f"en{n}", "gear pump" + " with a rotor" * n) for n in range(23)]
    english += [document(f"only{n}", "Drive", description=["A gear pump."]) for n in range(3)]
    index.write([*english, document("zh", "齿轮泵", vector=NEAR)])
    pages = [ids(index, q="gear pump", size=7, page=page) for page in range(1, 6)]
    assert [id for page in pages for id in page] == ids(index, q="gear pump", size=100)
    assert sum(map(len, pages)) == ask(index, q="gear pump").total == 27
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
        ({"ipc": ["B60", "H01L"]}, ["new", chinese]),
        ({"year": [2019, "2021"], "status": ["published"]}, [american, chinese]),
        ({"sort": "oldest"}, [chinese, "new", american]),
        ({"q": "gear", "sort": "published"}, [american, chinese, "new"]),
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


def test_numbers_and_symbols_as_they_are_copied(index):
    us, cn, model = "US5772586", "CN110964145A", "CN202644328U"
    index.write(
        [
            document(us, ipc=["G06T7/11"]),
            document(cn, cpc=["Y02E10/50"], ipc=["A61K"], priority_numbers=["CN201220251007.7"]),
            document(model, application_number="CN201220251007.7"),
            document("US20110002889A1", application_number="12/496,001"),
            document("EP5772586A1", "LY294002 on LiNi0.8Co0.1Mn0.1O2"),
            document("DOCKET-2026-001"),
        ]
    )
    for typed, expected in {
        "5,772,586": [us],
        "U.S. Pat. No. 5,772,586": [us],
        "US Patent 5,772,586 B2.": [us],
        "美国专利US5772586": [us],
        "ＵＳ５７７２５８６": [us],
        "公开号CN110964145A。": [cn],
        "申请公布号：CN 110964145 A": [cn],
        "2012202510077": [model],
        "申请号 201220251007.7": [model],
        "CN202644328": [model],
        "Ser. No. 12/496,001": ["US20110002889A1"],
        "U.S. Pub. No. 2011/0002889": ["US20110002889A1"],
        "CN110964145A US5772586": [cn, us],
        "US 5,772,586, CN 110964145 A; and CN202644328U": [us, cn, model],
        "CN110964145A、CN202644328U和US5772586": [cn, model, us],
        "5,772,586\n110964145\nDOCKET-2026-001": [us, cn, "DOCKET-2026-001"],
        "G06T 7/11 (2017.01)": [us],
        "Ｇ０６Ｔ　７／１１": [us],
        "Y02E 10/50": [cn],
    }.items():
        assert (ids(index, q=typed), notices(index, q=typed)) == (expected, []), typed
    for code in ("LY294002", "LiNi0.8Co0.1Mn0.1O2"):
        assert ids(index, q=code, exact=True) == ["EP5772586A1"]
    assert notices(index, q="DOCKET-2026-002") == ["DOCKET-2026-002 is not in the index."]
    assert set(ids(index, q="5772586")) == {us, "EP5772586A1"}
    assert set(ids(index, q="G06T 7/11; A61K")) == {us, cn}


def test_a_number_that_is_missing_or_hidden_gets_a_line(office):
    assert ids(office, q="US9999999B2") == []
    assert notices(office, q="US9999999B2, CN211106276U") == ["US9999999B2 is not in the index."]
    assert notices(office, q="CN211106276U US2011/0002889", ipc="H", since="2021") == [
        "CN211106276U is in the index, but the date filter hides it."
    ]


def test_applicants_by_word_and_the_reasons_of_a_row(index):
    index.write(
        [
            document("dyson", applicants=["Bolt", "Dyson Technology Ltd"], ipc=["A45D20/12", "H05B3/00"]),
            document("wide", applicants=["甲（中国）有限公司"], cpc=["H05B3/10"]),
            document("narrow", applicants=["甲(中国)有限公司"]),
            document("bolt", applicants=["Bolt Works"]),
        ]
    )
    assert ids(index, applicant="dyson") == ["dyson"]
    for name in ("甲（中国）有限公司", "甲(中国)有限公司", "甲（中国）"):
        assert set(ids(index, applicant=name)) == {"wide", "narrow"}
    assert 'pa:"Bolt"' in notices(index, applicant="Bolt")[0]
    assert set(ids(index, q='pa:"Bolt"')) == {"dyson", "bolt"}
    results = ask(index, applicant=["Dyson", "甲"], ipc="H05B")
    reasons = {hit.document.key: reasons_for(hit.document, results.sought) for hit in results.hits}
    assert (reasons["dyson"].applicants, reasons["dyson"].ipc) == (["Dyson Technology Ltd"], ["H05B3/00"])
    assert reasons["wide"].cpc == ["H05B3/10"]


def test_operators_fields_and_citations(index):
    old, new = "US6078916A", "CN110964145A"
    index.write(
        [
            document(old, "Hair dryer", abstract="Drying air leaves a nozzle.", ipc=["A45D20/12"]),
            document(new, "Dryers", claims=["1. A dryer for hair."], cited=["US 6,078,916", "EP1234567A1"]),
            document(
                "zh", "吹风机", description=["机壳内设有风扇，扇叶为L形。"], cpc=["Y02E10/50"], vector=NEAR
            ),
        ]
    )
    for typed, expected in {
        "dryer NOT nozzle": {new},
        "dryer AND NOT (nozzle OR fan)": {new},
        "nozzle OR 风扇": {old, "zh"},
        "“hair dryers”": {old},
        "hair NEAR/1 dryer": {old, new},
        "hair ADJ/3 dryer": {old},
        "dry* ADJ air ADJ leav*": {old},
        "ab:dry*": {old},
        "cl:(hair NEAR/1 (fan OR dryer))": {new},
        "机壳 NEAR/3 风扇": {"zh"},
        "机壳NEAR/2风扇": set(),
        '"扇扇" OR ti:风扇': set(),
        "ｄｅｓｃ：L形": {"zh"},
        "ipc:A45D 20/00 dryer": {old},
        "A45D AND dryer": {old},
        "cpc:Y02E": {"zh"},
        "dryer NOT US6078916": {new},
        "cites:US 6,078,916": {new},
        "cites:EP1234567": {new},
        f"citedby:{new}": {old},
    }.items():
        assert (set(ids(index, q=typed)), ask(index, q=typed).mode) == (expected, "syntax"), typed
    assert notices(index, q=f"citedby:{new}") == [f"Cited by {new}, but not in the index (1): EP1234567A1"]
    assert "capitals" in notices(index, q="dryer not nozzle")[0]
    with pytest.raises(InvalidInputError, match="too costly"):
        ask(index, q=" OR ".join(f"heater{n}x NEAR/3 drying" for n in range(40)))


def test_an_index_without_positions_still_answers_words_numbers_and_filters(office):
    def total(**fields):
        return searcher(office, positions=False).search(SearchRequest(**fields)).total

    assert total(q="gears pump", exact=True, applicant="甲") == total(q="CN211106276U") == 1
    assert total(q="a gear pump whose rotor turns in oil between two flat steel plates") == 3
    with pytest.raises(InvalidInputError, match="patsift reindex"):
        total(q="gear NOT pump")
