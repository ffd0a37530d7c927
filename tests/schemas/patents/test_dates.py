from contextlib import suppress
from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas.errors import InvalidInputError
from schemas.patents.dates import months_after, parse_date


@pytest.mark.parametrize(
    "value",
    [
        *("2014-03-05", "2014.03.05", "20140305", "2014/3/5", "2014年3月5日", " ２０１４－０３－０５ "),
        *("2014-03-05T23:30:00-08:00", "2014-03-05 00:00:00", "2014-03-05T00:00:00.000Z", "2014/3/5 0:00"),
        *("5 March 2014", "Mar. 5, 2014", "05-Mar-2014", "March 5th, 2014"),
        *(20140305, 20140305.0, date(2014, 3, 5), datetime(2014, 3, 5, 12)),
    ],
)
def test_spellings_of_one_date(value):
    assert parse_date(value) == date(2014, 3, 5)


@pytest.mark.parametrize(
    "value", [None, "", "-", "0000-00-00", "00000000", 0, "N/A", "9999-12-31", "0200-03-05"]
)
def test_unknown_dates(value):
    assert parse_date(value) is None


@pytest.mark.parametrize("value", ["20160200", "2016-02", "2016-02-00", "2016年2月", "February 2016"])
def test_a_date_without_a_day_lies_in_that_month(value):
    assert (parse_date(value), parse_date(value, latest=True)) == (date(2016, 2, 1), date(2016, 2, 29))


@pytest.mark.parametrize("value", ["03/05/2014", "3.5.2014", "14/03/05", "5-Mar-14", 41703, "41703"])
def test_a_date_that_reads_two_ways_is_refused(value):
    with pytest.raises(InvalidInputError, match="ambiguous"):
        parse_date(value)


def test_day_and_month_in_either_order_where_only_one_is_possible():
    assert parse_date("25/03/2014") == parse_date("03/25/2014") == date(2014, 3, 25)


@pytest.mark.parametrize(
    "value", ["2014-02-30", "2014-13-01", "2014-00-05", "2557-03-05", "soon", True, [], 1.5]
)
def test_what_is_no_date_is_refused(value):
    with pytest.raises(InvalidInputError):
        parse_date(value)


def test_months_end_on_the_last_day_of_a_shorter_month():
    assert months_after(date(2022, 8, 31), 18) == date(2024, 2, 29)
    assert months_after(date(2022, 6, 15), 18) == date(2023, 12, 15)


@given(
    st.dates(date(1790, 1, 1), date(2100, 1, 1)),
    st.sampled_from(["{:%Y-%m-%d}", "{:%Y%m%d}", "{0.year}/{0.month}/{0.day}", "{:%Y.%m.%d} 08:00"]),
)
def test_any_date_survives_any_spelling(day, spelling):
    assert parse_date(spelling.format(day)) == day


@given(st.text("0123456789-/.: 年月t²٣", max_size=14))
def test_any_text_gives_a_plausible_date_or_a_clear_error(text):
    with suppress(InvalidInputError):
        day = parse_date(text)
        assert day is None or 1600 <= day.year < 2200
