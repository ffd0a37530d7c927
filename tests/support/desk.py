"""The desk over the demo's fictional patents, plus one filing made of awkward text."""

import shutil
from contextlib import closing
from dataclasses import replace

import pytest

from patsift.commands.demo import DATA
from patsift.readers.input_files import InputFiles
from schemas.event import Event
from schemas.settings import Settings
from search import open_index

COLD_PLATE, EMITTER, DRIP_MONITOR, ROBOT, ROBOT_ZH, FIRMWARE = (f"DEMO-2026-00{n}" for n in range(1, 7))
TITLES = {"H01M": {"zh": "电池", "en": "BATTERIES"}, "A01G": {"en": "Watering"}}
AWKWARD = Event(
    id="PCT/../XX 2026/0.1?#%<b>",
    title='=HYPERLINK("x") <script>alert(1)</script> valve',
    abstract="Valve of Al<sub>2</sub>O<sub>3</sub> &ldquo;seals&rdquo; <img src=x onerror=alert(1)>\x1b[2J.",
    claims=["1. A valve comprising: a stem </textarea><script>alert(1)</script>; and a seal of graphite."],
    applicants=['@"><script>alert(1)</script>'],
    filing_date="2026-04-01",
)


def fill(loaded_pipeline, settings):
    from patsift.local import load_back_file, run_filings
    from tests.support.filings import pipeline_over

    with closing(pipeline_over(loaded_pipeline, settings)) as pipeline:
        list(load_back_file(pipeline, list(InputFiles([DATA / "backfile.jsonl"], "utf-8"))))
        list(run_filings(pipeline, [*InputFiles([DATA / "filings.jsonl"], "utf-8"), AWKWARD], 64))
    return settings


def client_of(desk, access=None):
    from fastapi.testclient import TestClient

    from patsift.desk.web.app import create_app
    from patsift.desk.web.guard import Access

    return TestClient(create_app(desk, access or Access(), TITLES), base_url="http://localhost")


@pytest.fixture(scope="session")
def demo_home(loaded_pipeline, tmp_path_factory):
    return fill(loaded_pipeline, Settings(home=tmp_path_factory.mktemp("demo"))).home


@pytest.fixture
def demo_settings(demo_home, home):
    """A copy of the demo's index in PATSIFT_HOME, which the test may change."""
    shutil.copytree(demo_home, home)
    return Settings()


@pytest.fixture
def desk(demo_settings, loaded_pipeline):
    from patsift.desk.service import Desk

    with closing(Desk(demo_settings, encoder=loaded_pipeline.encoder)) as opened:
        yield opened


@pytest.fixture
def client(desk):
    with client_of(desk) as opened:
        yield opened


@pytest.fixture
def desk_on_each_index(demo_home, index_settings, loaded_pipeline):
    """The demo's documents and cluster map, once in each kind of index."""
    from patsift.desk.service import Desk

    with (
        closing(open_index(Settings(home=demo_home))) as demo,
        closing(Desk(index_settings, encoder=loaded_pipeline.encoder)) as opened,
    ):
        assert all(opened.index.write([replace(document, version=None) for document in demo.scan()]))
        records = demo.read_records("effects")
        opened.index.put_records("effects", {key: record.body for key, record in records.items()})
        yield opened
