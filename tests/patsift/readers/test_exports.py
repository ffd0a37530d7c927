"""Tables and JSON in the layouts of real databases, filled with invented patents."""

import gc
import io
import json
import os
import tracemalloc
from contextlib import suppress
from datetime import date

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900

from patsift.readers import read_events
from patsift.readers.columns import Columns
from patsift.readers.headers import FIELDS
from patsift.readers.reading import Reading
from schemas.errors import InvalidInputError
from schemas.event import Event, make_event
from tests.support.files import outline, table, workbook

JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("A1", max_size=2),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["text", "x"]), inner),
    max_leaves=3,
)
EXPORTS = {
    "classic Espacenet": (
        {
            "Title": "Oar lock",
            "Publication number": "EP2718281 (A1)",
            "Applicant(s)": "BOATS LTD",
            "International classification": "B63H16/06\nB63H16/04",
            "Date of application": "20121008",
            "Priority number(s)": "GB20110027182 20111010; US201161271828P 20110909",
            "Patents cited in the search report": "US2718281 (A) DE2718282 (A1)",
        },
        {
            "id": "EP2718281 (A1)",
            "applicants": ["BOATS LTD"],
            "ipc": ["B63H16/06", "B63H16/04"],
            "filing_date": "2012-10-08",
            "priority_date": "2011-09-09",
            "priority_numbers": ["GB20110027182", "US201161271828P"],
            "cited": ["US2718281 (A)", "DE2718282 (A1)"],
        },
    ),
    "new Espacenet": (
        {
            "No": "1",
            "Title": "Oar lock",
            "Publication number": "EP2718281A1\nEP2718281B1",
            "Publication date": "2014-04-16\n2016-01-06",
            "Earliest publication": "2013-04-11",
            "Family number": "027182818",
        },
        {"id": "EP2718281A1", "publication_date": "2014-04-16", "family_id": "027182818"},
    ),
    "PATENTSCOPE": (
        {
            "Application Id": "US271828182",
            "Application Number": "10271828",
            "Application Date": "15.10.2002",
            "Country": "US",
            "Title": "Oar lock",
            "Priorities Data": "[60/271,828 02.11.2001 US, 0127182 06.10.2001 GB]",
        },
        {
            "id": "US10/271828",
            "application_number": "US10/271828",
            "filing_date": "2002-10-15",
            "priority_date": "2001-10-06",
            "priority_numbers": ["US60/271,828", "GB0127182"],
        },
    ),
    "Lens": (
        {
            "Jurisdiction": "EP",
            "Kind": "A3",
            "Publication Number": "EP 2718281 A3",
            "Title": "Oar lock",
            "Abstract": "No abstract available",
            "Type": "Search Report",
            "Priority Numbers": "EP 20101012 A;;US 201161271828 P 20110909",
        },
        {
            "id": "EP 2718281 A3",
            "priority_date": "2011-09-09",
            "priority_numbers": ["EP 20101012 A", "US 201161271828 P"],
        },
    ),
    "Derwent": (
        {
            "Publication Number": '=HYPERLINK("https://example.org/1","US8271828B2")',
            "Title - DWPI": "Lock for an oar has a pin",
            "Title (Original language)": '<p num="1"><b>Oar</b> lock</p>',
            "Abstract - DWPI": "The rower&amp;apos;s gap is &lt; 2 mm.",
            "Priority Date": "2011-10-10 | 2011-09-09",
            "CPC - Current": "B63H16/06",
        },
        {
            "id": "US8271828B2",
            "abstract": "The rower's gap is < 2 mm.",
            "priority_date": "2011-09-09",
            "cpc": ["B63H16/06"],
        },
    ),
    "PatentsView": (
        {"patent_id": "D827182", "patent_date": "2018-08-28", "patent_title": "Oar lock", "wipo_kind": "S1"},
        {"id": "USD827182S1", "publication_date": "2018-08-28"},
    ),
    "older PatentsView": (
        {
            "id": "8271828",
            "type": "utility",
            "number": "8271828",
            "country": "US",
            "date": "2012-09-18",
            "title": "Oar lock",
            "kind": "B2",
        },
        {"id": "US8271828B2", "publication_date": "2012-09-18"},
    ),
    "CNKI": (
        {"Title-题名": "Oar lock", "PubNo-公开号": "CN102718281A", "Summary-摘要": "一种桨架。"},
        {"id": "CN102718281A", "abstract": "一种桨架。"},
    ),
    "incoPat": (
        {
            "标题 (英文)": "Oar lock",
            "公开（公告）号": "CN102718281B",
            "首次公开日": "2012/10/10",
            "优先权信息": "JP2011027182 20110210",
            "国际申请": "2012.02.09 PCT/JP2012/052718",
            "国际公布": "2012.08.16 WO2012/127182 JA",
        },
        {
            "id": "CN102718281B",
            "first_publication_date": "2012-08-16",
            "first_publication_number": "WO2012/127182",
            "priority_date": "2011-02-10",
            "priority_numbers": ["PCT/JP2012/052718", "JP2011027182"],
        },
    ),
    "Taiwan": (
        {"國別": "台灣", "公告(開)號": "I271828", "專利名稱": "Oar lock", "專利權人": "NA"},
        {"id": "TWI271828"},
    ),
}


@pytest.mark.parametrize("source", EXPORTS)
def test_an_export_gives_its_fields_and_no_others(read_file, source):
    row, fields = EXPORTS[source]
    expected = [Event(title="Oar lock", **fields)]
    assert read_file("a.csv", table([row, row.values()])) == expected
    assert read_file("a.xls", table([row, row.values()], delimiter="\t")) == expected
    if source != "Derwent":  # Its cells hold markup and a formula.
        assert read_file("a.xlsx", workbook([list(row), list(row.values())])) == expected
        [event] = read_file("a.jsonl", json.dumps(row))
        assert [event] == expected
        assert not event.model_fields_set & {"type", "revision"}


@pytest.mark.parametrize(
    "details",
    [
        "2011.10.20 GB 1127182 2011.09.19 US 61/271,828",
        "1127182 20.10.2011 GB 61/271,828 19.09.2011 US",
        "[1127182 20.10.2011 GB][61/271,828 19.09.2011 US]",
        "英國 1127182 20111020；美國 61/271,828 20110919",
        "GB1127182 20111020 US61/271,828 20110919",
        "20111020 GB 1127182; 20110919 US 61/271,828",
        "GB1127182 (2011-10-20) | US61/271,828 (2011-09-19)",
        "GB1127182 20 Oct 2011, US61/271,828 Sep 19, 2011",
    ],
)
def test_priority_details_give_the_numbers_and_the_earliest_date(read_file, details):
    [event] = read_file("a.csv", table([["id", "title", "Priority Data"], ["F-1", "Oar", details]]))
    assert event.priority_date == date(2011, 9, 19)
    assert [number.replace(" ", "") for number in event.priority_numbers] == ["GB1127182", "US61/271,828"]


@given(st.sampled_from(FIELDS), st.text("US 0129./-,;[]'{}年=\n", max_size=30) | JSON_VALUES)
def test_any_cell_gives_fields_or_a_clear_error(field, cell):
    for header in (field, field.upper()):
        with suppress(InvalidInputError):
            columns = Columns([header, "pub no", "ti"], Reading(), is_json=not isinstance(cell, str))
            assert make_event(columns.read([cell, "EP2718281A1", "Oar"])).id


def test_bigquery_nests_its_values(read_file):
    record = {
        "publication_number": "US-8271828-B2",
        "title_localized": [{"text": "Oar lock", "language": "en"}],
        "ipc": [{"code": "B63H16/06", "first": True}],
        "citation": [
            {"publication_number": "US-2718281-A"},
            {"publication_number": "", "npl_text": "A book"},
        ],
        "filing_date": 20100305,
        "priority_date": 0,
    }
    assert read_file("a.jsonl", json.dumps(record)) == [
        Event(
            id="US-8271828-B2", title="Oar lock", ipc="B63H16/06", cited="US-2718281-A", filing_date=20100305
        )
    ]


def test_a_json_event_means_what_it_means_on_the_queue(read_file):
    event = {"id": "2718281", "title": "NA", "abstract": " H<sub>2</sub>O &amp; oars ", "revision": 0}
    extras = {"country": "US", "date": "2020-01-01", "priority": "high", "published": True}
    [read] = read_file("a.jsonl", json.dumps(event | extras | {"publication_number": "US8271828B2"}))
    assert (read, read.model_fields_set) == (Event(**event), set(event))


def test_equal_bare_numbers_of_two_offices_stay_apart(read_file):
    rows = "Country,Publication Number,Title\nUS,2718281,Oar\nEP,2718281,Oar\nCN,EP2718282A1,Oar"
    assert outline(read_file("a.csv", rows)) == ["US2718281", "EP2718281", "EP2718282A1"]


@pytest.mark.parametrize("kind", ["withdrawl", "withdrawn application", "deleted"])
def test_a_type_that_may_be_meant_as_an_events_is_refused(read_file, kind):
    assert outline(read_file("a.csv", f"id,title,type\nF-1,Oar,{kind}")) == ["line 2"]


def test_tsv_with_and_without_quoting(read_file):
    titles = ['"Quiet" oar', '"Open oar', 'Oar of 6"', '"Last']
    unquoted = "id\ttitle\n" + "".join(f"F-{n}\t{title}\n" for n, title in enumerate(titles))
    assert [event.title for event in read_file("a.tsv", unquoted)] == titles
    quoted = table([["id", "abstract"], ["F-1", '"Quiet" oar\non two lines']], delimiter="\t")
    assert read_file("a.tsv", quoted)[0].abstract == '"Quiet" oar\non two lines'


def test_html_named_xls(read_file):
    page = (
        '<meta charset="gbk"><table><tr><td colspan=2>结果<tr><th>公开号<th>主权项</tr>'
        "<tr><td><a>CN102718281A</a></td><td>1.一种桨。<br>2.一种船。</td></tr><tr><td>CN102718282A<td>1.一"
    )
    event, cut = read_file("a.xls", page.encode("gbk"))
    assert event == Event(id="CN102718281A", claims=["1.一种桨。", "2.一种船。"])
    assert "cut short" in cut.cause
    assert "save it as .xlsx" in read_file("a.xls", "<Workbook><Row/></Workbook>")[0].cause


def saved(book):
    book.save(content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize(("epoch", "year"), [(CALENDAR_WINDOWS_1900, 2010), (CALENDAR_MAC_1904, 2014)])
def test_a_day_number_counts_from_the_workbooks_epoch(read_file, epoch, year):
    book = openpyxl.Workbook()
    book.epoch = epoch
    book.active.append(["id", "title", "filing date"])
    book.active.append(["F-1", "Oar", 40242])
    assert read_file("a.xlsx", saved(book))[0].filing_date == date(year, 3, 5 + (year == 2014))


def test_a_sheet_too_wide_for_memory_is_refused(read_file):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD5000"] = "id"
    assert "spans more than" in read_file("a.xlsx", saved(book))[0].cause


def dated(*days):
    return "id,title,filing date\n" + "".join(f"F-{n},Oar,{day}\n" for n, day in enumerate(days))


@pytest.mark.parametrize(
    "days",
    [
        ("05.03.2014", "25.03.2014"),
        ("3/5/2014 0:00", "3/25/2014 0:00"),
        ("3/5/14", "3/25/14"),
        ("05.03.14", "25.03.14"),
        ("05/03/14", "25/03/98"),
        ("14/03/05", "98/03/25"),
        ("05-Mar-14", "06-Mar-14"),
    ],
)
def test_a_later_date_settles_its_columns_order(read_file, days):
    assert read_file("a.csv", dated(*days))[0].filing_date == date(2014, 3, 5)
    lines = (json.dumps({"id": "F-1", "title": "Oar", "filing_date": day}) for day in days)
    assert read_file("a.jsonl", "\n".join(lines))[0].filing_date == date(2014, 3, 5)


@pytest.mark.parametrize("others", [["06/03/2014"], ["25/03/2014", "03/25/2014"]])
def test_a_column_that_stays_ambiguous_is_refused(read_file, others):
    assert "--date-order dmy" in read_file("a.csv", dated("05/03/2014", *others))[0].cause


def test_each_column_has_its_own_order(read_file):
    rows = "id,title,filed,published\nF-1,Oar,05/03/2014,05/03/2016\nF-2,Oar,25/03/2014,03/25/2016"
    first = read_file("a.csv", rows)[0]
    assert (first.filing_date, first.publication_date) == (date(2014, 3, 5), date(2016, 5, 3))


def test_a_pipe_is_settled_by_its_earlier_rows():
    out, into = os.pipe()
    with os.fdopen(into, "w") as pipe:
        pipe.write(dated("05/03/2014", "25/03/2014", "05/03/2014"))
    with os.fdopen(out):
        assert outline(read_events(f"/dev/fd/{out}")) == ["line 2", "F-1", "F-2"]


def test_no_row_is_held_while_the_order_is_open(tmp_path):
    rows = f"F-1,{'oar' * 300},05/03/2014\n" * 2500
    (tmp_path / "a.csv").write_text(f"id,title,filed\nF-0,Oar,05/03/2014\n{rows}F-2,Oar,25/03/2014")
    next(read_events(tmp_path / "a.csv"))  # Tables that are loaded once are not the rows' cost.
    thresholds = gc.get_threshold()
    gc.set_threshold(700)  # An earlier test's pipeline may have made collections rare.
    tracemalloc.start()
    try:
        assert next(read_events(tmp_path / "a.csv")).filing_date == date(2014, 3, 5)
        assert tracemalloc.get_traced_memory()[1] < len(rows) / 2
    finally:
        tracemalloc.stop()
        gc.set_threshold(*thresholds)
