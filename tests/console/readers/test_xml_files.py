import gzip

import pytest

from console.readers import xml_files
from schemas.event import Event
from tests.support.files import outline

DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'


def grant(number="09000001", title="Tent peg", doctype='<!DOCTYPE us-patent-grant SYSTEM "grant.dtd" [ ]>'):
    return f"""{DECLARATION}{doctype}
<us-patent-grant><us-bibliographic-data-grant>
<publication-reference><document-id><country>US</country><doc-number>{number}</doc-number><kind>B2</kind>
<date>20150407</date></document-id></publication-reference>
<application-reference><document-id><doc-number>13700123</doc-number><date>20121009</date></document-id>
</application-reference><invention-title>{title}</invention-title>
<classifications-ipcr><classification-ipcr><section>E</section><class>04</class><subclass>H</subclass>
<main-group>15</main-group><subgroup>62</subgroup></classification-ipcr></classifications-ipcr>
<us-references-cited><us-citation><patcit><document-id><country>US</country>
<doc-number>2007/0031415</doc-number><kind>A1</kind></document-id></patcit></us-citation></us-references-cited>
<us-related-documents><us-provisional-application><document-id><date>20111010</date></document-id>
</us-provisional-application></us-related-documents>
<assignees><assignee><addressbook><orgname>Pegs &amp; Co</orgname></addressbook></assignee></assignees>
</us-bibliographic-data-grant><abstract><p>Coated in TiO<sub>2</sub>.</p><p>It lasts.</p></abstract>
<claims><claim num="00001"><claim-text><b>1</b>. A peg with<claim-text>a head;</claim-text><claim-text>a
tip.</claim-text></claim-text></claim></claims></us-patent-grant>
"""


CNIPA = """<?xml version="1.0" encoding="{}"?>
<b:PatentDocumentAndRelated xmlns:b="urn:business" xmlns:a="urn:base"><b:BibliographicData>
<b:PublicationReference dataFormat="original"><a:DocumentID><a:WIPOST3Code>CN</a:WIPOST3Code>
<a:DocNumber>103141592</a:DocNumber><a:Kind>A</a:Kind><a:Date>20130612</a:Date></a:DocumentID>
</b:PublicationReference>
<b:ApplicationReference dataFormat="standard"><a:DocumentID><a:DocNumber>102013000000007</a:DocNumber>
</a:DocumentID></b:ApplicationReference>
<b:ApplicationReference dataFormat="original"><a:DocumentID><a:DocNumber>201310000007.9</a:DocNumber>
<a:Date>20130104</a:Date></a:DocumentID></b:ApplicationReference>
<b:PriorityDetails><b:Priority><a:Date>20120203</a:Date></b:Priority></b:PriorityDetails>
<b:InventionTitle>木钉</b:InventionTitle></b:BibliographicData>
<b:Claims><b:Claim num="0001"><b:ClaimText>1.一种木钉，倾角为&alpha;。</b:ClaimText></b:Claim></b:Claims>
</b:PatentDocumentAndRelated>"""

EPO = """<ep-patent-document lang="de" doc-number="0314159" kind="B1" date-publ="19920304"><SDOBI>
<B200><B210>88100001.5</B210><B220><date>19881028</date></B220></B200>
<B300><B320><date>19880105</date></B320><B320><date>19871030</date></B320></B300>
<B500><B540><B541>de</B541><B542>Hering</B542><B541>en</B541><B542>Tent peg</B542></B540>
<B560><B561><text>US-A- 3 141 592</text></B561></B560></B500></SDOBI>
<claims lang="de"><claim num="0001"><claim-text>Hering.</claim-text></claim></claims>
<claims lang="en"><claim num="0001"><claim-text>A peg.</claim-text></claim></claims></ep-patent-document>"""


def test_a_us_grant(read_file):
    assert read_file("a.xml", grant()) == [
        Event(
            id="US9000001B2",
            application_number="US13700123",
            title="Tent peg",
            abstract="Coated in TiO2. It lasts.",
            claims=["1. A peg with a head; a tip."],
            filing_date="2012-10-09",
            priority_date="2011-10-10",
            publication_date="2015-04-07",
            ipc=["E04H15/62"],
            applicants=["Pegs & Co"],
            cited=["US20070031415A1"],
        )
    ]


@pytest.mark.parametrize("encoding", ["UTF-8", "GB18030"])
def test_a_chinese_publication_in_its_declared_encoding(read_file, encoding):
    text = CNIPA.format(encoding)
    [event] = read_file("a.XML", text.encode(encoding))
    assert event == Event(
        id="CN103141592A",
        application_number="CN201310000007.9",
        title="木钉",
        claims=["1.一种木钉，倾角为α。"],
        filing_date="2013-01-04",
        priority_date="2012-02-03",
        publication_date="2013-06-12",
    )


def test_a_false_declaration_is_overridden_by_the_option(read_file):
    content = CNIPA.format("UTF-8").encode("gb18030")
    assert "--encoding" in read_file("a.xml", content)[0].cause
    assert read_file("a.xml", content, encoding="gb18030")[0].title == "木钉"
    assert read_file("a.xml", CNIPA.format("UTF-16").encode("utf-16"), encoding="utf-16")[0].title == "木钉"


def test_a_european_grant_is_read_in_english(read_file):
    [event] = read_file("a.xml", EPO)
    assert (event.id, event.title, event.claims) == ("EP0314159B1", "Tent peg", ["1. A peg."])
    assert (str(event.priority_date), event.cited) == ("1987-10-30", ["US3141592A"])


def test_patents_inside_any_wrapper(read_file):
    assert outline(read_file("a.xml", f"<batch>{EPO}{EPO}</batch>")) == ["EP0314159B1"] * 2


@pytest.mark.parametrize("block", [7, 2**16])
def test_a_weekly_file_goes_on_after_a_broken_document(read_file, monkeypatch, block):
    monkeypatch.setattr(xml_files, "_BLOCK", block)
    listing = f"{DECLARATION}<sequence-cwu><s>acgt</s></sequence-cwu>"
    weekly = grant() + grant(title="<i>confidential") + listing + grant("09000003", "&ldquo;Peg&rdquo;")
    records = read_file("a.xml.gz", gzip.compress(weekly.encode()))
    assert outline(records) == ["US9000001B2", "line 24", "US9000003B2"]
    assert "not well formed" in records[1].cause
    assert records[2].title == "“Peg”"


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16"])
def test_no_entity_or_dtd_is_fetched_or_expanded(read_file, tmp_path, encoding):
    (tmp_path / "private.txt").write_text("leaked")
    (tmp_path / "grant.dtd").write_text('<!ENTITY outer "leaked">')
    doctype = f"""<!DOCTYPE us-patent-grant SYSTEM "{(tmp_path / "grant.dtd").as_uri()}" [
        <!ENTITY 文件 SYSTEM "{(tmp_path / "private.txt").as_uri()}">
        <!ENTITY file SYSTEM "{(tmp_path / "private.txt").as_uri()}"> <!ENTITY inner "leaked">
        <!ENTITY % more SYSTEM "{(tmp_path / "grant.dtd").as_uri()}"> %more;]>"""
    text = grant(title="Peg &file; &文件; &outer; &inner;", doctype=doctype).replace("UTF-8", encoding)
    [event] = read_file("a.xml", text.encode(encoding))
    assert event.title == "Peg &file; &文件; &outer; &inner;"


def test_other_xml_is_named_as_such(read_file):
    assert "no patent in this XML" in read_file("a.xml", "<notes><note/></notes>")[0].cause


def test_limits_on_size_and_nesting(read_file, monkeypatch):
    assert "not well formed" in read_file("a.xml", grant(title="<i>" * 300 + "Peg" + "</i>" * 300))[0].cause
    monkeypatch.setattr(xml_files, "MAX_DOCUMENT_BYTES", 5000)
    assert outline(read_file("a.xml", grant(title="Peg" * 2000) + grant())) == ["line 1", "US9000001B2"]
