import gzip
import json
import traceback
from datetime import date
from itertools import islice
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas import event as limits
from schemas.errors import InvalidInputError
from schemas.event import Event, parse_event

SCHEMA = Path(__file__).parents[2] / "docs" / "event.schema.json"


def event(**fields):
    return parse_event(json.dumps({"id": "F-1", "title": "A tent peg"} | fields))


def test_an_id_and_some_text_are_enough():
    parsed = parse_event(b'\xef\xbb\xbf{"id": "F-1", "claims": ["1. A peg."], "colour": {"any": ["thing"]}}')
    assert parsed == Event(type="filed", id="F-1", revision=0, claims=["1. A peg."])


def test_only_a_withdrawal_needs_no_text():
    assert parse_event('{"id": "F-1", "type": "withdrawn"}').type == "withdrawn"
    with pytest.raises(InvalidInputError, match="no text"):
        event(title=" ", abstract="-", claims=["1-3. (canceled)"])


def test_null_means_absent():
    nulls = dict.fromkeys(set(Event.model_fields) - {"id", "title"})
    assert event(**nulls) == event(abstract=float("nan"), claims=[None]) == event()


def test_loose_forms_are_read():
    loose = event(
        type="Published",
        id=1042,
        revision="2",
        family_id=55.0,
        ipc="a01d 41/12;; Locarno 14-02",
        applicants="Pegs, Inc.; Tents Ltd",
        cited="US3141592A | EP0314159A1",
        filing_date="20121000",
        publication_date="20140400",
    )
    assert (loose.type, loose.id, loose.revision, loose.family_id) == ("published", "1042", 2, "55")
    assert (loose.ipc, loose.applicants) == (["A01D41/12"], ["Pegs, Inc.", "Tents Ltd"])
    assert loose.cited == ["US3141592A", "EP0314159A1"]
    assert loose.dates == (date(2012, 10, 1), None, date(2014, 4, 30))


def test_unstorable_characters_are_replaced_in_place():
    assert event(abstract=" a\0b\ud800c 😀").abstract == " a b\ufffdc 😀"


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("id", value) for value in (None, "", " ", "-", True, 1.5, 1e20, ["x"], "a\nb", "a\0", "a\ud800")),
        *(("revision", value) for value in (-1, 1.5, True, "two", 2**63)),
        ("type", "deleted"),
        ("title", 7),
        ("abstract", {"en": "text"}),
        ("claims", [["1. A peg."]]),
        ("ipc", {"main": "A01D"}),
        ("filing_date", "03/05/2014"),
        ("id", "x" * (limits.MAX_ID_LENGTH + 1)),
        ("title", "x" * (limits.MAX_TITLE_LENGTH + 1)),
        ("abstract", "x" * (limits.MAX_ABSTRACT_LENGTH + 1)),
        ("claims", ["A peg."] * (limits.MAX_CLAIMS + 1)),
        ("claims", " ".join(f"{n}. A peg." for n in range(1, limits.MAX_CLAIMS + 2))),
        ("claims", "x" * (limits.MAX_CLAIM_LENGTH + 1)),
        ("cited", ["US1"] * (limits.MAX_CITED + 1)),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_bad_field_is_named(field, value):
    with pytest.raises(InvalidInputError, match=f"^{field} "):
        event(**{field: value})


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"", "not valid JSON"),
        (b'{"id": "F-1", "title": "A pe', "not valid JSON"),
        (b'[{"id": "F-1", "title": "A peg"}]', "one JSON object"),
        ('{"id": "F-1", "title": "木钉"}'.encode("gb18030"), "not UTF-8"),
        (b'{"id": ' + b"9" * 5000 + b"}", "too long"),
        (b"[" * 100_000, "nested more than 32"),
        (b'{"id": "F-1", "title": "A peg", "x": ' + b"[" * 32 + b"]" * 32 + b"}", "nested more than 32"),
        (b" " * (limits.MAX_EVENT_BYTES + 1), "larger than 7 MiB"),
        ("钉" * (limits.MAX_EVENT_BYTES // 3 + 1), "larger than 7 MiB"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_bad_message_gets_its_cause(raw, cause):
    with pytest.raises(InvalidInputError, match=cause):
        parse_event(raw)


def test_events_at_the_limits_are_accepted():
    nested = json.loads("[" * 31 + "]" * 31)
    claims = [f"{n}. A peg [{{." for n in range(1, limits.MAX_CLAIMS + 1)]
    assert event(id="x" * limits.MAX_ID_LENGTH, claims=claims, extra=nested).claims == claims


@pytest.mark.parametrize("field", ["type", "revision", "filing_date", "claims"])
def test_errors_and_reprs_never_quote_the_text(field):
    marker = "confidential"
    with pytest.raises(InvalidInputError) as raised:
        event(**{"abstract": marker, field: [{marker: marker}] if field == "claims" else marker})
    assert marker not in "".join(traceback.format_exception(raised.value))
    assert marker not in repr(event(title=marker, abstract=marker, claims=[marker]))


@pytest.mark.parametrize(
    ("first", "second", "family_keys"),
    [
        ({"id": "CN103141592A"}, {"id": "CN103141592B"}, True),
        ({"id": "ZL 2013 1 0000007.9"}, {"id": "CN103141592A", "application_number": "201310000007.9"}, True),
        ({"id": "F-1"}, {"id": "US9000001B2", "application_number": "F-1"}, True),
        ({"application_number": "13700123"}, {"id": "US9000001B2", "application_number": "13700123"}, True),
        ({"id": "F-1", "family_id": 7}, {"id": "F-2", "family_id": "7"}, True),
        ({"id": "F-1", "family_id": -1}, {"id": "F-2", "family_id": -1}, False),
        ({"id": "F-1", "application_number": "-"}, {"id": "F-2", "application_number": "-"}, False),
        ({"id": "US10830001B2"}, {"id": "US7000001B2", "application_number": "US10830001"}, False),
        ({"id": "7"}, {"id": "F-2", "family_id": "7"}, False),
    ],
)
def test_family_keys(first, second, family_keys):
    assert bool(set(event(**first).family_keys) & set(event(**second).family_keys)) is family_keys


def test_language_follows_whatever_text_there_is():
    assert event(title="", claims=["1.一种LED地钉。"]).language == "zh"
    assert event().language == "en"


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=12),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=4,
)


@given(st.dictionaries(st.sampled_from(sorted(Event.model_fields)), VALUES, max_size=2))
def test_any_json_is_refused_clearly_or_survives_a_round_trip(fields):
    try:
        parsed = event(**fields)
    except InvalidInputError as error:
        assert "\n" not in str(error)
    else:
        assert parse_event(parsed.to_json().encode()) == parsed


def test_the_published_schema_is_current():
    assert json.loads(SCHEMA.read_text()) == limits.event_schema(), "see docs/events.md for the command"


def test_the_published_schema_agrees_with_the_parser():
    validator = jsonschema.Draft202012Validator(limits.event_schema())
    assert validator.is_valid(json.loads(event(filing_date="2026-03-01", ipc=["A01D41/12"]).to_json()))
    assert validator.is_valid({"id": "F-1", "type": "withdrawn"})
    assert not validator.is_valid({"id": "F-1"})
    assert not validator.is_valid({"id": "F-1", "title": ""})
    assert not validator.is_valid({"title": "A peg"})


@pytest.mark.parametrize("name", ["zh/backfile", "en/backfile", "zh_cited/pool"])
def test_real_patents_are_valid_events_with_keys_of_their_own(shared_data, name):
    with gzip.open(shared_data / f"{name}.jsonl.gz") as lines:
        keys = [parse_event(line).key for line in islice(lines, 0, None, 4)]
    assert len(set(keys)) == len(keys) > 3000


def test_a_family_id_is_the_same_without_its_padding():
    padded, plain = (Event(id=id, title="Reel", family_id=id[1:]) for id in ("A051031415", "B51031415"))
    assert not set(padded.family_keys).isdisjoint(plain.family_keys)
