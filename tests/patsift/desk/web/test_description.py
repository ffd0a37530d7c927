from contextlib import closing

import pytest
from lxml import html

from patsift.desk.service import Desk
from schemas.settings import Settings
from tests.support.desk import client_of
from tests.support.filings import patent

DESCRIPTION = [
    {"number": "0001", "heading": "Field", "text": "Kettles <script>alert(1)</script>."},
    {"number": "0002", "heading": "Field", "text": "Scale of CaCO<sub>3</sub> builds up."},
    {"text": "The trap is emptied by hand."},
]


@pytest.fixture
def client(embedded_pipeline, tmp_path):
    embedded_pipeline.load([patent("US3141592A", description=DESCRIPTION), patent("US2718281A")])
    embedded_pipeline.index.refresh()
    with closing(Desk(Settings(home=tmp_path), encoder=embedded_pipeline.encoder)) as desk:
        yield client_of(desk)


def test_the_page_shows_the_description_and_opens_at_a_paragraph(client):
    def section(path):
        return html.fromstring(client.get(path).text).get_element_by_id("description", None)

    whole = section("/filings/US3141592A")
    assert whole.xpath(".//a/text()") == ["[0001]", "[0002]", "¶3"]
    assert whole.xpath(".//h3/text()") == ["Field"]
    assert not whole.xpath(".//script | .//*[@autofocus]")
    for label in ("0002", "¶3"):
        asked = section(f"/filings/US3141592A?paragraph={label}").find_class("asked")
        assert [each.get("id") for each in asked] == [f"paragraph-{label}"]
    assert "no paragraph [<b>9]" in section("/filings/US3141592A?paragraph=<b>9").text_content()
    assert section("/filings/US2718281A") is None
