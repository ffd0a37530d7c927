import json
from itertools import islice

import pytest
from typer.testing import CliRunner

from models.classifiers.classifier import open_classifier
from models.store import save_weights
from patsift.cli import build_app
from patsift.readers import read_rows
from patsift.training.labelled import ipc_records, split_records
from schemas.errors import InvalidInputError, ModelError
from schemas.settings import Settings
from tests.support.classifiers import coded_patents, write_events

QUICK = {
    "default": [],
    "bigru": ["--epochs", "8"],
    "mcfn": ["--epochs", "15", "--freeze"],
    "lda": ["--topics", "10", "--sweeps", "50"],
}


def patsift(*arguments):
    return CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture
def office(home, tiny_albert, tmp_path, monkeypatch):
    monkeypatch.setenv("PATSIFT_ENCODER", str(tiny_albert))
    monkeypatch.chdir(tmp_path)
    for name, count, seed in (("train", 60, 0), ("test", 10, 1)):
        write_events(
            tmp_path / f"{name}.jsonl", coded_patents(count, seed) + coded_patents(count, seed, "zh")
        )
    return tmp_path


def scores(office, *arguments):
    patsift("evaluate", "classification", *arguments, "--output", "scores.json")
    return json.loads((office / "scores.json").read_text())


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.mark.parametrize("method", QUICK)
def test_each_method_trains_saves_loads_and_is_scored(method, office, home, monkeypatch):
    assert "120 labelled records" in patsift(
        "train", "classifier", "train.jsonl", "--method", method, *QUICK[method]
    )
    monkeypatch.setenv("PATSIFT_CLASSIFIER", method)
    levels = scores(office, "test.jsonl")["levels"]
    assert list(levels) == ["section", "class", "subclass", "main_group", "subgroup"]
    assert levels["subclass"]["top1"] >= 0.9
    assert levels["main_group"]["top1"] >= 0.75
    if method in ("default", "lda"):  # The others stop at main groups.
        assert levels["subgroup"]["top1"] >= 0.75
    stem = "classifier" if method == "default" else f"classifier-{method}"
    assert [path.name for path in (home / "models").iterdir()] == [f"{stem}.safetensors"]


@pytest.mark.parametrize("method", ["default", "mcfn", "lda"])
def test_plain_labels_train_too_and_never_displace_the_workers_model(method, office, home, monkeypatch):
    for name, count, seed in (("train", 100, 0), ("test", 10, 1)):
        rows = [f"{one.title} {one.abstract},kind {one.ipc[0][4:6]}" for one in coded_patents(count, seed)]
        (office / f"{name}.csv").write_text("\n".join(["text,label", *rows]))
    patsift("train", "classifier", "train.csv", "--method", method, *QUICK[method])
    monkeypatch.setenv("PATSIFT_CLASSIFIER", method)
    assert scores(office, "test.csv")["levels"]["label"]["top1"] >= 0.9
    [saved] = (home / "models").iterdir()
    assert saved.name.startswith("labels")
    with pytest.raises(ModelError, match="trained on plain labels"):
        open_classifier(Settings(classifier=str(saved)), "any")


def test_a_worse_default_does_not_replace_the_present_one(office, home):
    patsift("train", "classifier", "train.jsonl")
    before = (home / "models/classifier.safetensors").read_bytes()
    # The records held out are right, and all that it learns from is wrong.
    events = coded_patents(60, 2)
    held = {record.document.key for record in split_records(ipc_records(events), 1000)[1]}
    wrong = [{"ipc": [f"C07{'BCDFGHJ'[row % 7]}"]} for row in range(60)]
    spoilt = [one if one.key in held else one.model_copy(update=wrong[row]) for row, one in enumerate(events)]
    assert "stays in use" in patsift("train", "classifier", write_events(office / "spoilt.jsonl", spoilt))
    assert (home / "models/classifier.safetensors").read_bytes() == before


def test_a_killed_default_keeps_its_finished_stages(office, monkeypatch):
    def killed(*_):
        raise RuntimeError("killed")

    with monkeypatch.context() as patch, pytest.raises(RuntimeError, match="killed"):
        patch.setattr("patsift.training.classifier.calibrate", killed)
        patsift("train", "classifier", "train.jsonl", "--output", "mine.safetensors")
    for stage in ("train_svm", "train_profiles", "train_dense"):
        monkeypatch.setattr(f"models.classifiers.ensemble.sources_training.{stage}", killed)
    monkeypatch.setattr("models.encoder.Encoder.embed", killed)
    assert "Saved mine.safetensors" in patsift(
        "train", "classifier", "train.jsonl", "--output", "mine.safetensors"
    )


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([{"id": "1", "title": "A kettle"}], "each needs `ipc` .* or `text` and `label`"),
        ([{"text": "A kettle"}], "each needs `ipc` .* or `text` and `label`"),
        ([{"label": "kettles"}], "each needs `ipc` .* or `text` and `label`"),
        ([{"id": "1", "title": "A kettle", "ipc": ["A47J27/21"]}], "needs 20 labelled records, not 1"),
        ([{"text": "A kettle", "label": "kettles"}] * 30, "two different labels"),
    ],
)
def test_training_names_what_a_file_lacks(rows, cause, office):
    write_rows(office / "poor.jsonl", rows)
    with pytest.raises(InvalidInputError, match=cause):
        patsift("train", "classifier", "poor.jsonl")


def test_the_output_of_a_run_is_scored_by_source_and_plotted(office):
    truths = [("A47J27/21", "north"), ("E06C1/38", "north"), ("A47J37/08", "south")]
    records = [
        {"id": f"N{row}", "title": "x", "ipc": [code], "source": place}
        for row, (code, place) in enumerate(truths)
    ]
    said = {"subclass": [{"symbol": "A47J", "confidence": 0.9}], "routing": "automatic"}
    write_rows(office / "answers.jsonl", records)
    write_rows(office / "run.jsonl", [{"id": row["id"], "classification": said} for row in records])
    figures = scores(office, "answers.jsonl", "--results", "run.jsonl", "--plot", "plot.png")
    assert {source: score["top1"] for source, score in figures["sources"].items()} == {
        "north": 0.5,
        "south": 1,
    }
    assert figures["routing"] == {
        "share_at_95": 0,
        "share_routed": 1,
        "precision_routed": pytest.approx(2 / 3),
    }
    assert (office / "plot.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InvalidInputError, match="lacks 20 of the records"):
        scores(office, "test.jsonl", "--results", "run.jsonl")


def test_a_classifier_that_cannot_be_used_is_refused_with_the_fix(home, tmp_path):
    save_weights(tmp_path / "other.safetensors", {}, {})
    causes = {
        "lda": "train classifier --method lda",
        "svm": "set it to default",
        tmp_path / "other.safetensors": "not a classifier",
    }
    for choice, cause in causes.items():
        with pytest.raises(ModelError, match=cause):
            open_classifier(Settings(classifier=str(choice)), "any")


def test_records_with_only_retired_symbols_are_counted_and_not_scored(office):
    rows = [{"id": code, "title": "x", "ipc": [code]} for code in ("A47J27/21", "H01L29/78")]
    write_rows(office / "answers.jsonl", rows)
    write_rows(office / "run.jsonl", [{"id": row["id"], "classification": {}} for row in rows])
    report = patsift("evaluate", "classification", "answers.jsonl", "--results", "run.jsonl")
    assert "1 records have no right answer in the current IPC" in report


@pytest.mark.parametrize(("language", "subclass", "subgroup"), [("zh", 0.68, 0.53), ("en", 0.65, 0.52)])
def test_the_shipped_model_keeps_its_scores_on_patents_it_never_saw(
    language, subclass, subgroup, shared_data, home, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    write_rows(tmp_path / "dev.jsonl", islice(read_rows(shared_data / language / "dev.jsonl.gz"), 150))
    levels = scores(tmp_path, "dev.jsonl")["levels"]
    assert levels["subclass"]["top1"] >= subclass
    assert levels["subgroup"]["top5"] >= subgroup
