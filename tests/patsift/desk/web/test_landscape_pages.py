"""The landscape and the work list as pages, on both indexes."""

import re
from dataclasses import replace

import pytest

from patsift.desk.web.guard import Access
from search.storage.revisions import current
from tests.support.desk import EMITTER, client_of
from tests.support.pages import page_of, rows_of, submit, text_of


@pytest.fixture
def client(desk_on_each_index):
    with client_of(desk_on_each_index) as opened:
        yield opened


def test_each_bubble_bar_and_cell_opens_as_many_patents_as_it_counts(client):
    for path, links in {
        "/effects?status=published": "//*[@id='broad']//svg[1]/a",
        "/matrix?ipc=H01M&ipc=A01G&level=class": "//td/a",
        "/matrix?q=battery&level=subgroup": "//td/a",
        "/trend?ipc=H": "//td/a",
    }.items():
        found = page_of(client.get(path)).xpath(links)
        assert len(found) > 1
        for link in (found[0], found[len(found) // 2], found[-1]):
            listed = client.get(link.get("href").replace("/", "/api/search", 1)).json()
            assert listed["total"] == int(link.findtext("text") or link.text)


def test_the_views_the_exports_and_the_api_agree(client):
    search = {"q": "battery OR emitter OR 电池"}
    whole = client.post("/api/landscape", json=search | {"level": "subgroup"}).json()
    assert 0 < whole["total"] < client.get("/api/search").json()["total"]
    page = page_of(client.post("/landscape/trend", data=search))
    assert text_of(page, "total") == f"{whole['total']} documents"
    assert page.xpath("//nav/a[starts-with(@href, '/matrix?q=battery')]")
    years = rows_of(client.get(page.get_element_by_id("export").get("href")))
    assert {row["year"]: int(row["patents"]) for row in years if row["series"] == "all"} == whole["trend"][
        "all"
    ]
    cells = rows_of(client.get("/matrix.csv", params=search | {"level": "subgroup"}))
    assert len(cells) == len(whole["matrix"]) > 0
    assert client.get("/api/matrix", params=search | {"level": "subgroup"}).json() == whole["matrix"]
    assert client.get("/api/effects", params=search).json() == whole["effects"]


def test_a_specific_effect_lists_its_patents(client, desk_on_each_index):
    index = desk_on_each_index.index
    first = current(index, "DEMO-201")
    index.write([replace(first, event=first.event.model_copy(update={"id": "TWIN"}), version=None)])
    search = {"ipc": first.event.ipc[0]}
    page = page_of(client.get("/effects", params=search))
    shown = [
        page.get_element_by_id(link[1:]).xpath(".//a/text()")
        for link in page.xpath("//*[@id='specific']//svg[1]/a/@href")
    ]
    assert any({"DEMO-201", "TWIN"} <= set(members) for members in shown)
    whole = client.post("/api/landscape", json=search).json()
    assert [effect["members"] for effect in whole["specific_effects"]] == shown
    exported = [row["id"] for row in rows_of(client.get("/effects.csv", params=search)) if row["id"]]
    assert exported == [id for members in shown for id in members]


def test_the_api_takes_every_symbol_and_refuses_a_misspelt_parameter(client):
    cells = client.get("/api/matrix?ipc=H01M&ipc=A01G&level=subclass").json()
    assert {cell["symbol"] for cell in cells} == {"H01M", "A01G"}
    for path in ("/api/matrix?levle=class", "/api/matrix?level=group", "/api/effects?ipcs=H"):
        assert client.get(path).status_code == 400
    kept = page_of(client.get("/matrix?q=(valve AND"), 400)
    assert kept.xpath("//textarea/text()") == ["(valve AND"]


def test_two_examiners_on_the_work_list(client, desk_on_each_index):
    li, okafor = (client_of(desk_on_each_index, Access(password="long enough password")) for _ in range(2))
    li.auth, okafor.auth = ("Li", "long enough password"), ("Okafor", "long enough password")
    before = page_of(li.get("/review?size=1"))
    [form] = before.xpath("//*[@id='work']//form")
    first, second, *_ = form.xpath(".//button/@value")
    following = page_of(li.get(before.xpath("//a[@rel='next']/@href")[0])).xpath("//a[@class='title']/@href")

    after = page_of(submit(li, form, accept=first))
    counts = [int(re.match(r"\d+", text_of(page, "waiting"))[0]) for page in (before, after)]
    assert counts[1] == counts[0] - 1
    again = page_of(li.get(before.xpath("//a[@rel='next']/@href")[0]))
    assert again.xpath("//a[@class='title']/@href") == following != []
    assert f"{first} · Li" in text_of(page_of(submit(okafor, form, accept=second), 409), "cause")


def test_a_corrected_filing_moves_on_the_heat_map(client):
    def form():
        return page_of(client.get(f"/filings/{EMITTER}")).get_element_by_id("symbols").getparent()

    def rows():
        return {cell["symbol"] for cell in client.get(f"/api/matrix?level=subclass&q={EMITTER}").json()}

    assert rows() == {"A01G"}
    submit(client, form(), symbols="F16K 1/00")
    assert rows() == {"F16K"}
    client.headers["Accept-Language"] = "zh"
    refusal = text_of(page_of(submit(client, form(), symbols="A45D999/77"), 400), "cause")
    assert refusal == "现行 IPC 中没有该分类号： A45D 999/77"
    submit(client, form(), symbols="")
    assert rows() == {"A01G"}
