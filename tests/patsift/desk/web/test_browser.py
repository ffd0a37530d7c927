import io
import os
import shutil
import threading
from dataclasses import replace

import pytest
from pypdf import PdfReader

from patsift.desk.web.app import create_app
from patsift.desk.web.guard import Access
from patsift.desk.web.server import listen, make_server
from search.storage.revisions import current
from tests.support.desk import AWKWARD, COLD_PLATE, TITLES

pytestmark = pytest.mark.browser

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture
def chromium():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET, timeout=120_000)
        yield browser
        browser.close()


@pytest.fixture
def access():
    return Access()


@pytest.fixture
def url(desk, access):
    server = make_server(create_app(desk, access, TITLES))
    with listen("127.0.0.1", 0) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield address
        server.should_exit = True
        thread.join()


def test_from_search_to_a_filing_its_chart_feedback_and_the_report(chromium, url):
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    page = chromium.new_page(locale="en-GB")
    requested, errors = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("pageerror", lambda error: errors.append(error.message))
    page.on("console", lambda message: "Security Policy" in message.text and errors.append(message.text))

    page.goto(url)
    page.get_by_role("textbox", name="Search").fill("液冷板 流量")
    page.keyboard.press("Enter")
    expect(page.locator(".found mark").first).to_be_visible()
    page.locator("#facet-status").get_by_text("Pending").click()
    page.get_by_role("link", name="一种随温度自调节流量的电池包液冷板").click()
    expect(page).to_have_url(f"{url}/filings/{COLD_PLATE}")

    page.get_by_role("link", name="Claim chart").click()
    expect(page.locator("#claim-chart td.disclosed").first).to_be_in_viewport()

    mark = page.locator(".marks:has([value='DEMO-105'])").get_by_role("button", name="Y", exact=True)
    mark.click()
    expect(mark).to_have_attribute("aria-pressed", "true")
    page.get_by_label("Examiner's symbols").fill("a battery")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("Not saved. That is not an IPC symbol")
    page.get_by_role("button", name="Accept H01M", exact=True).first.click()
    expect(page.locator("#classification")).to_contain_text("Reviewed")

    page.get_by_role("link", name="Search report").click()
    expect(page.locator(".cited tbody tr").first).to_contain_text("Y,P")
    expect(page.locator(".cited tbody tr").first).to_contain_text("DEMO-105")
    page.get_by_role("link", name="中文").click()
    expect(page.get_by_role("heading", name="检索报告")).to_be_visible()
    page.emulate_media(media="print")
    expect(page.locator(".masthead")).to_be_hidden()
    expect(page.locator(".cited")).to_be_visible()

    page.emulate_media(media="screen")
    page.goto(f"{url}/review?lang=en")
    accept, waiting = (
        page.locator(".work button").first,
        page.request.get(f"{url}/api/search?routing=review").json(),
    )
    for pressed, total in [("true", waiting["total"] - 1), ("false", waiting["total"])]:
        accept.click()
        expect(accept).to_have_attribute("aria-pressed", pressed)
        assert page.request.get(f"{url}/api/search?routing=review").json()["total"] == total
    page.goto(f"{url}/?q=valve&status=pending")
    page.get_by_role("link", name="HYPERLINK").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(AWKWARD.title)

    assert errors == []
    assert all(address.startswith(url) for address in requested)


@pytest.mark.parametrize("access", [Access(password="long enough password")])
def test_two_examiners_go_from_a_filing_to_an_issued_report(chromium, url, access, desk, loaded_pipeline):
    from playwright.sync_api import expect

    def sign_in(name, width):
        credentials = {"username": name, "password": access.password}
        page = chromium.new_page(
            locale="en-GB", http_credentials=credentials, viewport={"width": width, "height": 800}
        )
        page.on("pageerror", lambda error: errors.append(error.message))
        page.goto(f"{url}/filings/{COLD_PLATE}")
        return page

    def row(page, id):
        return page.locator(f".art tr:has(.marks [value='{id}'])")

    def button(page, id, name):
        return row(page, id).get_by_role("button", name=name, exact=True)

    def fits(page):
        return page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    expect.set_options(timeout=30_000)
    errors = []
    first, second = sign_in("first", 1280), sign_in("second", 390)

    number = first.get_by_label("Cite another document")
    number.fill("DEMO-2")
    button(first, "DEMO-103", "X").dblclick()
    expect(button(first, "DEMO-103", "X")).to_have_attribute("aria-pressed", "true")
    expect(number).to_have_value("DEMO-2")
    number.fill("DEMO-201")
    number.press("Enter")
    expect(first.get_by_role("alert")).to_contain_text("The document is found. Choose its category.")

    button(second, "DEMO-103", "Irrelevant").click()
    expect(second.get_by_role("alert")).to_contain_text("DEMO-103 · X · first")
    expect(button(second, "DEMO-103", "X")).to_have_attribute("aria-pressed", "true")
    details = row(second, "DEMO-105")
    details.get_by_text("Claims, passages and note").click()
    details.get_by_label("Category").select_option("Y")
    details.get_by_label("Claims concerned").fill("1-2")
    details.get_by_label("A Y's partners").fill("DEMO-104")
    assert second.locator("#prior-art .scroll").evaluate("list => list.scrollWidth <= list.clientWidth")
    details.get_by_role("button", name="Save the mark").click()
    expect(second.locator("#changes")).to_contain_text("In combination with DEMO-105")
    assert fits(second)

    # Three marks and away, faster than any answer.
    first.evaluate("""() => {
        const unmarked = id => !["DEMO-103", "DEMO-104", "DEMO-105"].includes(id);
        const forms = [...document.querySelectorAll(".art form.marks")];
        const three = forms.filter(form => unmarked(form.document.value)).slice(0, 3);
        three.forEach(form => form.querySelector("[value=A]").click());
        location.assign("/review");
    }""")
    first.wait_for_url("**/review")
    for _ in range(100):
        if len(first.request.get(f"{url}/api/marks/{COLD_PLATE}").json()["marks"]) == 6:
            break
        first.wait_for_timeout(100)

    second.get_by_role("link", name="Search report").click()
    expect(second.locator(".cited tbody tr")).to_have_count(6)
    second.get_by_role("button", name="Issue the report").click()
    expect(second.locator("#report-signature")).to_contain_text("second")
    assert fits(second)
    with second.expect_download() as download:
        second.get_by_role("link", name="PDF").click()
    text = "".join(
        page.extract_text() for page in PdfReader(io.BytesIO(download.value.path().read_bytes())).pages
    )
    assert "DEMO-103 X first" in text and "DEMO-105 Y,P second" in text and "Draft" not in text

    first.goto(f"{url}/filings/{COLD_PLATE}")
    amendment = {"type": "amended", "claims": ["1. 一种石英液冷板。"]}
    replace(loaded_pipeline, index=desk.index).process(
        [current(desk.index, COLD_PLATE).event.model_copy(update=amendment)]
    )
    button(first, "DEMO-103", "A").click()
    expect(first.get_by_role("alert")).to_contain_text("The claims have been amended")
    expect(first.locator("#text")).to_contain_text("石英")
    expect(first.locator("#lapsed")).to_contain_text("The mark A on DEMO-103 has lapsed")
    assert errors == []


def test_two_examiners_share_the_work_list_and_the_pages_fit_a_phone(chromium, url):
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    first, second = (chromium.new_page(locale="en-GB", viewport={"width": 390, "height": 800}) for _ in "12")
    for page in (first, second):
        page.goto(f"{url}/review")
    waiting = first.locator(".work form").count()
    accept = first.locator(".work button").first
    assert accept.bounding_box()["x"] + accept.bounding_box()["width"] <= 390
    accept.dblclick()
    expect(first.locator("#waiting")).to_contain_text(f"{waiting - 1} filing")
    expect(accept).to_have_attribute("aria-pressed", "true")

    second.locator(".work button").nth(1).click()
    expect(second.locator("#fault")).to_contain_text(f"opened the page: {accept.get_attribute('value')}")
    expect(second.locator("#waiting")).to_contain_text(f"{waiting - 1} filing")

    for path in ("/matrix", "/trend", "/docs", "/effects"):
        first.goto(url + path)
        for width in (1024, 768, 390):
            first.set_viewport_size({"width": width, "height": 800})
            assert first.evaluate("document.documentElement.scrollWidth <= innerWidth"), (path, width)
    assert first.locator("#broad svg:visible text").first.bounding_box()["height"] > 11
