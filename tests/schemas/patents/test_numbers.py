import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas.patents.numbers import (
    application_key,
    application_office,
    document_key,
    family_key,
    invention_key,
)


@pytest.mark.parametrize(
    "spellings",
    [
        ["US2015/0003117A1", "US 2015/0003117 A1", "us20150003117a1", "US2015003117A1", "US-20150003117-A1"],
        ["US3141592", "US03141592", "US 3,141,592", "ＵＳ３１４１５９２"],
        ["US10000001B2", "US 10,000,001 B2"],
        ["USD700123S1", "USD0700123S1", "US D700,123 S1"],
        ["USRE40123E1", "USR40123E1"],
        ["WO2009/31415", "WO2009031415", "WO 2009/031415"],
        ["WO98/31415A1", "WO9831415A1", "WO1998031415A1"],
        ["EP0314159A1", "EP 0 314 159 A1", "EP314159A1"],
        ["JP2005-314159A", "JP2005314159A"],
        ["KR 10-2010-0031415 A", "KR1020100031415A"],
        ["CN201310000007.2", "ZL 2013 1 0000007.2", "CN2013100000072", "cn201310000007.2"],
        ["US2015003117 (A1)", "US2015003117(A1)", "US-A1- 2015 003 117", "US20150003117A1"],
        ["WO/2012/027182A1", "WO-2012/027182 A1", "WO-A1-2012/027182", "WO 2012-027182 A1", "WO2012027182A1"],
        [
            "JP2006-27182A",
            "JP 2006-027182 A",
            "JP-A-2006-27182",
            "特開２００６－２７１８２号",
            "JP2006027182A",
        ],
        ["JPH07-27182A", "JP 7-27182 A", "JP-A-07-027182", "特開平7-27182", "JPH0727182A"],
        ["JP62-271828A", "JPS62-271828 (A)", "JPS62271828A"],
        ["KR10-0827182B1", "KR 10-0827182 B1", "KR100827182B1"],
        ["DE 27 18 281 A1", "DE-A1- 2 718 281", "DE2718281A1"],
        ["U.S. Pat. No. 2,718,281", "US2718281"],
        ["CN202610000001.X", "zl202610000001.x"],
    ],
)
def test_spellings_of_one_document_share_a_key(spellings):
    assert len(set(map(document_key, spellings))) == 1


def test_a_missing_check_digit_is_worked_out():
    # 2*2 + 0*3 + 1*4 + 3*5 + 1*6 + 7*5 = 64, which leaves 9.
    assert document_key("CN201310000007") == "CN201310000007.9"


def test_different_documents_and_dockets_never_share_a_key():
    ids = [
        *("USD700123", "US700123", "USRE700123", "USPP700123", "US13/700123", "US13700123"),
        *("CN103141592A", "CN103141592B", "CN202610000001.1", "CN202610000001.2"),
        *("A-1-23", "A-12-3", "A123", "a123", "A 123", "A/123", "A.123", "A0123", "007", "7", "7.0"),
        *("US-2026-1-23", "US-2026-12-3", "US-2026-001", "US-2026-01", "US001", "US01", "US1"),
        *("IN-0000001", "IN-1", "IN1", "in1", "CN2026/15", "CN202/615", "案卷1", "案卷１"),
        *("JP2026-01", "JP2026-001", "SE-26-1-234", "SE-26-12-34"),
    ]
    assert len(set(map(document_key, ids))) == len(ids)
    assert len(set(map(invention_key, ids))) == len(ids) - 1
    assert len(set(map(family_key, ids))) == len(ids) - 1


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("CN103141592A", "CN103141592B", True),
        ("EP3141592A1", "EP3141592B1", True),
        ("US3141592", "US3141592A", True),
        ("USD700123", "US700123S", True),
        ("CN1314159A", "CN1314159C", False),
        ("JP3141592B2", "JP3141592U", False),
        ("JPH05314159A", "JPH05314159B2", False),
        ("RU31415U1", "RU31415C1", False),
        ("KR1020150027182A", "KR20150027182A", True),
        ("KR2015-27182", "KR10-2015-0027182", True),
        ("KR20-2015-0027182", "KR20150027182U", True),
        ("KR20-2015-0027182", "KR20150027182A", False),
        ("KR10-0827182", "KR827182B1", True),
        ("KR10-0827182", "KR200827182Y1", False),
        ("JP200627182A", "JP2006-027182", True),
        ("JP7027182A", "JPH0727182A", True),
        ("JP407027182A", "JPH07027182", True),
        ("JP7027182B2", "JPH0727182A", False),
        ("WO12/027182", "WO2012027182A1", True),
        ("DOCKET1A", "DOCKET1B", False),
    ],
)
def test_equal_digits_are_one_invention_only_within_one_series(first, second, same):
    assert (invention_key(first) == invention_key(second)) is same


def test_application_numbers_meet_across_databases():
    american = ["US13/700,123", "US13700123", "US 201213700123 A"]
    assert {*map(application_key, american), application_key("13700123", id="US9000001B2")} == {"US13/700123"}
    assert application_key("201310000007.9") == application_key("ZL 2013 1 0000007.9")
    assert application_key("18123456.7", id="EP3141592A1") == application_key("EP18123456")


def test_bare_application_numbers_of_two_offices_stay_apart():
    assert application_key("13700123", id="US9000001B2") != application_key("13700123", id="EP3141592A1")


@pytest.mark.parametrize(
    ("office", "spellings"),
    [
        ("WO", "PCT/CN2019/127182; CN2019127182W; WO2019CN127182; CN 2019/0127182 W; 2019WO-CN127182"),
        ("WO", "PCT/US1998/027182; PCT/US98/27182; pct/us 98/27182; US9827182W; WO1998US27182"),
        ("US", "US63/027182; US 63/027,182; US202063027182P; US-202063027182-P"),
        ("US", "US60/718281; US 71828105 P; US20050718281P; 2005US-718281P"),
        ("US", "US12/271828; US 27182808 A; US20080271828; US12271828"),
        ("US", "US10/027182; US2718201A"),
        ("US", "US09/827182; US82718201A; US9/827,182"),
        ("CN", "CN201310000007.9; CN-201310000007-A; CN20131000007; CNA2013100000079A; CN201310000007"),
        ("CN", "CN98127182.0; CN98127182A; CN19981027182"),
        ("EP", "EP07827182; EP 07 827 182.5; EP20070827182; EP2007827182; EP-07827182-A"),
        ("JP", "JP2006-027182; JP2006-27182; JP2006027182A; JP20060027182; 特願2006-27182"),
        ("JP", "JP1995-027182; JPH07-27182; JP7-027182; JP2718295A; JP19950027182; 特願平7-27182"),
        ("KR", "KR10-2015-0027182; KR1020150027182A; KR20150027182; KR 2015-27182"),
        ("DE", "DE102015027182; DE 10 2015 027 182.4; DE201510027182; DE20151027182; DE102015027182A"),
        ("DE", "DE19827182; DE 198 27 182.4; DE19981027182"),
        ("GB", "GB1327182; GB1327182.8; GB201327182A; GB20130027182; GBGB1327182.8A"),
        ("FR", "FR1327182; FR 13 27182; FR1327182A; FR20130027182"),
        ("TW", "TW099127182; TW99127182A; TW20100127182"),
        ("SE", "SE0327182; SE 0327182-1; SE-0327182-A"),
    ],
)
def test_spellings_of_one_application_share_a_key(office, spellings):
    numbers = spellings.split("; ")
    assert {number: application_key(number) for number in numbers} == dict.fromkeys(numbers, numbers[0])
    assert set(map(application_office, numbers)) == {office}


@pytest.mark.parametrize("number", ["12150123", "18123456.7", "US-2026-1-23", "DOCKET-27182", "IN-1", ""])
def test_a_bare_number_or_a_docket_names_no_office(number):
    assert application_office(number) is None


def test_a_us_serial_is_american_in_any_offices_filing():
    assert application_key("63/027,182", id="CN103141592A") == "US63/027182"


def test_a_citation_names_a_publication_or_an_application():
    assert family_key("CA2718281") == family_key("CA2718281C")
    assert family_key("CN2019127182W") == family_key("PCT/CN2019/127182")
    assert family_key("US202063027182P") == family_key("US63/027,182")


@given(st.sampled_from(["US", "CN", "IB"]), st.integers(1978, 2040), st.integers(1, 99_999))
def test_a_pct_number_survives_each_database(office, year, serial):
    spellings = [
        f"PCT/{office}{year % 100:02}/{serial:05}",
        f"{office}{year}{serial:06}W",
        f"{office} {year}/{serial:07} W",
        f"WO{year}{office}{serial:05}",
    ]
    assert set(map(application_key, spellings)) == {f"PCT/{office}{year}/{serial:06}"}


@given(st.integers(1, 11) | st.integers(46, 64), st.integers(1, 999_999))
def test_a_japanese_era_number_survives_each_database(year, serial):
    era = "H" if year < 12 else "S"
    spellings = [f"JP{year}-{serial}", f"JP{era}{year:02}{serial}A", f"JP{year}{serial:06}A"]
    assert set(map(invention_key, spellings)) == {f"JP{era}{year:02}{serial:06}"}


NUMBER_LIKE = st.builds(
    "".join,
    st.tuples(
        st.sampled_from(
            [
                "US",
                "us ",
                "USD",
                "CN",
                "ZL ",
                "WO",
                "WO ",
                "EP",
                "JPH",
                "JP",
                "KR",
                "DE",
                "WO/",
                "PCT/US",
                "RU",
                "X",
            ]
        ),
        st.text("0123456789", min_size=1, max_size=13),
        st.text("0123456789 /-.,", max_size=4),
        st.sampled_from(["", "A", " A1", "B2", "S", "U", "X", "P", "W", " (B1)"]),
    ),
)


@given(NUMBER_LIKE | st.text(max_size=20))
def test_a_key_is_its_own_key(id):
    assert document_key(document_key(id)) == document_key(id)
    assert invention_key(document_key(id)) == invention_key(id)
    assert application_key(application_key(id)) == application_key(id)


@given(st.text(max_size=20))
def test_an_id_of_unknown_form_is_kept_as_it_is(rest):
    assert document_key(f"docket{rest}#") == f"docket{rest}#"
