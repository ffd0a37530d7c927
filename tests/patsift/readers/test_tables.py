from datetime import date, datetime

import pytest

from schemas.event import Event
from tests.support.files import outline, table, workbook

HEADER = ["Publication Number", "Title", "Claims", "Filing Date", "IPC"]
ROWS = [
    ["US9000001B2", 'A 6" peg, red; long', "1. A peg.\n2. The peg of claim 1.", "2014-03-05", "E04H 15/62"],
    ["CN103141592A", "木钉", "-", "", "E04H15/62; F16B15/00"],
]
EVENTS = [
    Event(id=row[0], title=row[1], claims=row[2].strip("-"), filing_date=row[3], ipc=row[4]) for row in ROWS
]


LAYOUTS = {
    "clean": [HEADER, *ROWS],
    "title above": [["Search results"], ["Exported", "2026-03-01"], [], HEADER, *ROWS],
    "empty rows": [HEADER, [], ROWS[0], [""] * 5, ROWS[1], [" "]],
    "upper case": [[f" {name.upper().replace(' ', '_')} " for name in HEADER], *ROWS],
    "chinese": [["公开（公告）号", "名称", "权利要求书", "申请日", "IPC分类号"], *ROWS],
    "reordered": [["", *reversed(row), "note"] for row in (HEADER, *ROWS)],
    "joined exports": [HEADER, ROWS[0], HEADER, ROWS[1]],
    "numbered rows": [["ID", *HEADER], ["1", *ROWS[0]], ["2", *ROWS[1]]],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_table_as_people_save_it_reads_as_the_clean_one(read_file, layout):
    for separator in ",;\t|":
        assert read_file("a.csv", "\ufeff" + table(LAYOUTS[layout], delimiter=separator)) == EVENTS
    assert read_file("a.XLSX", workbook([["A cover sheet"]], LAYOUTS[layout])) == EVENTS


def test_every_sheet_is_read_with_its_typed_cells(read_file):
    header = ["id", "title", "filing_date"]
    sheets = [header, [1042, "A peg", datetime(2014, 3, 5)]], [header, ["F-2", "A rack", 20140305], ["F-3"]]
    records = read_file("a.xlsx", workbook(*sheets))
    assert outline(records) == ["1042", "F-2", "sheet 'Part 2', row 3"]
    assert records[0].filing_date == records[1].filing_date == date(2014, 3, 5)


def test_bad_rows_are_named_and_the_rest_go_on(read_file):
    rows = [
        "id,title,filing date",
        'F-1,"A peg\non two lines",',
        "F-2,A peg,03/05/2014",
        'F-3,"An open quote,',
        "F-4,A peg,",
        "F-5,A peg, red,2014-03-05",
        "2.01E+11,A peg,",
        'F-6,"A peg",',
    ]
    records = read_file("a.csv", "\n".join(rows))
    assert outline(records) == ["F-1", "line 4", "line 5", "F-4", "line 7", "line 8", "F-6"]
    causes = [record.cause for record in records if not isinstance(record, Event)]
    for cause, expected in zip(causes, ["ambiguous", "quotation mark", "more cells", "rounded"], strict=True):
        assert expected in cause


@pytest.mark.parametrize(("header", "missing"), [("Title,Abstract", "number"), ("申请号,申请日", "text")])
def test_a_missing_column_is_named_once(read_file, header, missing):
    [record] = read_file("a.csv", f"{header}\na,b\nc,d\n")
    assert f"has a {missing} column" in record.cause


def test_a_chinese_export(read_file):
    row = {
        "申请号": "CN201310000007.9",
        "公开(公告)号": "CN103141592A",
        "标题": "-",
        "标题(译)(简体中文)": "木钉",
        "分类号": "F16B15/00(2006.01)I;E04H15/62(2006.01)I",
        "主分类号": "E04H15/62(2006.01)I",
        "优先权": "2012.06.01 JP 2012-123456;2012.02.03 US 61/500,001",
        "参考文献": "CN 1314159 A,2001.09.26,全文.;US 3,141,592 A,1964.07.21,全文",
        "Type": "发明申请",
    }
    [event] = read_file("a.csv", table([row, row.values()]))
    assert event == Event(
        id="CN103141592A",
        application_number="CN201310000007.9",
        title="木钉",
        ipc=["E04H15/62", "F16B15/00"],
        priority_date="2012-02-03",
        priority_numbers=["JP 2012-123456", "US 61/500,001"],
        cited=["CN 1314159 A", "US 3,141,592 A"],
    )


def test_rows_that_list_the_same_members_are_one_family(read_file):
    events = read_file(
        "a.csv", "Display Key,Title,Simple Family Members\nA,Peg,x;;y\nB,Peg,y;;x\nC,Peg,z\nD,Peg,"
    )
    assert [event.family_id for event in events] == ["x", "x", "z", None]


def test_a_table_of_events_saved_from_a_data_frame(read_file):
    claims = ["1. A peg; red.", "2. A rack."]
    header = ["", "type", "id", "claims", "cited", "family_id", "filing_date"]
    rows = [header, [0, "amended", "F-1", claims, [], 55.0, 20140305.0], [1, "withdrawn", "F-2"]]
    assert read_file("a.csv", table(rows)) == [
        Event(type="amended", id="F-1", claims=claims, family_id="55", filing_date="2014-03-05"),
        Event(type="withdrawn", id="F-2"),
    ]


def test_a_table_far_down_is_still_found(read_file):
    rows = [*[[]] * 80, HEADER, *ROWS]
    assert read_file("a.csv", table(rows)) == read_file("a.xlsx", workbook(rows)) == EVENTS


def test_a_sheet_of_patents_without_a_header_is_not_dropped_in_silence(read_file):
    records = read_file("a.xlsx", workbook([HEADER, ROWS[0]], [ROWS[1]]))
    assert outline(records) == ["US9000001B2", "sheet 'Part 2'"]


def test_rows_swallowed_by_open_quotes_are_read_again_only_once(read_file):
    records = read_file("a.csv", "id,title\n" + 'F","peg\n' * 5000)
    assert outline(records) == ["line 2", "lines 3 to 5001"]
