import csv
import io
import json

import pytest

from patsift.readers.input_files import InputFiles
from schemas.patents.description import Paragraph
from tests.patsift.readers.test_xml_files import CNIPA, EPO, grant

PEGS = [
    Paragraph("0001", "Background", "Pegs of TiO2 bend."),
    Paragraph("0002", "Summary", "It has:\na head"),
]
WESTERN = """<description lang="de"><?BRFSUM end="lead"?><heading><b>Background</b></heading>
<p num="0001">Pegs of TiO<sub>2</sub>
bend.</p><section><heading>Summary</heading><p num="0002">It has:</p>
<p num="0000"><ul><li><p>a head</p></li></ul></p><p num="0003"><img/></p></section></description>"""


@pytest.mark.parametrize("patent", [grant(), EPO], ids=["USPTO", "EPO"])
def test_xml_keeps_numbers_and_headings(read_file, patent):
    [event] = read_file("a.xml", patent.replace("<claims", f"{WESTERN}<claims", 1))
    assert event.description == PEGS


def test_cnipa_numbers_its_headings_and_escapes_its_formulae(read_file):
    description = """<b:Description><b:InventionTitle>木钉</b:InventionTitle><b:BackgroundArt>
    <a:Paragraphs num="0001">背景技术</a:Paragraphs><a:Paragraphs num="n0002">倾角为<b:MathText
    >&lt;math>&lt;mi>&amp;alpha;&lt;/mi>&lt;/math></b:MathText></a:Paragraphs></b:BackgroundArt></b:Description>"""
    [event] = read_file("a.xml", CNIPA.format("UTF-8").replace("<b:Claims>", f"{description}<b:Claims>"))
    assert event.description == [Paragraph("0002", "背景技术", "倾角为α")]


@pytest.mark.parametrize(
    "cell",
    [
        "Background\n[0001] Pegs of TiO2 bend.\nSummary\n[0002] It has:\na head",
        "<heading>Background</heading><p>[0001] Pegs of TiO<sub>2</sub> bend.</p><p>Summary</p>"
        "<p>[0002] It has:<br>a head</p>",
        repr([{"number": each.number, "heading": each.heading, "text": each.text} for each in PEGS]),
    ],
    ids=["lines", "markup", "data frame"],
)
def test_a_table_or_json_holds_one_in_a_cell(read_file, cell):
    table = io.StringIO()
    csv.writer(table).writerows([["公开号", "说明书"], ["US3141592A", cell]])
    [event] = read_file("a.csv", table.getvalue())
    assert event.description == PEGS
    assert read_file("a.jsonl", event.to_json()) == [event]


def test_bigquery_nests_it_by_language(read_file):
    row = {"id": "F-1", "description_localized": [{"text": "Pegs bend.\nThey rust.", "language": "en"}]}
    [event] = read_file("a.jsonl", json.dumps(row))
    assert [each.text for each in event.description] == ["Pegs bend.", "They rust."]


def test_every_real_xml_patent_has_numbered_paragraphs(shared_data):
    files = [path for path in (shared_data / "formats").iterdir() if path.suffix.lower() == ".xml"]
    for event in InputFiles(files, "utf-8"):
        assert event.description[-1].number, event.id
