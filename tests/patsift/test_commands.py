"""demo, load, run and show, as a user types them."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from schemas.result import Result
from tests.support.filings import filing, hit_ids, patent, withdrawal

PATSIFT = Path(sys.executable).with_name("patsift")


def write(name, *records):
    lines = [record if isinstance(record, str) else record.to_json() for record in records]
    Path(name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return name


def results_in(text):
    return [Result.model_validate_json(line) for line in text.splitlines()]


def test_load_run_and_show_agree_on_the_contracts_shape(patsift):
    assert patsift("load", write("back.jsonl", patent("US1A"), patent("US2A", "hive"))) == (
        0,
        "Loaded 2.\n",
        "back.jsonl:\n  read: id; title; abstract; filing_date; publication_date\n",
    )
    new = write("new.jsonl", filing("CN202610000001.X", filing_date="2026-03-01"))
    assert patsift("run", new, "--output", "out.jsonl")[:2] == (0, "")
    result = json.loads(Path("out.jsonl").read_bytes())

    assert json.loads(patsift("show", "cn 202610000001.x")[1]) == result
    assert set(result) == {"id", "classification", "prior_art", "effects", "models"}
    assert all(
        len(result["classification"][level]) >= 3 for level in ("section", "class", "subclass", "main_group")
    )
    assert [(hit["id"], hit["timing"]) for hit in result["prior_art"]] == [
        ("US1A", "before"),
        ("US2A", "before"),
    ]
    assert set(result["prior_art"][0]["views"]) == {"title", "abstract", "claims"}


def test_loading_again_resumes(patsift):
    patsift("load", write("part.jsonl", patent("US1A")))
    assert (
        patsift("load", write("all.jsonl", patent("US1A"), patent("US2A")))[1]
        == "Loaded 1; 1 already there.\n"
    )


def test_a_rerun_on_a_back_file_record_is_never_stale(patsift):
    dates = {"filing_date": "2010-01-01", "publication_date": "2011-07-01"}
    patsift("load", write("back.jsonl", patent("US1A"), patent("US2A", "hive"), filing("US9A", **dates)))
    query = write("query.jsonl", filing("US 9 A", **dates))
    [first] = results_in(patsift("run", query, "--top", "1")[1])
    assert (first.id, hit_ids(first)) == ("US 9 A", ["US1A"])

    patsift("load", write("more.jsonl", patent("US3A", "ladder")))
    [second] = results_in(patsift("run", query, "--top", "100")[1])
    assert set(hit_ids(second)) == {"US1A", "US2A", "US3A"}
    assert json.loads(patsift("show", "US9A")[1])["prior_art"] == second.model_dump(mode="json")["prior_art"]


@pytest.mark.parametrize("command", ["run", "load"])
def test_what_arrives_later_is_in_the_stored_result_when_the_command_ends(patsift, command):
    patsift("run", write("first.jsonl", filing("F2", filing_date="2020-06-01")))
    patsift(command, write("second.jsonl", filing("F1", filing_date="2020-01-01")))
    assert hit_ids(Result.model_validate_json(patsift("show", "F2")[1])) == ["F1"]


def test_run_prints_every_valid_filing_in_order_and_names_the_bad_records(patsift):
    records = [filing("B", revision=1), "{broken", filing("A"), withdrawal("A"), '{"id": "C"}', filing("B")]
    status, out, err = patsift("run", write("new.jsonl", *records))
    assert status == 1
    assert [(result.id, bool(result.classification.section)) for result in results_in(out)] == [
        ("B", True),
        ("A", True),
        ("B", True),
    ]
    assert "new.jsonl, line 2: not valid JSON" in err
    assert "new.jsonl, line 5: it has no text" in err
    assert "withdrawn" in patsift("show", "A")[0]


def test_another_encoding_is_one_option_named_in_the_error(patsift):
    Path("back.csv").write_text("公开号,标题\nCN100000001A,会数蜜蜂的蜂箱\n", encoding="gb18030")
    status, _, err = patsift("load", "back.csv")
    assert (status, "--encoding" in err) == (1, True)
    assert patsift("load", "back.csv", "--encoding", "gb18030")[:2] == (0, "Loaded 1.\n")
    assert "back file" in patsift("show", "CN100000001A")[0]


def test_an_output_that_is_an_input_is_refused_and_left_whole(patsift):
    Path("link.jsonl").symlink_to(write("new.jsonl", filing("F1")))
    assert "is also an input" in patsift("run", "new.jsonl", "--output", "link.jsonl")[0]
    assert json.loads(Path("new.jsonl").read_bytes())["id"] == "F1"


def test_an_invalid_setting_is_one_line_that_names_it_without_its_value(patsift, monkeypatch):
    monkeypatch.setenv("PATSIFT_TOP", "plenty")
    message = patsift("show", "F1")[0]
    assert "PATSIFT_TOP" in message
    assert "plenty" not in message
    assert "\n" not in message


def test_show_exits_1_without_a_result_and_neither_it_nor_help_loads_torch(home):
    script = "import sys, patsift.cli\ntry: patsift.cli.main()\nfinally: print('torch' in sys.modules)"
    for arguments, status in ((["--help"], 0), (["show", "F1"], 1)):
        done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
        assert (done.returncode, done.stdout.split()[-1]) == (status, "False")


def test_the_demo_runs_among_a_strangers_modules_ignores_servers_and_leaves_nothing(home, tmp_path):
    folder, scratch = tmp_path / "stranger", tmp_path / "scratch"
    folder.mkdir()
    scratch.mkdir()
    for name in ("tasks.py", "models.py"):
        (folder / name).write_text("raise SystemExit('the wrong module')\n")
    # Opening either of these would fail, with no connection made.
    servers = {"PATSIFT_ELASTICSEARCH_URL": "nonsense", "PATSIFT_BROKER_URL": "nonsense"}
    environment = os.environ | servers | {"TMPDIR": str(scratch), "PYTHONIOENCODING": "ascii"}
    done = subprocess.run(
        [PATSIFT, "demo"],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert all(word in done.stdout for word in ("IPC", "Prior art", "Effects", "before", "conflicting"))
    assert not home.exists()
    assert not [path for path in scratch.rglob("*") if path.is_file()]
    assert sorted(path.name for path in folder.iterdir()) == ["models.py", "tasks.py"]


def test_the_output_is_private_and_an_interrupted_run_keeps_the_earlier_one(patsift, monkeypatch):
    new = write("new.jsonl", filing("F1"))
    Path("out.jsonl").write_text("earlier")

    def interrupted(*_):
        yield Result(id="F1")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("patsift.local.run_filings", interrupted)
        assert patsift("run", new, "--output", "out.jsonl")[0] != 0
    assert Path("out.jsonl").read_text() == "earlier"
    patsift("run", new, "--output", "out.jsonl")
    assert Path("out.jsonl").stat().st_mode & 0o777 == 0o600
    assert not list(Path().glob(".patsift*"))


def test_load_names_what_it_refuses_and_run_names_a_withdrawal_that_loses(patsift):
    status, out, err = patsift("load", write("back.jsonl", '{"id": "A", "type": "filed", "title": "Kettle"}'))
    assert (status, out) == (1, "Loaded 0.\n")
    assert 'A: its type is "filed"' in err
    _, _, err = patsift("run", write("new.jsonl", filing("A", revision=2), withdrawal("A", 1)))
    assert "A: not withdrawn" in err


def test_erase_asks_first_and_refills_the_lists(patsift, monkeypatch):
    patsift("load", write("back.jsonl", patent("US1A"), patent("US2A", "hive")))
    patsift("run", write("new.jsonl", filing("F1")), "--top", "1")
    assert "nothing was erased" in patsift("erase", "US1A", "US3A", "--yes")[0]
    monkeypatch.setattr(sys, "stdin", io.StringIO("n\n"))
    assert patsift("erase", "US1A")[0] == 1
    assert patsift("erase", "us 1 a", "--yes")[:2] == (0, "Erased 1.\n")
    assert hit_ids(Result.model_validate_json(patsift("show", "F1")[1])) == ["US2A"]
