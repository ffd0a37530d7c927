import os
import shutil
import threading

import pytest

from patsift.desk.web.app import create_app
from patsift.desk.web.guard import Access
from patsift.desk.web.server import listen, make_server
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
def url(desk):
    server = make_server(create_app(desk, Access(), TITLES))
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
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Not saved. That is not an IPC symbol")
    page.get_by_role("button", name="Accept H01M", exact=True).first.click()
    expect(page.locator("#classification")).to_contain_text("Reviewed")

    page.get_by_role("link", name="Search report").click()
    expect(page.locator(".cited tbody tr").first).to_contain_text("Y,Pmarked")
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
