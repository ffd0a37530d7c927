import io
from dataclasses import replace

import docx
import pytest
from lxml import etree
from pypdf import PdfReader

from patsift.desk.web.guard import Access
from patsift.desk.web.rendering import path_to
from tests.support.desk import AWKWARD, COLD_PLATE, client_of
from tests.support.filings import filing, patent
from tests.support.pages import page_of, rows_of, submit, text_of

ID, PASSWORD = "CN201510000001.5", "long enough password"
REPORT = f"/reports/{ID}"
ARTICLE = {"type": "literature", "author": "Łęcka", "title": "水垢的形成", "publication_date": "2009-05"}


@pytest.fixture
def client(desk, loaded_pipeline):
    """One examiner has marked a grant and a foreign application, and a second a paper. A third reads."""
    pipeline = replace(loaded_pipeline, index=desk.index)
    grant = {"first_publication_date": "2002-07-10", "first_publication_number": "US20020031415A1"}
    pipeline.load(
        [
            patent(
                "US9314159B2", publication_date="2016-07-01", family_id="9", applicants=["Kettle Co"], **grant
            ),
            patent("EP1314159A1", family_id="9"),
            patent("EP3141592A1", filing_date="2015-01-01", publication_date="2016-07-01"),
            patent("US5000001A"),
        ]
    )
    claims = [f"{number}. 一种电热水壶，其加热板可以弯曲。" for number in range(1, 5)]
    pipeline.process([filing(ID, title="自除垢电热水壶", claims=claims, filing_date="2015-06-01")])
    client = client_of(desk, Access(password=PASSWORD))
    passages = [{"paragraph": "0012"}, "图3"]
    for examiner, marking in [
        ("审查员甲", {"id": "EP3141592A1", "mark": "X", "claims": [1]}),
        ("审查员乙", {"id": "paper", "mark": "Y", "claims": [1, 2, 3], "document": ARTICLE}),
        (
            "审查员甲",
            {
                "id": "US9314159B2",
                "mark": "Y",
                "claims": [1, 2, 3],
                "passages": passages,
                "partners": ["paper"],
            },
        ),
    ]:
        client.post(f"/api/marks/{ID}", json=marking, auth=(examiner, PASSWORD)).raise_for_status()
    client.auth = ("reader", PASSWORD)
    return client


def pdf_pages(response):
    return [page.extract_text() for page in PdfReader(io.BytesIO(response.content)).pages]


def docx_text(response):
    document = docx.Document(io.BytesIO(response.content))
    return " ".join(
        [
            *document.element.xpath("//w:t/text()"),
            *(each.text for each in document.sections[0].header.paragraphs),
        ]
    )


@pytest.mark.parametrize(("layout", "language"), [("isa", "en"), ("cnipa", "zh")])
def test_each_format_prints_the_findings_and_their_makers_and_no_suggestion(client, layout, language):
    def get(format):
        return client.get(REPORT, params={"format": format, "layout": layout, "lang": language})

    assert "US5000001A" in text_of(page_of(get("html")), "suggestions")
    for text in (
        text_of(page_of(get("html")), "report"),
        "".join(pdf_pages(get("pdf"))),
        docx_text(get("docx")),
    ):
        text = "".join(text.split())
        findings = [
            "US20020031415A1",
            "2002-07-10",
            "[0012]",
            "图3",
            "1-3",
            "EP1314159A1",
            "Łęcka.水垢的形成.2009-05",
        ]
        wording = ["仅供参考", "保密"] if language == "zh" else ["forinformation", "Confidential"]
        assert [
            each
            for each in (ID, "自除垢电热水壶", "审查员甲", "审查员乙", *findings, *wording)
            if each not in text
        ] == []
        assert [each for each in ("US5000001A", "抵触申请", "reader", "A47J") if each in text] == []


def test_a_long_pdf_embeds_its_fonts_and_has_its_number_and_status_on_every_page(client):
    client.post(f"/api/marks/{ID}", json={"id": "US9314159B2", "mark": "A", "note": "水垢" * 2000 + "完"})
    answer = client.get(REPORT, params={"format": "pdf", "lang": "zh"})
    pages = pdf_pages(answer)
    assert len(pages) > 3 and "垢完" in "".join(pages).replace("\n", "")
    assert all(ID in page and "保密" in page and "草稿" in page for page in pages)
    fonts = PdfReader(io.BytesIO(answer.content)).pages[0]["/Resources"]["/Font"].values()
    descriptors = [font.get_object()["/DescendantFonts"][0].get_object()["/FontDescriptor"] for font in fonts]
    assert descriptors and all("/FontFile2" in each for each in descriptors)


def test_the_xml_has_st36s_citations(client):
    root = etree.fromstring(client.get(REPORT, params={"format": "xml"}).content)
    assert root.get("status") == "draft confidential"
    assert root.xpath("//citation/category/text()") == ["E", "Y", "Y"]
    [grant] = root.xpath("//citation[patcit/@dnum='US20020031415A1']")
    assert grant.xpath("patcit/document-id/*/text()") == ["US", "20020031415", "A1", "Kettle Co", "20020710"]
    assert grant.findtext("rel-claims") == "1-3"
    assert root.xpath("//nplcit/text/text()") == ["Łęcka. 水垢的形成. 2009-05"]
    assert root.xpath("//family-member//doc-number/text()") == ["1314159"]


def test_the_csv_keeps_suggestions_apart_and_marked_only_has_none(client):
    everything = {row["id"]: row for row in rows_of(client.get(REPORT, params={"format": "csv"}))}
    assert everything["US5000001A"]["category"] == "" != everything["US5000001A"]["suggested_category"]
    [link] = page_of(client.get(REPORT, params={"marked": "true"})).xpath("//a[text()='CSV']/@href")
    rows = rows_of(client.get(REPORT + link))
    assert {(row["id"], row["category"], row["examiner"], row["suggested_category"]) for row in rows} == {
        ("EP3141592A1", "E", "审查员甲", ""),
        ("US9314159B2", "Y", "审查员甲", ""),
        ("paper", "Y", "审查员乙", ""),
    }


def test_a_signature_covers_only_the_findings_that_were_read(client):
    form = page_of(client.get(REPORT)).get_element_by_id("issue")
    issued = page_of(submit(client, form, fields_searched="a47j 27/21", other_databases="CNKI"))
    assert "Draft" not in text_of(issued, "report") and "reader" in text_of(issued, "report-signature")
    assert all(each in text_of(issued, "report-fields") for each in ("A47J 27/21", "CNKI"))
    client.post(f"/api/marks/{ID}", json={"id": "US5000001A", "mark": "A"})
    assert submit(client, form).status_code == 409
    draft = page_of(client.get(REPORT))
    assert "Draft" in text_of(draft, "report") and "reader" not in text_of(draft, "report-signature")


def test_awkward_text_is_text_in_every_format(desk):
    client = client_of(desk)
    client.post(
        f"/api/marks/{COLD_PLATE}", json={"id": AWKWARD.id, "mark": "L", "passages": ["**{nb}** \x1b<b>"]}
    )
    report = path_to("reports", COLD_PLATE)
    assert "**{nb}**" in pdf_pages(client.get(report, params={"format": "pdf"}))[0]
    assert AWKWARD.applicants[0] in docx_text(client.get(report, params={"format": "docx"}))
    root = etree.fromstring(client.get(report, params={"format": "xml"}).content)
    assert root.xpath("//patcit/@dnum") == [AWKWARD.id]
