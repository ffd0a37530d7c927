"""First publications, priorities, offices and crowds, through the whole pipeline on both indexes."""

from dataclasses import replace

import pytest

from schemas.event import Event
from tests.support.filings import filing, hit_ids, named_ids, patent

FILED = {"filing_date": "2015-06-01"}
PUBLISHED_LATER = {"filing_date": "2015-01-01", "publication_date": "2016-07-01"}
SAME_DAY = {"filing_date": "2015-06-01", "publication_date": "2016-12-01"}


def hits_of(pipeline, event):
    return {hit.id: hit for hit in pipeline.process([event])[0].result.prior_art}


def test_a_grant_counts_as_published_by_its_first_publication(pipeline):
    grant = {"filing_date": "2010-08-01", "publication_date": "2016-01-01"}
    pipeline.load([patent("CN103141592B", first_publication_date="2011-01-12", **grant)])
    assert hits_of(pipeline, filing("F1", **FILED))["CN103141592B"].timing == "before"


def test_what_is_or_claims_one_of_a_filings_priorities_is_never_its_prior_art(pipeline):
    pipeline.load(
        [
            patent("CN103141592A", application_number="201310000007.9"),
            patent("US9314159B2", priority_numbers=["CN201310000007.9", "US63/031415"]),
            patent("WO2014031415A1", application_number="PCT/CN2014/031415"),
            patent("WO2014031416A1"),
            patent("EP2314159A1", priority_numbers=["US63/031415"]),
        ]
    )
    twins = {"priority_numbers": ["ZL 2013 1 0000007.9", "PCT/CN2014/031415"]}
    own = filing("EP3141592A1", first_publication_number="WO2014/031416", **twins, **FILED)
    assert named_ids(pipeline.process([own])[0].result) == {"EP2314159A1"}


@pytest.mark.parametrize(
    ("id", "office", "own"),
    [("CN201510000001.5", None, "CN"), ("DOCKET-1", "CN", "CN"), ("DOCKET-1", "US", "US")],
)
def test_only_the_offices_own_and_international_applications_conflict_or_share_a_day(
    pipeline, id, office, own
):
    earlier = {"CN": "CN103141592A", "US": "US20160031415A1", "WO": "WO2016031415A1"}
    same_day = {"CN": "CN103141593A", "US": "US20160031416A1", "WO": "WO2016031416A1"}
    pipeline.load([patent(number, **PUBLISHED_LATER) for number in (*earlier.values(), "UNKNOWN")])
    pipeline.load([patent(number, **SAME_DAY) for number in same_day.values()])
    hits = hits_of(replace(pipeline, office=office), filing(id, **FILED))
    assert {hit.id: (hit.timing, hit.same_office) for hit in hits.values()} == {
        **{number: ("conflicting", code in (own, "WO")) for code, number in earlier.items()},
        "UNKNOWN": ("conflicting", None),
        **{same_day[code]: ("same_day", True) for code in (own, "WO")},
    }


def test_equal_bare_numbers_of_two_offices_make_no_family(pipeline):
    number = {"application_number": "12314159"}
    pipeline.load([patent("EP2314159A1", **number), patent("US20100031415A1", **number)])
    assert named_ids(pipeline.process([filing("US9314159B2", **number, **FILED)])[0].result) == {
        "EP2314159A1"
    }
    assert {"EP2314159A1", "US20100031415A1"} <= hits_of(pipeline, filing("F1", **FILED)).keys()
    docket = filing("DOCKET-1", **number, **FILED)
    assert hits_of(replace(pipeline, office="US"), docket).keys() == {"EP2314159A1", "F1"}


@pytest.mark.parametrize("copies", [25, 200])
@pytest.mark.parametrize("day", ["2015-06-01", "2015-05-31"])
def test_a_batch_of_near_copies_does_not_hide_the_published_art(pipeline, copies, day):
    pipeline.load([patent(f"P{n}", "ladder", title=f"Ladder {n} with a plate") for n in range(20)])
    pipeline.store_only([filing(f"COPY-{n}", filing_date=day) for n in range(copies)])
    timings = [hit.timing for hit in hits_of(pipeline, filing("F1", **FILED)).values()]
    assert len(timings) == 20
    assert 15 <= timings.count("before") < 20


def test_same_day_copies_do_not_hide_a_conflicting_application(embedded_pipeline):
    embedded_pipeline.load([patent(f"P{n}", "ladder") for n in range(20)])
    rival = filing("RIVAL", title="Kettle that sheds scale", filing_date="2015-01-01")
    embedded_pipeline.store_only([rival, *(filing(f"COPY-{n}", **FILED) for n in range(200))])
    assert "RIVAL" in hits_of(embedded_pipeline, filing("F1", **FILED))


def test_large_families_leave_the_list_full(pipeline):
    families = [patent(f"M{family}-{n}", family_id=family) for family in "ab" for n in range(160)]
    pipeline.load([*families, *(patent(f"P{n}", "ladder") for n in range(20))])
    hits = list(hits_of(pipeline, filing("F1", **FILED)).values())
    assert [len(hit.family) for hit in hits] == [159, 159] + [0] * 18


def test_a_filing_with_only_a_priority_date_is_searched_as_if_filed_a_year_later(pipeline):
    pipeline.load(
        [
            patent("OLD", filing_date="1998-01-01", publication_date="1999-07-01"),
            patent("IN-THE-YEAR", filing_date="1999-01-01", publication_date="2000-07-01"),
            filing("LATER", priority_date="2002-01-01"),
        ]
    )
    hits = hits_of(pipeline, filing("F1", priority_date="2000-01-01"))
    assert {id: hit.timing for id, hit in hits.items()} == {"OLD": "before", "IN-THE-YEAR": "intermediate"}


def test_a_hit_in_the_other_language_has_a_score_of_its_own(pipeline):
    texts = ["电热水壶的加热盘在烧开后弯曲，使水垢开裂脱落。", "电热水壶的加热盘可以拆下，便于清除水垢。"]
    pipeline.load([patent(f"EN-{n}", abstract=f"A kettle has a plate and {'a trap ' * n}") for n in range(8)])
    pipeline.load([Event(id=f"ZH-{n}", title="电热水壶", abstract=text) for n, text in enumerate(texts)])
    result = pipeline.process([filing("F1", **FILED)])[0].result
    scores = [hit.score for hit in result.prior_art]
    assert scores == sorted(scores, reverse=True)
    assert [scores.count(scores[hit_ids(result).index(id)]) for id in ("ZH-0", "ZH-1")] == [1, 1]
