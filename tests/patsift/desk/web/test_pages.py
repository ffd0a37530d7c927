import re
import socket
from contextlib import closing
from dataclasses import replace

import pytest

from patsift.desk.web.rendering import path_to
from schemas.event import Event
from schemas.settings import Settings
from search import open_index
from search.storage.revisions import current
from tests.support.desk import AWKWARD, COLD_PLATE, EMITTER
from tests.support.filings import filing, patent, pipeline_over
from tests.support.pages import page_of, rows_of, text_of

PAGES = [
    "/",
    "/?q=valve",
    "/review",
    "/effects",
    "/matrix",
    "/trend",
    f"/filings/{EMITTER}",
    f"/reports/{EMITTER}",
]


def found_ids(page):
    return page.xpath("//ol[@class='found']/li/div/span[@class='symbol']/text()")


@pytest.mark.parametrize(
    ("language", "tag", "word"), [("en", "en", "Work list"), ("zh", "zh-Hans", "待复核")]
)
def test_every_page_speaks_the_browsers_language_and_loads_nothing_from_outside(client, language, tag, word):
    for path in (*PAGES, "/docs", "/filings/DEMO-107"):
        page = page_of(client.get(path, headers={"Accept-Language": f"fr,{language};q=0.9"}))
        assert page.get("lang") == tag
        assert word in page.text_content()
        assert [url for *_, url, _ in page.iterlinks() if not re.match(r"/(?!/)|[?#]", url)] == []


def test_a_chosen_language_is_remembered(client):
    client.get("/?lang=zh")
    assert "没有此编号的申请" in text_of(page_of(client.get("/filings/nothing"), 404), "cause")


def test_search_highlights_and_a_facet_narrows_to_its_count(client):
    page = page_of(client.post("/search", data={"q": "drip emitters", "exact": "true", "ipc": ""}))
    assert {mark.lower() for mark in page.xpath("//mark/text()")} >= {"drip", "emitter"}
    (pending,) = page.xpath("//*[@id='facet-status']//a[@title='Pending']")
    assert pending.text_content() == "Pending1"
    assert found_ids(page_of(client.get(pending.get("href")))) == [EMITTER]


def test_pages_follow_one_another(client):
    page, seen = page_of(client.get("/")), []
    while following := page.xpath("//a[@rel='next']/@href"):
        seen += found_ids(page)
        page = page_of(client.get(following[0]))
    assert len({*seen, *found_ids(page)}) == client.get("/api/search").json()["total"] == 46


def test_a_pasted_claim_stays_out_of_every_url(client):
    claim = "一种电池包液冷板，包括上板、下板和形成于二者之间的蛇形流道，流道内设有扰流柱。" * 130
    response = client.post("/search", data={"q": claim})
    page = page_of(response)
    assert len(claim) > 5000
    assert "DEMO-105" in found_ids(page)
    assert page.xpath("//textarea/text()") == [claim]
    assert not any("q=" in url for url in (str(response.url), *page.xpath("//a/@href")))
    assert "Paste it again" in text_of(page_of(client.get("/?pasted=forgotten"), 410), "cause")


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("ipc=battery", "not an IPC symbol"),
        ("since=01/02/2013", "2026-03-01"),
        ("since=2020&until=2019", "first date is after"),
        ("page=51", "first 1,000"),
        ("page=x", "page:"),
        ("effect=none", "No effect cluster"),
        ("against=none", "No filing"),
    ],
)
def test_a_bad_search_says_why_and_keeps_what_was_typed(client, query, cause):
    page = page_of(client.get(f"/?q=valve&{query}"), 400)
    assert cause in text_of(page, "cause")
    assert page.xpath("//textarea/text()") == ["valve"]
    assert cause in client.get(f"/api/search?{query}").json()["detail"]


def test_a_filings_page_shows_its_result_and_evidence(client, desk):
    filing = current(desk.index, COLD_PLATE)
    page = page_of(client.get(f"/filings/{COLD_PLATE}"))
    assert "H01M Batteries" in text_of(page, "classification")
    assert page.xpath("//table[@class='art']//a[@class='symbol']/text()") == [
        h.id for h in filing.result.prior_art
    ]
    assert all(
        timing in text_of(page, "prior-art") for timing in ("Intermediate (P)", "Conflicting (E)", "Family")
    )
    assert page.xpath("//td[@class='disclosed']")
    assert "DEMO-103" in text_of(page, "claim-chart")
    assert filing.event.abstract[slice(*filing.effects.spans[0])] in "".join(
        page.xpath("//*[@id='text']//mark/text()")
    )
    assert "H01M" not in text_of(page, "effects")


def test_a_loaded_patent_has_a_page_and_a_report_but_no_result(client):
    assert "back file" in text_of(page_of(client.get("/filings/DEMO-202")), "prior-art")
    assert "No document has been marked" in client.get("/reports/DEMO-202").text
    assert client.get("/api/filings/DEMO-202").status_code == 404


def test_an_unpublished_amendment_is_told_from_the_published_text(client, loaded_pipeline, demo_settings):
    with closing(pipeline_over(loaded_pipeline, demo_settings)) as pipeline:
        pipeline.process([Event(type="amended", id="DEMO-202", revision=2, title="Quartz emitter")])
    amended, published = (client.get(f"/filings/DEMO-202{query}").text for query in ("", "?copy=published"))
    assert "Quartz" in amended and "confidential" in amended
    assert "Quartz" not in published and "Pressure-compensating" in published


def test_awkward_text_and_ids_stay_text_everywhere(client):
    for path in (
        "/?q=valve",
        "/?status=pending",
        path_to("filings", AWKWARD.id),
        path_to("reports", AWKWARD.id),
    ):
        page = page_of(client.get(path))
        assert AWKWARD.title in page.text_content()
        assert page.xpath("//script[not(@src)] | //main//img | //b") == []
    assert client.get(path_to("api/filings", AWKWARD.id)).json()["id"] == AWKWARD.id
    (row,) = [row for row in rows_of(client.get("/search.csv?q=valve")) if row["id"] == AWKWARD.id]
    assert (row["title"], row["applicants"]) == (f"'{AWKWARD.title}", f"'{AWKWARD.applicants[0]}")
    download = client.get(path_to("reports", AWKWARD.id), params={"format": "csv"})
    assert re.fullmatch(r'attachment; filename="[\w-]+\.csv"', download.headers["content-disposition"])


def test_an_outage_is_a_503_and_never_an_empty_list(client, desk, monkeypatch):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"http://user:secret@127.0.0.1:{silent.getsockname()[1]}"
        with closing(open_index(Settings(elasticsearch_url=url))) as index, monkeypatch.context() as patch:
            patch.setattr(desk, "index", index)
            answers = [client.get(path) for path in (*PAGES, "/search.csv", "/api/search", "/readyz")]
            assert client.get("/healthz").status_code == 200
    assert {answer.status_code for answer in answers} == {503}
    assert not any("secret" in answer.text for answer in answers)
    assert client.get("/readyz").status_code == 200


def test_a_crash_logs_no_text(client, desk, monkeypatch, caplog):
    def crash(search_request, examiner):
        raise KeyError(search_request.q)

    monkeypatch.setattr(desk, "search", crash)
    assert client.post("/api/search", json={"q": "unpublished"}).status_code == 500
    assert "KeyError" in caplog.text and "unpublished" not in caplog.text


def test_another_offices_earlier_application_is_only_for_information(client, desk, loaded_pipeline):
    pipeline = replace(loaded_pipeline, index=desk.index)
    twin = {"priority_numbers": ["CN201410000001.1"]}
    later = {"filing_date": "2015-01-01", "publication_date": "2016-07-01"}
    grant = {"first_publication_date": "2002-07-10", "first_publication_number": "US20020031415A1"}
    pipeline.load([patent("US20160031415A1", **later), patent("EP3141592A1", **later, **twin)])
    pipeline.load([patent("US9314159B2", publication_date="2016-07-01", **grant)])
    pipeline.process([filing("CN201510000001.5", filing_date="2015-06-01", **twin)])
    headers = {"Accept-Language": "zh"}
    page, report = (
        client.get(f"/{kind}/CN201510000001.5", headers=headers).text for kind in ("filings", "reports")
    )
    assert "仅供参考" in report
    assert "抵触申请" not in page + report
    assert "首次公开（US20020031415A1） 2002-07-10" in page
    assert "EP3141592A1" in page.partition('id="related"')[2]
