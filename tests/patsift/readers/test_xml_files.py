import gzip

import pytest

from patsift.readers import xml_files
from schemas.event import Event
from schemas.patents.numbers import invention_key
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


def us_document(office, number, kind="", date=""):
    parts = f"<country>{office}</country><doc-number>{number}</doc-number><kind>{kind}</kind>"
    return f"<document-id>{parts}<date>{date}</date></document-id>"


def grant_with(front):
    return grant().replace("<assignees>", f"{front}<assignees>")


def origins(event):
    return str(event.first_publication_date), event.first_publication_number, event.priority_numbers


def test_a_us_grant_names_its_earliest_publication_and_what_it_claims(read_file):
    front = f"""<priority-claims><priority-claim><country>JP</country><doc-number>2009-27182</doc-number>
    </priority-claim></priority-claims><us-related-documents>
    <continuation-in-part><relation><parent-doc>{us_document("US", "12271828")}</parent-doc>
    <child-doc>{us_document("US", "13999999")}</child-doc></relation></continuation-in-part>
    <us-provisional-application>{us_document("US", "61271828", "00")}</us-provisional-application>
    <related-publication>{us_document("US", "20130027182", "A1", "20130131")}</related-publication>
    </us-related-documents>
    <pct-or-regional-filing-data>{us_document("WO", "PCT/JP2011/027182", "00")}</pct-or-regional-filing-data>
    <pct-or-regional-publishing-data>{us_document("WO", "WO2012/027182", "A", "20120301")}
    </pct-or-regional-publishing-data>"""
    [event] = read_file("a.xml", grant_with(front))
    claimed = ["JP2009-027182", "US61/271828", "US12/271828", "PCT/JP2011/027182"]
    assert origins(event) == ("2012-03-01", "WO2012/027182A", claimed)


def test_a_chinese_grant_names_its_publication_and_priority(read_file):
    front = """<b:PriorityDetails>
    <b:Priority dataFormat="original"><a:WIPOST3Code>US</a:WIPOST3Code><a:DocNumber>61/271,828</a:DocNumber>
    </b:Priority><b:Priority dataFormat="standard"><a:DocNumber>102012000271828</a:DocNumber></b:Priority>
    </b:PriorityDetails><b:RelatedDocuments><b:RelatedPublicationDoc><a:DocumentID>
    <a:DocNumber>103141592</a:DocNumber><a:Kind>A</a:Kind><a:Date>20130306</a:Date></a:DocumentID>
    </b:RelatedPublicationDoc></b:RelatedDocuments><b:InventionTitle>"""
    text = CNIPA.format("UTF-8").replace(">A<", ">B<").replace("<b:InventionTitle>", front)
    assert origins(read_file("a.xml", text)[0]) == ("2013-03-06", "CN103141592A", ["US61/271828"])


@pytest.mark.parametrize(
    ("front", "expected"),
    [
        ("<B400><B430><date>19890503</date></B430></B400>", ("1989-05-03", "EP0314159A", [])),
        ("<B400><B430><date>19920304</date></B430></B400>", ("None", None, [])),
        (
            """<B400><B430><date>19900103</date></B430></B400>
            <B860><B861><dnum><anum>US8802718</anum></dnum></B861></B860>
            <B870><B871><dnum><pnum>WO8902718</pnum></dnum><date>19890505</date></B871></B870>""",
            ("1989-05-05", "WO8902718", ["PCT/US1988/002718"]),
        ),
        (
            """<B300><B310>127182</B310><B320><date>19871201</date></B320><B330><ctry>US</ctry></B330>
            <B310>2718288</B310><B320><date>19880208</date></B320><B330><ctry>JP</ctry></B330></B300>
            <B600><B620><parent><pdoc><dnum><anum>87127182.3</anum></dnum></pdoc></parent></B620>
            <B620EP><parent><cdoc><dnum><anum>91127182.0</anum></dnum></cdoc></parent></B620EP></B600>""",
            ("None", None, ["US07/127182", "JP1988-027182", "EP87127182"]),
        ),
    ],
)
def test_a_european_document_names_its_earlier_publication_and_parents(read_file, front, expected):
    assert origins(read_file("a.xml", EPO.replace("<B500>", f"{front}<B500>"))[0]) == expected


@pytest.mark.parametrize(
    ("office", "number", "kind", "cited"),
    [
        ("JP", "2006-27182", "", "JP2006027182A"),
        ("JP", "7-27182", "A", "JPH0727182A"),
        ("JP", "A-62-271828", "A", "JPS62271828A"),
        ("WO", "WO 98/27182", "", "WO1998027182A1"),
        ("WO", "WO-2012/027182 A1", "A1", "WO2012027182A1"),
        ("KR", "10-2015-0027182", "A", "KR20150027182A"),
        ("DE", "27 18 281", "", "DE2718281A1"),
    ],
)
def test_a_foreign_citation_names_the_cited_document(read_file, office, number, kind, cited):
    [event] = read_file("a.xml", grant_with(f"<patcit>{us_document(office, number, kind)}</patcit>"))
    assert invention_key(event.cited[-1]) == invention_key(cited)


def test_symbols_in_the_fixed_columns_of_2005(read_file):
    front = """<classification-ipc><main-classification>C07D  112</main-classification>
    <further-classification>H01M 10052</further-classification></classification-ipc>"""
    assert read_file("a.xml", grant_with(front))[0].ipc == ["E04H15/62", "C07D1/12", "H01M10/052"]


def test_the_exchange_format_of_ops(read_file):
    text = f"""<o:world-patent-data xmlns:o="urn:ops" xmlns="urn:exchange"><exchange-documents>
    <exchange-document country="EP" doc-number="2718281" kind="A1" family-id="27"><bibliographic-data>
    <publication-reference>{us_document("EP", "2718281", "A1", "20140416")}</publication-reference>
    <application-reference>{us_document("EP", "12727182", "A")}
    <document-id><doc-number>EP20120727182</doc-number><date>20120605</date></document-id>
    </application-reference><priority-claims><priority-claim>
    <document-id><doc-number>US201161271828P</doc-number><date>20110607</date></document-id>
    <document-id><doc-number>61271828</doc-number></document-id></priority-claim></priority-claims>
    <patent-classifications><patent-classification><classification-scheme scheme="CPCI"/>
    <classification-symbol>E04H 15/62</classification-symbol></patent-classification>
    <patent-classification><classification-scheme scheme="FI"/>
    <classification-symbol>E04H 15/64</classification-symbol></patent-classification></patent-classifications>
    <parties><applicants><applicant data-format="epodoc"><applicant-name><name>PEGS LTD [GB]</name>
    </applicant-name></applicant></applicants></parties>
    <invention-title lang="de">Hering</invention-title><invention-title lang="en">Peg</invention-title>
    <references-cited><citation><patcit>{us_document("DE", "2718281", "A1")}</patcit></citation>
    </references-cited></bibliographic-data><abstract lang="en"><p>It holds.</p></abstract>
    </exchange-document></exchange-documents></o:world-patent-data>"""
    assert read_file("a.xml", text) == [
        Event(
            id="EP2718281A1",
            application_number="EP12727182",
            family_id="27",
            title="Peg",
            abstract="It holds.",
            filing_date="2012-06-05",
            priority_date="2011-06-07",
            publication_date="2014-04-16",
            priority_numbers=["US61/271828"],
            cpc=["E04H15/62"],
            applicants=["PEGS LTD"],
            cited=["DE2718281A1"],
        )
    ]


def test_a_document_cut_anywhere_is_one_bad_record_and_no_event(read_file):
    whole = grant().rstrip()
    for end in range(len(DECLARATION), len(whole), 13):
        bad, event = read_file("a.xml", f"{whole[:end]}\n{grant('09000002')}")
        assert (isinstance(bad, Event), event.id) == (False, "US9000002B2")


@pytest.mark.parametrize("fault", ["<i>", "</i>", "a & b", "<x:i/>", "\x01", "&文件;"])
def test_a_malformed_patent_in_a_wrapper_spares_those_before_it(read_file, fault):
    event, bad = read_file("a.xml", f"<batch>{EPO}{EPO.replace('A peg.', fault)}</batch>")
    assert event.claims == ["1. A peg."]
    assert "not well formed" in bad.cause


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
