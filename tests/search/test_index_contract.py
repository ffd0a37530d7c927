"""What both indexes promise."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from schemas.effects import Effect, Effects
from schemas.errors import FormatError, InvalidInputError
from schemas.result import Classification, Hit, Result, Suggestion
from search.document import SIDES
from search.filters import TERMS, AllOf, AnyOf, Between, Not, OneOf
from search.index import DEEPEST_MATCH, FACET_SIZE, Query, Record
from search.storage.backlog import Backlog
from tests.support.indexes import DIMENSIONS, ENCODER, document, unit_vector


def ids(index, **query):
    [matches] = index.search([Query(**{"size": 50} | query)])
    return [match.summary.id for match in matches]


def test_a_document_comes_back_whole(index):
    stored = document(
        "US 2011/0002889 A1",
        "齿轮泵 <b>pump</b>",
        side="pending",
        abstract="A quieter pump.",
        claims=["1. A pump.", "2. The pump of claim 1."],
        revision=2**53 - 1,
        filing_date="1899-12-31",
        ipc=["F04C2/08"],
        applicants=["Acme"],
        cited=["US1A"],
    )
    stored.effects = Effects(spans=[(2, 9)], cluster="3", label="x", all=[Effect(cluster="3", label="x")])
    stored.result = Result(
        id=stored.event.id,
        classification=Classification(section=[Suggestion(symbol="F", confidence=0.9)]),
        prior_art=[Hit(id="US2A", score=0.123456789, timing="before")],
        effects=stored.effects,
        models={"encoder": "e", "any.name": "n"},
    )
    stored.depends_on, stored.list_size = ["US2A"], 20

    assert index.write([stored], refresh=False) == [True]

    found = index.get([stored.address, ("published", stored.key), stored.address])
    assert list(found) == [stored.address]
    assert replace(found[stored.address], vector=None) == replace(stored, vector=None)
    assert found[stored.address].vector @ stored.vector == pytest.approx(1, abs=1e-4)
    index.refresh()
    assert index.search([Query(1)])[0][0].summary == stored.summary
    assert index.citations([stored.address, ("published", stored.key)]) == {stored.address: ["US1A"]}

    # Rewriting what was read must not round the vector any further.
    again = found[stored.address]
    index.write([again])
    assert np.array_equal(index.get([stored.address])[stored.address].vector, again.vector)


def test_a_write_needs_the_current_version(index, opened):
    first, rival = document("A1", "gear"), document("A1", "vane")
    assert index.write([first, rival, document("A1", side="pending")]) == [True, False, True]
    assert rival.version is None

    other = opened()
    theirs = other.get([first.address])[first.address]
    assert other.write([replace(document("A1", "screw"), version=theirs.version)]) == [True]

    assert index.write([first, replace(document("B1"), version=first.version)]) == [False, False]
    assert index.get([first.address])[first.address].event.title == "screw"
    assert ids(index, terms={"gear": 1, "vane": 1}, sides=["published"]) == []
    assert ids(index, terms={"screw": 1}) == ["A1"]


def test_threads_that_race_lose_no_update(index):
    index.write([document("A1")])

    def raise_revision(_):
        while True:
            [stored] = index.get([("published", "A1")]).values()
            stored.event = stored.event.model_copy(update={"revision": stored.event.revision + 1})
            if index.write([stored], refresh=False) == [True]:
                return ids(index, terms={"gear": 1})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(raise_revision, range(12)))
    assert index.get([("published", "A1")])["published", "A1"].event.revision == 12


def bm25(count, length, *, frequency, documents, mean_length):
    idf = math.log(1 + (documents - frequency + 0.5) / (frequency + 0.5))
    return idf * 2.2 * count / (count + 1.2 * (0.25 + 0.75 * length / mean_length))


def test_bm25_uses_the_statistics_of_the_sides_asked_and_no_others(index):
    index.write(
        [
            document("A1", "gear", abstract="gear pump"),
            document("A2", "vane", claims=["1. A pump."]),
            document("A3", "fan"),
            document("P1", "gear", abstract="gear pump", side="pending"),
        ]
    )
    both, published, nothing = index.search(
        [
            Query(9, terms={"gear": 2.0, "unheard": 1.0, "fan": 0.0}),
            Query(9, terms={"gear": 2.0, "pump": 0.5}, sides=["published"]),
            Query(9, terms={}),
        ]
    )
    expected = 2 * bm25(2, 3, frequency=2, documents=4, mean_length=9 / 4)
    assert {match.summary.id: match.score for match in both} == pytest.approx(
        {"A1": expected, "P1": expected}
    )
    statistics = {"documents": 3, "mean_length": 2}
    assert [match.score for match in published] == pytest.approx(
        [
            2 * bm25(2, 3, frequency=1, **statistics) + 0.5 * bm25(1, 3, frequency=2, **statistics),
            0.5 * bm25(1, 2, frequency=2, **statistics),
        ]
    )
    assert nothing == []

    many = {f"term{number}": 0.1 for number in range(20_000)} | {"fan": 1.0}
    assert ids(index, terms=many) == ["A3"]


def test_vectors_score_their_cosine_and_filters_leave_the_list_full(index):
    documents = [
        document(f"A{n}", side=SIDES[n % 2], applicants=["rare" if n % 20 < 2 else "common"])
        for n in range(200)
    ]
    index.write([*documents, replace(document("NONE"), vector=None)])
    target = unit_vector("query")
    cosines = {stored.event.id: float(stored.vector @ target) for stored in documents}
    rare = {stored.event.id for stored in documents if stored.event.applicants == ["rare"]}

    nearest, filtered, all_of_them = index.search(
        [
            Query(5, vector=target),
            Query(15, OneOf("applicant", ["rare"]), vector=target),
            Query(500, vector=target),
        ]
    )
    assert [match.score for match in nearest] == pytest.approx(sorted(cosines.values())[:-6:-1], abs=0.01)
    assert len(filtered) == 15
    assert {match.summary.id for match in filtered} <= rare
    assert {match.summary.id: match.score for match in all_of_them} == pytest.approx(cosines, abs=0.01)

    page = index.browse(Query(2, vector=target), offset=3, facets=["language"])
    assert [stored.event.id for stored in page.documents] == [match.summary.id for match in nearest[3:]]
    assert (page.total, page.facets) == (5, {"language": {"en": 5}})


def test_filters_mean_the_same_in_every_kind_of_query(index):
    index.write(
        [
            document("A", "gear pump", filing_date="2020-03-01", applicants=["X", "Y"]),
            document("B", "gear box", filing_date="2020-03-02", applicants=["Y"]),
            document("C", "gear 齿轮泵", publication_date="2021-01-01", side="pending"),
        ]
    )
    first = date(2020, 3, 1)
    cases = [
        (AllOf(), "ABC"),
        (AnyOf([]), ""),
        (Not(AllOf()), ""),
        (OneOf("applicant", []), ""),
        (OneOf("applicant", ["Y", "nobody"]), "AB"),
        (OneOf("applicant", ["y", "*"]), ""),
        (OneOf("language", ["zh"]), "C"),
        (AllOf([Not(OneOf("language", ["zh"])), OneOf("applicant", ["X"])]), "A"),
        (AllOf([OneOf("language", ["zh"]), OneOf("language", ["en"])]), ""),
        (OneOf("key", ["A", "C", *map(str, range(70_000))]), "AC"),
        (Not(OneOf("applicant", ["X"])), "BC"),
        (Between("filing_date"), "AB"),
        (Between("filing_date", first, first), "A"),
        (Between("filing_date", first=date(2020, 3, 2)), "B"),
        (Between("filing_date", date.min, date.max), "AB"),
        (Not(Between("filing_date", last=first)), "BC"),
        (AnyOf([Not(Between("filing_date")), OneOf("applicant", ["X"])]), "AC"),
        (AllOf([OneOf(TERMS, ["gear"]), OneOf(TERMS, ["box", "齿轮"])]), "BC"),
        (Not(AllOf([OneOf("applicant", ["Y"]), Not(OneOf(TERMS, ["pump"]))])), "AC"),
    ]
    for where, expected in cases:
        kinds = [{}, {"terms": {"gear": 1}}, {"vector": unit_vector("query")}]
        for matches in index.search([Query(9, where, **kind) for kind in kinds]):
            assert "".join(sorted(match.summary.id for match in matches)) == expected, where
        assert "".join(sorted(stored.key for stored in index.scan(where))) == expected, where
    assert index.search([Query(9, sides=[]), Query(0), Query(9, sides=["pending"])])[:2] == [[], []]


def test_only_get_and_scan_see_a_tombstone(index):
    stored = document("P1", side="pending", applicants=["X"])
    index.write([stored])
    assert ids(index, terms={"gear": 1}) == ids(index, vector=stored.vector) == ["P1"]

    index.write([replace(stored, tombstone=True)])

    assert ids(index) == ids(index, terms={"gear": 1}) == ids(index, vector=stored.vector) == []
    page = index.browse(Query(9), facets=["applicant"])
    assert (page.total, page.facets) == (0, {"applicant": {}})
    assert index.cross_count("applicant", "language", Query(0)) == {}
    assert index.status().documents == {"published": 0, "pending": 0}
    assert index.get([stored.address])[stored.address].tombstone
    assert [found.tombstone for found in index.scan(OneOf("key", ["P1"]))] == [True]


def test_browsing_pages_newest_first_with_totals_and_facets(index):
    index.write(
        [
            document("OLD", filing_date="2001-01-01", publication_date="2030-01-01", ipc=["F04C2/08"]),
            document("NEW", "vane", filing_date="2020-01-01", side="pending", ipc=["F04C2/08", "A01B1/00"]),
            document("MID", publication_date="2010-01-01", applicants=["X"], ipc=["F04B1/00"]),
            *[document(f"U{n}", "fan", applicants=["X", f"applicant {n:03}"]) for n in range(FACET_SIZE + 9)],
        ]
    )
    pages = [index.browse(Query(90), offset=offset) for offset in (0, 90, 180, 270)]
    listed = [stored.key for page in pages for stored in page.documents]
    assert listed[:3] == ids(index, size=3) == ["NEW", "MID", "OLD"]
    assert len(set(listed)) == len(listed) == pages[-1].total == FACET_SIZE + 12

    applicants = index.browse(Query(0), facets=["applicant"]).facets["applicant"]
    assert list(applicants.items()) == [
        ("X", FACET_SIZE + 10),
        *[(f"applicant {n:03}", 1) for n in range(FACET_SIZE - 1)],
    ]
    page = index.browse(Query(1, terms={"vane": 1, "gear": 0.1}), facets=["section"])
    assert ([stored.key for stored in page.documents], page.total) == (["NEW"], 3)
    assert page.facets == {"section": {"F": 3, "A": 1}}
    assert index.cross_count("section", "subclass", Query(0, sides=["published"])) == {
        ("F", "F04C"): 1,
        ("F", "F04B"): 1,
    }
    with pytest.raises(InvalidInputError, match="Narrow the search"):
        index.browse(Query(10), offset=DEEPEST_MATCH)


def test_a_scan_sees_unrefreshed_writes_and_lets_the_caller_write(index):
    index.write([document(f"A{n}", side=SIDES[n % 2]) for n in range(700)], refresh=False)
    seen = []
    for stored in index.scan():
        seen.append(stored.key)
        if len(seen) % 200 == 0:
            assert index.write([stored], refresh=False) == [True]
    assert sorted(seen) == sorted(f"A{n}" for n in range(700))


def test_records_are_versioned_and_kept_by_namespace(index, opened):
    long_key = "键" * 1000
    assert index.read_records("map") == index.read_records("map", ["a"]) == {}
    assert index.write_record("map", "a", Record('{"n": 1}'))
    assert index.write_record("map", long_key, Record("二"))
    assert index.write_record("feedback", "a", Record("other namespace"))
    assert not index.write_record("map", "a", Record("rival"))

    other = opened(None)
    [note] = other.read_records("map", ["a", "absent"]).values()
    assert other.write_record("map", "a", replace(note, body="2"))
    assert not index.write_record("map", "a", replace(note, body="stale"))
    assert not index.write_record("map", "absent", note)
    assert {key: note.body for key, note in index.read_records("map").items()} == {"a": "2", long_key: "二"}


def test_a_reader_opened_on_nothing_sees_what_others_write_later(opened):
    reader = opened(None)
    assert (reader.status().encoder, reader.get([("published", "A")]), list(reader.scan())) == (None, {}, [])
    assert (ids(reader), reader.browse(Query(9)).total) == ([], 0)

    writer = opened()
    assert ids(reader, terms={"gear": 1}) == ids(reader, vector=unit_vector("A")) == []
    assert reader.browse(Query(9, OneOf(TERMS, ["gear"])), facets=["year"]).facets == {"year": {}}
    assert reader.cross_count("year", "effect", Query(0)) == {}
    for count, id in enumerate("AB", 1):
        writer.write([document(id)])
        assert len(ids(reader, terms={"gear": 1})) == len(ids(reader, vector=unit_vector(id))) == count

    status = reader.status()
    assert (status.encoder, status.dimensions, status.format) == (ENCODER, DIMENSIONS, 2)
    assert status.documents == {"published": 2, "pending": 0}
    assert status.bytes > 0
    assert reader.write(list(reader.scan())) == [True, True]
    with pytest.raises(ValueError, match="Name the encoder"):
        reader.write([document("C")])


def test_another_encoder_is_refused(index, opened):
    with pytest.raises(FormatError, match="patsift reindex"):
        opened("another")


def test_a_bad_vector_is_refused_by_id_and_odd_text_is_stored(index):
    for vector in ([0] * DIMENSIONS, [np.nan] * DIMENSIONS, [1, 2]):
        with pytest.raises(InvalidInputError, match="BAD1"):
            index.write([document("GOOD1"), document("BAD1", vector=vector)])
    assert ids(index) == []

    # The second id grows to more than 512 bytes when its key is normalised.
    odd = [document("a/b?c#d,*", "gear " * 900, applicants=["名" * 1000]), document("A" + "㌖" * 99)]
    assert index.write(odd) == [True, True]
    assert len(index.get([stored.address for stored in odd])) == len(ids(index, terms={"gear": 1})) == 2


def test_a_backlog_keeps_a_key_that_is_added_again_while_its_work_is_done(index):
    backlog = Backlog(index, "waiting")
    assert (backlog.size(), backlog.sample(5), backlog.read("a")) == (0, {}, {})
    backlog.add("abc")
    entries = backlog.sample(5)
    assert entries == backlog.read("abcd")
    assert len(backlog.sample(2)) == 2
    backlog.remove(backlog.read("a"))
    backlog.add("ab")
    backlog.remove(entries)
    assert (backlog.size(), set(backlog.read("abc"))) == (2, {"a", "b"})
