from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas.patents.timing import Dates, citability_of, timing_of


def dates(filing=None, priority=None, publication=None):
    return Dates(*(day and date.fromisoformat(day) for day in (filing, priority, publication)))


FILING = dates(filing="2020-06-01", priority="2019-09-01")


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (dates(publication="2019-08-31"), "before"),
        (dates(publication="2019-09-01"), "intermediate"),
        (dates(publication="2020-05-31"), "intermediate"),
        (dates(filing="2020-05-31", publication="2020-06-01"), "conflicting"),
        (dates(filing="2021-01-01", priority="2020-05-31", publication="2022-07-01"), "conflicting"),
        (dates(filing="2020-06-01", priority="2020-01-01", publication="2021-07-01"), "conflicting"),
        (dates(priority="2020-01-01", publication="2025-01-01"), "conflicting"),
        (dates(filing="2020-06-01", publication="2021-12-01"), "same_day"),
        (dates(filing="2020-06-02", publication="2020-12-01"), None),
        (dates(filing="2021-01-01", priority="2020-06-01", publication="2021-12-01"), None),
        # With only a publication date, the filing date is unknown.
        (dates(publication="2020-06-01"), "undated"),
        (dates(publication="2021-12-01"), "undated"),
        (dates(publication="2021-12-02"), None),
        # With no publication date, it may have come out before the filing or after.
        (dates(filing="2010-01-01"), "undated"),
        (dates(priority="2010-01-01"), "undated"),
        (dates(filing="2020-07-01", priority="2020-01-01"), "conflicting"),
        (dates(filing="2020-06-01"), "same_day"),
        (dates(priority="2020-06-01"), "undated"),
        (dates(filing="2020-06-02"), None),
        (dates(priority="2020-06-02"), None),
        (dates(), "undated"),
    ],
)
def test_a_published_document(other, expected):
    assert timing_of(FILING, other, published=True) == expected


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (dates(filing="2020-05-31"), "conflicting"),
        (dates(priority="2020-05-31"), "conflicting"),
        (dates(filing="2010-01-01", publication="2011-07-01"), "conflicting"),
        (dates(filing="2020-06-01"), "same_day"),
        (dates(filing="2020-06-02"), None),
        (dates(publication="2011-07-01"), "undated"),
        (dates(), "undated"),
    ],
)
def test_an_unpublished_filing(other, expected):
    assert timing_of(FILING, other, published=False) == expected


@pytest.mark.parametrize(
    ("filing", "other", "expected"),
    [
        (dates(filing="2020-06-01"), dates(publication="2020-05-31"), "before"),
        (dates(publication="2020-06-01"), dates(publication="2020-05-31"), "before"),
        (dates(publication="2020-06-01"), dates(filing="2020-06-02"), None),
        (dates(priority="2020-06-01"), dates(publication="2020-05-31"), "before"),
        (dates(priority="2020-06-01"), dates(filing="2030-01-01", publication="2031-01-01"), None),
        (dates(priority="2020-06-01"), dates(filing="2021-06-01"), "undated"),
        (dates(), dates(publication="1990-01-01"), "undated"),
        (dates(filing="2020-06-01", priority="2021-01-01"), dates(publication="2020-07-01"), "undated"),
    ],
)
def test_a_filing_that_lacks_dates(filing, other, expected):
    assert timing_of(filing, other, published=True) == expected


DAY = st.none() | st.dates(date(2019, 1, 1), date(2022, 1, 1))
DATES = st.builds(Dates, DAY, DAY, DAY)


@given(DATES, DATES)
def test_what_is_unpublished_never_counts_as_public(filing, other):
    assert timing_of(filing, other, published=False) not in ("before", "intermediate")


@given(DATES, st.booleans())
def test_nothing_is_cut_off_for_a_filing_with_no_date(other, published):
    assert timing_of(Dates(), other, published=published) is not None


def day(year):
    return year and date(year, 6, 1)


@pytest.mark.parametrize(
    ("filing", "office", "other", "other_office", "combinable"),
    [
        ((2015, None), "CN", (2010, None, 2012), "US", True),
        ((2015, None), "CN", (2014, None, 2016), "CN", False),
        ((2015, None), "US", (2014, None, 2016), "US", True),
        ((2015, None), "US", (2014, None, 2016), "WO", True),
        ((2015, None), "US", (2014, None, 2016), "EP", False),
        ((2015, None), "US", (2015, None, 2016), "US", False),
        ((2015, None), None, (None, None, 2016), None, False),
        ((2015, None), None, (None, None, None), None, True),
        # With only a priority date, whatever is not from before it may be too late.
        ((None, 2000), "CN", (1997, None, 1999), "CN", True),
        ((None, 2000), "CN", (1998, None, 2000), "CN", False),
        ((None, 2000), "CN", (None, 2000, None), "CN", False),
        ((None, 2000), "US", (2000, None, 2002), "US", False),
    ],
)
def test_what_may_be_half_of_a_combination(filing, office, other, other_office, combinable):
    found = citability_of(
        Dates(*map(day, filing)), office, Dates(*map(day, other)), other_office, published=True
    )
    assert found.combinable is combinable
