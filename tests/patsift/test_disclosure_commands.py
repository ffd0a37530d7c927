import json
from itertools import permutations

import pytest
from typer.testing import CliRunner

from patsift.cli import build_app
from schemas.errors import InvalidInputError

PARTS = ["lever", "nozzle", "piston", "hinge", "magnet", "filter", "pulley", "blade"]


@pytest.fixture
def files(tmp_path, monkeypatch):
    """An office's patents, with labels: a feature is disclosed by its own claim and not by the next."""
    monkeypatch.setenv("PATSIFT_HOME", str(tmp_path))
    patents, labels = [], []
    for use in ("training", "calibration", "held_out"):
        claims = [f"a {one} carries the {other}" for one, other in permutations(PARTS, 2)]
        patents += [{"id": f"{use}-{at}", "claims": [claim]} for at, claim in enumerate(claims)]
        for at, claim in enumerate(claims):
            for other, disclosed in ((at, "yes"), ((at + 1) % len(claims), "no")):
                feature = {"filing": f"{use}-{at}", "feature": [0, 0, len(claim)]}
                passage = {"hit": f"{use}-{other}", "passage": ["claims", 0, 0, len(claims[other])]}
                labels.append(feature | passage | {"disclosed": disclosed, "use": use})
    for name, rows in (("patents", patents), ("labels", labels)):
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return [str(tmp_path / "patents.jsonl"), "--labels", str(tmp_path / "labels.jsonl")]


def run(*arguments):
    return CliRunner().invoke(build_app(), arguments, catch_exceptions=False).stdout


def test_a_judge_trained_on_an_offices_labels_is_the_one_that_is_scored(files, tmp_path):
    assert "Saved" in run("train", "disclosure", *files)
    assert len(list(tmp_path.rglob("disclosure.safetensors"))) == 1
    scores = json.loads(run("evaluate", "disclosure", *files))
    assert (scores["language"], scores["cells"], scores["disclosed"]) == ("en", 112, 56)
    assert scores["auc"] > 0.95


@pytest.mark.parametrize("command", ["train", "evaluate"])
def test_patents_that_no_label_names_are_refused(files, command):
    with pytest.raises(InvalidInputError, match="needs"):
        run(command, "disclosure", files[0])
