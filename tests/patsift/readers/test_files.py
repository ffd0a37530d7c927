import gzip
import json
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import patsift
from patsift.readers import BadRecord, read_events, read_rows
from patsift.readers.json_files import read_json
from schemas.errors import InvalidInputError
from schemas.event import MAX_EVENT_BYTES, Event
from schemas.patents.timing import timing_of
from tests.support.files import outline

RECORDS = [{"id": "F-1", "title": '木钉 "}], \\'}, {"id": "F-2", "claims": ["1. A peg.", "2. A rack."]}]
EVENTS = [Event(**record) for record in RECORDS]
FIRST, SECOND = (json.dumps(record, ensure_ascii=False) for record in RECORDS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", f"{FIRST}\n{SECOND}\n"),
        ("a.JSONL", f"\ufeff{FIRST}\r\n\r\n{SECOND}"),
        ("a.jsonl.gz", gzip.compress(f"{FIRST}\n{SECOND}\n".encode())),
        ("a.json", f"\n{FIRST}\n{SECOND}\n"),
        ("a.json", json.dumps(RECORDS)),
        ("a.json", json.dumps(RECORDS, indent=2)),
        ("a.json", "\n".join(json.dumps(record, indent=2) for record in RECORDS)),
        ("a.jsonl", json.dumps(RECORDS, indent=2)),
        ("no-suffix", json.dumps(RECORDS)),
    ],
    ids=range(9),
)
def test_every_layout_of_json(read_file, name, content):
    assert read_file(name, content) == EVENTS


def test_a_bad_line_is_named_and_the_rest_go_on(read_file):
    lines = ["{", FIRST, '{"id": "F-3"}', "[]", '{"id": "' + "x" * MAX_EVENT_BYTES + '"}', SECOND]
    records = read_file("a.jsonl", "\n".join(lines))
    assert outline(records) == ["line 1", "F-1", "line 3", "line 4", "line 5", "F-2"]
    assert "a.jsonl, line 3: it has no text" in str(records[2])
    assert "7 MiB" in records[4].cause


def test_a_bad_item_of_a_list_is_named_and_the_rest_go_on(read_file):
    records = read_file("a.json", f'[\n{FIRST},\n{{"id": oops}},\nnull,\n{SECOND},\n{{"id": "F-3", "ti')
    assert outline(records) == ["F-1", "record 2 (line 3)", "record 3 (line 4)", "F-2", "record 5 (line 6)"]
    assert "cut short" in records[-1].cause


@given(st.lists(st.dictionaries(st.text('a"\\'), st.text('木"\\[]{},\n'), max_size=2)), st.integers(1, 9))
def test_a_list_reads_the_same_wherever_it_is_cut(items, size):
    text = json.dumps(items, ensure_ascii=False)
    pieces = (text[start : start + size] for start in range(0, len(text), size))
    assert [row.fields for row in read_json(pieces)] == items


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16"])
@pytest.mark.parametrize(("name", "text"), [("a.jsonl", FIRST), ("a.csv", "申请号,名称\nF-1,木钉\n")])
def test_another_encoding_is_an_option_that_the_error_names(read_file, name, text, encoding):
    assert "--encoding" in read_file(name, text.encode(encoding))[0].cause
    assert read_file(name, text.encode(encoding), encoding=encoding)[0].title.startswith("木钉")


def test_a_stray_byte_costs_one_record(read_file):
    assert outline(read_file("a.jsonl", b'{"id": "F-0", "title": "\xe9"}\n' + SECOND.encode())) == [
        "line 1",
        "F-2",
    ]


def test_a_file_that_cannot_be_read_is_one_bad_record(read_file, tmp_path):
    assert "No such file" in next(read_events(tmp_path / "absent.jsonl")).cause
    assert "directory" in next(read_events(tmp_path)).cause
    assert "save it as .xlsx" in read_file("a.ods", b"PK")[0].cause
    assert "damaged" in read_file("a.xls", b"\xd0\xcf")[0].cause
    assert "damaged" in read_file("a.xlsx", b"id,title")[0].cause
    assert "is unknown" in read_file("a.csv", "id,title", encoding="klingon")[0].cause
    assert "cut short" in read_file("a.jsonl.gz", gzip.compress(FIRST.encode())[:-9])[-1].cause


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv", "a.xml"])
def test_a_blank_file_holds_no_record_and_one_of_no_bytes_is_a_failed_export(read_file, name):
    assert read_file(name, "\n") == []
    [bad] = read_file(name, "")
    assert "is empty" in str(bad)


@pytest.mark.parametrize(
    ("name", "head", "record"),
    [
        ("a.jsonl", "", '{"id": "F-1", "title": "%s"}\n'),
        ("a.json", "[\n", '{"id": "F-1", "title": "%s"},\n'),
        ("a.csv", "id,title\n", "F-1,%s\n"),
    ],
)
def test_files_are_streamed(tmp_path, name, head, record):
    (tmp_path / name).write_text(head + (record % ("peg" * 1500)) * 1000 + "]" * (name == "a.json"))
    tracemalloc.start()
    try:
        events = sum(isinstance(record, Event) for record in read_events(tmp_path / name))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert events == 1000
    assert peak < (tmp_path / name).stat().st_size / 2


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["a.jsonl", "a.json", "a.csv", "a.xml", "a.txt"]),
    st.sampled_from([b"", b"[", b"id,title,priority date\n", b"<ep-patent-document>"]),
    st.lists(st.sampled_from([b'"', b",", b"\n", b"\r", b"{", b"]", b"\0", b"\xff", b"<", b"&a;", b"1"])),
)
def test_no_content_makes_a_reader_raise(read_file, name, head, body):
    assert all(isinstance(record, Event | BadRecord) for record in read_file(name, head + b"".join(body)))


def test_rows_of_any_table_or_json(tmp_path):
    (tmp_path / "a.csv").write_text("Labelled texts\n\nLabel;Text\nsport;a race, run\nart;a vase\n")
    (tmp_path / "a.jsonl").write_text('{"label": "art"}\n{oops\n')
    assert list(read_rows(tmp_path / "a.csv")) == [
        {"label": "sport", "text": "a race, run"},
        {"label": "art", "text": "a vase"},
    ]
    with pytest.raises(InvalidInputError, match=r"a\.jsonl, line 2: not valid JSON"):
        list(read_rows(tmp_path / "a.jsonl"))


def test_the_demo_shows_every_timing_and_cites_only_itself():
    folder = Path(patsift.__file__).parent / "demo"
    patents, filings = (list(read_events(folder / f"{name}.jsonl")) for name in ("backfile", "filings"))
    timings = {timing_of(new.dates, old.dates, published=True) for new in filings for old in patents}
    assert timings >= {"before", "intermediate", "conflicting", "same_day", "undated"}
    assert {cited for patent in patents for cited in patent.cited} <= {patent.id for patent in patents}


@pytest.mark.parametrize(
    ("name", "count", "key", "filed", "claims", "cited"),
    [
        ("cn_bibliographic.xlsx", 30, "CN202644312U", "2012-05-31", 1, 0),
        ("cnipa_10198500000031.XML", 1, "CN85100312A", "1985-04-01", 5, 0),
        ("cnipa_10200900019042.XML", 1, "CN102025678A", "2009-09-11", 14, 0),
        ("cnipa_10201000029842.XML", 1, "CN101945314B", "2010-10-02", 7, 1),
        ("cnipa_10201900030243.XML", 1, "CN110083831A", "2019-04-16", 4, 0),
        ("epo_A1.xml", 1, "EP3782854A1", "2018-10-29", 12, 0),
        ("epo_B1.xml", 1, "EP3383757B1", "2016-08-29", 8, 6),
        ("lens.csv", 30, "US9833479B2", "2017-03-14", 0, 0),
        ("patsnap.XLSX", 30, "CN109808866B", "2019-01-15", 0, 0),
        ("uspto_application.xml", 1, "US20050004437A1", "2004-04-23", 10, 0),
        ("uspto_grant.xml", 1, "US8930553B2", "2012-10-09", 8, 16),
        ("uspto_weekly.xml", 18, "USD656296S1", "2010-12-16", 1, 36),
    ],
)
def test_files_as_offices_and_databases_write_them(shared_data, name, count, key, filed, claims, cited):
    events = list(read_events(shared_data / "formats" / name))
    assert (
        len({event.key for event in events if event.title and event.publication_date}) == len(events) == count
    )
    first = events[0]
    assert (first.key, str(first.filing_date), len(first.claims), len(first.cited)) == (
        key,
        filed,
        claims,
        cited,
    )
