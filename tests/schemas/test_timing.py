from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas.timing import Dates, timing_of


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
        (dates(priority="2020-06-01"), dates(filing="2030-01-01", publication="2031-01-01"), "undated"),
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


@given(DAY, DATES, st.booleans())
def test_nothing_is_cut_off_without_a_filing_or_publication_date(priority, other, published):
    assert timing_of(Dates(priority=priority), other, published=published) is not None
