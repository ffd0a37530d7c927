"""The same search from the page, the API and the CSV."""

import csv
import io

from lxml import html

from patsift.desk.web.guard import Access
from tests.support.desk import AWKWARD, client_of

PASSWORD = "twelve letters"


def test_the_page_the_api_and_the_csv_agree(client):
    fields = {"q": "drip NEAR/2 emitter OR 液冷板", "ipc": ["H01M", "A01G"], "sort": "oldest"}
    listing = client.get("/api/search", params=fields).json()
    ids = [document["id"] for document in listing["documents"]]
    assert listing["facets"]["ipc"].keys() >= {"H01M10/00", "A01G25/00"}
    page = html.fromstring(client.get("/", params=fields).text)
    assert page.xpath('//ol[@class="found"]//span[@class="symbol"]/text()') == ids
    assert page.get_element_by_id("reading").findtext("code") == "(drip NEAR/2 emitter) OR 液冷板"
    rows = list(
        csv.DictReader(io.StringIO(client.get("/search.csv", params=fields).content.decode("utf-8-sig")))
    )
    assert [row["id"] for row in rows] == ids
    assert all(row["matched"].startswith(("H01M", "A01G")) and row["by_meaning"] == "False" for row in rows)
    assert client.get("/api/search?q=a&q=b").status_code == 400


def test_the_csv_holds_no_markup(client):
    sheet = client.get("/search.csv", params={"q": "al2o3", "exact": True}).text
    assert AWKWARD.id in sheet and "abstract: Valve of Al2O3 “seals”" in sheet and "<sub>" not in sheet


def test_a_bad_query_and_a_missing_number_are_explained_in_the_examiners_language(client):
    answer = client.get("/", params={"q": "(<b>电池 OR", "lang": "zh"})
    assert answer.status_code == 400 and "括号没有闭合" in answer.text and "(&lt;b&gt;电池 OR<" in answer.text
    assert "索引中没有 US9999999B2" in client.get("/", params={"q": "US9999999B2"}).text


def test_saved_searches_are_each_examiners_own(desk):
    with client_of(desk, Access(password=PASSWORD)) as client:
        li, ann = ("li", PASSWORD), ("ann", PASSWORD)
        page = client.post(
            "/saved-searches?q=ti:drip&year=2026&year=2018", data={"name": "<b>x"}, auth=li
        ).text
        assert "&lt;b&gt;x" in page and "#1" in page
        assert client.get("/saved-searches/1", auth=li).url.query == b"q=ti%3Adrip&year=2026&year=2018"
        assert client.get("/saved-searches/1", auth=ann).status_code == 404
        assert client.get("/api/saved-searches", auth=ann).json() == []
        [first] = client.get("/api/saved-searches", auth=li).json()
        second = client.post("/api/saved-searches", json={"search": {"q": "#1 OR #1"}}, auth=li).json()
        assert (second["number"], second["total"]) == (2, first["total"]) and first["total"]
        assert client.delete("/api/saved-searches/2", auth=li).json() == [first]
        assert 'id="saved"' not in client.post("/saved-searches/1/delete", auth=li).text
