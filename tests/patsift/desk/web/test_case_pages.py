"""Marks, the claim chart and searches on a filing's page."""

import json
from dataclasses import replace

import pytest

from patsift.desk.web.guard import Access
from schemas.event import Event
from tests.support.desk import COLD_PLATE, ROBOT, ROBOT_ZH, client_of
from tests.support.filings import filing, patent
from tests.support.pages import page_of, submit, text_of

CLAIMS = [
    "1. A kettle comprising: a flexing heating plate; and a scale trap.",
    "2. The kettle of claim 1, with a brass spout.",
]
DESCRIPTION = [
    "[0001] Kettles gather scale.",
    "[0002] Here a flexing heating plate cracks it off.",
    "[0003] A cup takes it.",
]


@pytest.fixture
def pipeline(desk, loaded_pipeline):
    pipeline = replace(loaded_pipeline, index=desk.index)
    pipeline.load([patent("US8930553B2", description=DESCRIPTION)])
    pipeline.process([filing("F", claims=CLAIMS, filing_date="2020-01-01")])
    return pipeline


def buttons_for(page, id):
    return page.xpath(f"//form[@class='marks'][input[@name='document']/@value='{id}']")[0]


def statuses(client, query=""):
    return {
        each["id"]: each["lapsed"] or each["category"]
        for each in client.get(f"/api/marks/F{query}").json()["marks"]
    }


@pytest.mark.parametrize("name", ["", "  ", "\u200b"])
def test_a_blank_name_cannot_sign_in(desk, name):
    client = client_of(desk, Access(password="long enough password"))
    assert client.get("/", auth=(name, "long enough password")).status_code == 401


def test_a_bad_mark_is_refused_and_stores_nothing(client):
    for fields in ('"clams": [1]', '"claims": [0]', '"passages": [{}]', r'"note": "\ud800"', '"also": ["X"]'):
        body = f'{{"id": "DEMO-105", "mark": "X", {fields}}}'
        answer = client.post(
            f"/api/marks/{COLD_PLATE}", content=body, headers={"Content-Type": "application/json"}
        )
        assert answer.status_code == 400
    assert client.get(f"/api/feedback/{COLD_PLATE}").json()["history"] == []


def test_a_page_that_was_left_open_marks_the_claims_that_it_showed(client, pipeline):
    opened = page_of(client.get("/filings/F"))
    pipeline.process(
        [filing("F", type="amended", claims=["1. A kettle of glass."], filing_date="2020-01-01")]
    )
    page = page_of(submit(client, buttons_for(opened, "US8930553B2"), mark="X"))
    assert "made on other claims" in text_of(page, "lapsed")
    assert "No document has been marked" in text_of(page_of(client.get("/reports/F")), "report")
    page_of(submit(client, buttons_for(page, "US8930553B2"), mark="X"))
    assert statuses(client) == {"US8930553B2": "X"}


def test_the_published_text_has_its_own_chart_marks_and_report(client, pipeline):
    pipeline.process([filing("F", type="published", claims=CLAIMS, filing_date="2020-01-01")])
    amended = filing(
        "F", type="amended", revision=1, claims=["1. A quartz kettle."], filing_date="2020-01-01"
    )
    pipeline.process([amended])
    client.post("/api/marks/F", json={"id": "US8930553", "mark": "A", "note": "no quartz"})
    client.get("/?q=quartz&against=F")
    published = page_of(client.get("/filings/F?copy=published"))
    after = submit(client, buttons_for(published, "US8930553B2"), mark="X")
    report = client.get(page_of(after).xpath("//a[text()='Search report']/@href")[0])
    assert "flexing heating plate" in text_of(page_of(after), "claim-chart")
    assert "quartz" not in after.text + report.text
    assert "Confidential" not in text_of(page_of(report), "report")
    assert (statuses(client), statuses(client, "?copy=published")) == (
        {"US8930553B2": "A"},
        {"US8930553B2": "X"},
    )


def test_a_withdrawn_document_leaves_a_line_and_none_of_its_text(client, desk, pipeline):
    title = client.get(f"/api/documents/{ROBOT_ZH}").json()["title"]
    client.post(f"/api/marks/{ROBOT}", json={"id": ROBOT_ZH, "mark": "X", "passages": [title]})
    pipeline.process([Event(type="withdrawn", id=ROBOT_ZH, revision=1)])
    page, report = (client.get(f"/{kind}/{ROBOT}") for kind in ("filings", "reports"))
    assert f"X on {ROBOT_ZH} has lapsed. The document has been withdrawn" in text_of(page_of(page), "lapsed")
    assert "withdrawn" in text_of(page_of(report), "remarks")
    assert ROBOT_ZH not in text_of(page_of(report), "report") + client.get("/").text
    assert title not in page.text + report.text + client.get(f"/api/feedback/{ROBOT}").text


def test_a_cell_links_to_its_passage_and_a_correction_holds_for_dependent_claims(client, pipeline):
    page = page_of(client.get("/filings/F"))
    cited = page_of(client.get(page.xpath("//td[@class='disclosed']//a[contains(., '[0002]')]/@href")[0]))
    assert "flexing heating plate" in cited.xpath("string(//*[@id='paragraph-0002']//mark)")

    [form] = page.xpath(
        "//form[input[@name='id']/@value='US8930553B2'][contains(input[@name='feature']/@value, 'trap')]"
    )
    page_of(submit(client, form, disclosed="true", passage="3"))
    assert submit(client, form, disclosed="false").status_code == 409
    chart = client.get("/api/charts/F?claim=2").json()
    [cell] = [cell for hit in chart["hits"] for cell in hit["findings"] if cell["corrected"]]
    assert (chart["inherits"], cell["disclosed"], cell["passage"]["text"]) == ([1], True, "A cup takes it.")
    assert "brass spout" in text_of(page_of(client.get("/filings/F?claim=2")), "claim-chart")
    page_of(submit(client, form, seen="1"))
    assert client.get("/api/feedback/F").json()["cells"] == []


def test_the_details_form_saves_what_it_shows_and_refuses_bad_claims(client, pipeline):
    def details():
        return page_of(client.get("/filings/F")).xpath("//form[@class='fields'][input/@value='US8930553B2']")[
            0
        ]

    for claims, cause in [("1-x", "Write claims like"), ("3", "no claim of that number")]:
        assert cause in submit(client, details(), mark="X", claims=claims).text
    offered = details().xpath(".//input[@name='chosen_passages']/@value")[0]
    fields = {"claims": "1", "claims_a": "2", "also": "D", "passages": "fig. 1\r\n", "note": "<b>near</b>"}
    page_of(submit(client, details(), mark="X", chosen_passages=offered, **fields))
    saved = client.get("/api/feedback/F").json()
    assert [saved["marks"][0]["passages"][0]["paragraph"], saved["marks"][0]["passages"][1]] == [
        json.loads(offered)["paragraph"],
        "fig. 1",
    ]
    assert statuses(client) == {"US8930553B2": "X,D; A,D"}
    page_of(submit(client, details()))
    assert client.get("/api/feedback/F").json() == saved


def test_searches_for_a_filing_are_kept_once_and_their_lists_can_mark(client):
    for query in ("q=液冷板&ipc=H01M", "q=液冷板&ipc=H01M&page=2", "q=valve"):
        client.get(
            f"/?{query}&against={COLD_PLATE}",
            headers={"Sec-Fetch-Site": "cross-site" if "valve" in query else "none"},
        )
    [search] = client.get(f"/api/search-history/{COLD_PLATE}").json()["searches"]
    assert (search["q"], search["filters"]) == ("液冷板", {"ipc": ["H01M"]})
    [again] = page_of(client.get(f"/filings/{COLD_PLATE}")).xpath("//*[@id='searches']//form")
    found = page_of(submit(client, again))
    assert found.xpath(f"//*[@id='results']//a[@href='/filings/{COLD_PLATE}#prior-art']")
    client.headers["Referer"] = f"http://localhost/?q=cold&against={COLD_PLATE}"
    assert submit(client, buttons_for(found, "DEMO-105"), mark="X").url.params["q"] == "cold"
    client.headers["Referer"] = "http://[other//other.example"
    assert submit(client, buttons_for(found, "DEMO-105"), mark="X").url.path == f"/filings/{COLD_PLATE}"
    assert [each["id"] for each in client.get(f"/api/marks/{COLD_PLATE}").json()["marks"]] == ["DEMO-105"]


def test_more_like_the_marked_documents_follows_them_and_not_the_filing(client):
    def listed(page):
        return page.xpath("//ol[@class='found']//input[@name='document']/@value")

    client.post(f"/api/marks/{COLD_PLATE}", json={"id": "DEMO-201", "mark": "X"})
    answer = client.get(f"/similar/{COLD_PLATE}")
    first = listed(page_of(answer))
    assert first[0].startswith("DEMO-20") and "DEMO-201" not in first
    submit(client, buttons_for(page_of(answer), first[0]), mark="A")
    assert listed(page_of(client.get(answer.url))) == first
    assert first[0] not in listed(page_of(client.get(f"/similar/{COLD_PLATE}")))
