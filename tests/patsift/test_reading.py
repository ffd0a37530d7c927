"""The reading options of load, run and publish, and the report that they end with."""

from contextlib import closing
from pathlib import Path

import pytest

from schemas.settings import Settings
from search import open_index
from search.storage.revisions import current

TABLE = "Ref,Heading,Title,Lodged,Inventor\nEP2718281A1,Oar lock,Dr,05/03/2014,A\nD-7,Oar,Dr,,B\n"
MENDED = ("--column", "id=ref", "--column", "title=Heading", "--column", "filing_date=Lodged")


@pytest.mark.parametrize("command", ["load", "run", "publish"])
def test_check_reports_and_stores_nothing(patsift, home, monkeypatch, command):
    monkeypatch.delattr("tasks.wiring.open_pipeline")
    Path("a.csv").write_text(TABLE)
    status, out, err = patsift(command, "a.csv", "--check", *MENDED, "--date-order", "mdy")
    assert (status, out) == (0, "Read 2; nothing was stored or sent.\n")
    assert "read: Ref -> id; Heading -> title; Lodged -> filing_date\n  ignored: Title; Inventor" in err
    assert "2 with no publication date; 1 with no filing date; 1 with no date at all; 1 with a number" in err
    assert not list(home.glob("*"))


def test_load_follows_the_options_and_ends_with_the_report(patsift):
    Path("a.csv").write_text(TABLE)
    assert "--column FIELD=HEADER" in patsift("load", "a.csv")[2]
    status, _, err = patsift("load", "a.csv", *MENDED, "--date-order", "mdy")
    assert (status, "ignored: Title; Inventor" in err) == (0, True)
    with closing(open_index(Settings())) as index:
        event = current(index, "EP2718281A1").event
    assert (event.title, str(event.filing_date)) == ("Oar lock", "2014-05-03")


@pytest.mark.parametrize(
    ("option", "message"),
    [
        (("--column", "colour=Title"), "FIELD is one of"),
        (("--column", "abstract=Gist"), "no file has that column"),
        (("--date-order", "dym"), "is unknown"),
        (("--date-order", "mdy"), "does not fit"),
    ],
)
def test_a_wrong_option_is_named(patsift, option, message):
    Path("a.csv").write_text("id,title,filed\nF-1,Oar,25/03/2014")
    status, _, err = patsift("load", "a.csv", "--check", *option)
    assert status
    assert message in f"{status}{err}"
