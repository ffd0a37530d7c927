"""The date filter and the date table must never disagree."""

from datetime import date, timedelta
from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from schemas.patents.timing import Dates, timing_of
from search.document import DATE_FIELDS, SIDES
from search.index import Query
from search.prior_art.rules import citable_against, citable_from
from tests.support.indexes import document, unit_vector

maybe_day = st.none() | st.dates(date(2019, 1, 1), date(2022, 12, 31))


@given(st.builds(Dates, maybe_day, maybe_day, maybe_day), maybe_day, st.integers(-1500, 1500), st.booleans())
def test_a_document_is_citable_from_one_day_onwards(other, priority, distance, published):
    first = max(citable_from(other, published=published), date(1700, 1, 1))
    for cutoff in (first + timedelta(days) for days in (-1, 0, distance)):
        timing = timing_of(Dates(cutoff, priority), other, published=published)
        assert (timing is not None) == (cutoff >= citable_from(other, published=published))


def test_eighteen_months_are_counted_alike_from_every_day_of_a_leap_cycle():
    for days in range(4 * 366):
        other = Dates(publication=date(2020, 1, 1) + timedelta(days))
        first = citable_from(other, published=True)
        assert timing_of(Dates(first), other, published=True) == "undated"
        assert timing_of(Dates(first - timedelta(1)), other, published=True) is None


def test_the_filter_passes_exactly_what_the_table_allows(index):
    days = [
        None,
        date(2020, 2, 28),
        date(2020, 2, 29),
        date(2020, 3, 1),
        date(2021, 8, 29),
        date(2021, 8, 31),
    ]
    documents = [
        document(f"D{number}", side=side, **dict(zip(DATE_FIELDS, dates, strict=True)))
        for number, (side, *dates) in enumerate(product(SIDES, days, days, days))
    ]
    excluded_from_hits = document("D0", side="pending")
    excluded_from_hits.excluded_from_hits = True
    index.write([*documents, excluded_from_hits])

    for filing in (Dates(*dates) for dates in product(days, [None, days[1]], [None, days[3]])):
        expected = {
            stored.address
            for stored in documents
            if timing_of(filing, stored.event.dates, published=stored.side == "published")
        }
        kinds = [{"terms": {"gear": 1}}, {"vector": unit_vector("query")}]
        for matches in index.search([Query(1000, citable_against(filing), **kind) for kind in kinds]):
            assert {(match.summary.side, match.summary.key) for match in matches} == expected, filing
