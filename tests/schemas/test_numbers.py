import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas.numbers import application_key, document_key, invention_key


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
    ]
    assert len(set(map(document_key, ids))) == len(ids)
    assert len(set(map(invention_key, ids))) == len(ids) - 1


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


NUMBER_LIKE = st.builds(
    "".join,
    st.tuples(
        st.sampled_from(["US", "us ", "USD", "CN", "ZL ", "WO", "WO ", "EP", "JPH", "RU", "X"]),
        st.text("0123456789", min_size=1, max_size=13),
        st.text("0123456789 /-.,", max_size=4),
        st.sampled_from(["", "A", " A1", "B2", "S", "U", "X"]),
    ),
)


@given(NUMBER_LIKE | st.text(max_size=20))
def test_a_key_is_its_own_key(id):
    assert document_key(document_key(id)) == document_key(id)
    assert invention_key(document_key(id)) == invention_key(id)


@given(st.text(max_size=20))
def test_an_id_of_unknown_form_is_kept_as_it_is(rest):
    assert document_key(f"docket{rest}#") == f"docket{rest}#"
