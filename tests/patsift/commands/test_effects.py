import json
from itertools import cycle, islice

import pytest

from models.effects.extraction.labels import ENGLISH_DEV_LABELS, SHIPPED_LABELS, read_labels
from models.effects.extraction.model import PatentText
from models.effects.scores import span_score
from models.encoder.files import DEFAULT_BASE
from patsift.commands import effects as commands
from patsift.commands.options import training_events
from schemas.errors import InvalidInputError
from schemas.patents.numbers import document_key
from schemas.settings import Settings
from tasks.stages.effects import effects_of, load_effects
from tests.support.effects import STRUCTURE

BENEFITS = ["提高了密封性", "降低了成本", "延长了使用寿命", "手轮不结霜花"]


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def patents(count):
    benefits = islice(cycle(BENEFITS), count)
    return [
        {"id": f"p{n}", "title": f"阀门{n}", "abstract": STRUCTURE + text} for n, text in enumerate(benefits)
    ]


def test_training_keeps_what_the_shipped_model_knew_and_learns_the_offices_kind(home, tmp_path, effect_model):
    own = [{"id": f"p{n}", "spans": [[len(STRUCTURE), 99, ["frost"]]]} for n in range(3, 200, 4)]
    commands.train(
        [write(tmp_path / "back.jsonl", patents(200))], [write(tmp_path / "own.jsonl", own)], epochs=3
    )
    model = load_effects(Settings())
    assert model.name != effect_model.name
    readings = model.read([PatentText("阀门", STRUCTURE + text) for text in BENEFITS])
    assert [reading.spans[0][0] for reading in readings] == [len(STRUCTURE)] * 4
    assert len({effects_of(model.first_map, reading)[0].cluster for reading in readings}) == 4
    # The old map still serves the new model.
    assert "better sealing" in effects_of(effect_model.first_map, readings[0])[0].label


def test_an_encoder_can_sit_under_the_clause_classifier(home, tmp_path):
    rows = [row | {"abstract": row["abstract"][len(STRUCTURE) - 9 :]} for row in patents(200)]
    commands.train([write(tmp_path / "back.jsonl", rows)], epochs=1, tune_encoder=True)
    model = load_effects(Settings())
    assert model.network.encoder is not None
    assert model.read([PatentText("阀门", rows[0]["abstract"])])[0].spans == [(9, 15)]


def test_a_teacher_needs_english_labels(home, tmp_path):
    with pytest.raises(InvalidInputError, match="teacher needs English"):
        commands.train([write(tmp_path / "back.jsonl", patents(200))], teacher=DEFAULT_BASE)


def test_training_refuses_too_few_patents_and_faulty_labels(home, tmp_path):
    few = write(tmp_path / "back.jsonl", patents(3))
    with pytest.raises(InvalidInputError, match="needs 200 patents"):
        commands.train([few])
    with pytest.raises(InvalidInputError, match="line 2"):
        commands.train([few], [write(tmp_path / "own.jsonl", [{"id": "a", "spans": []}, {"id": "b"}])])


def test_evaluation_scores_the_model_or_a_runs_output(tmp_path, capsys):
    kinds = ["sealing", "cost", "other"]
    rows = [
        row | {"spans": [[len(STRUCTURE), len(row["abstract"])]], "effects": [kind]}
        for row, kind in zip(patents(3), kinds, strict=True)
    ]
    answers = write(tmp_path / "answers.jsonl", rows)
    commands.evaluate(answers)
    printed = capsys.readouterr().out
    assert "character F1 1.000" in printed
    assert "the 2 with a named kind: F-measure 1.000" in printed

    lumped = [{"id": row["id"], "effects": {"cluster": "1"}} for row in rows]
    commands.evaluate(answers, write(tmp_path / "out.jsonl", lumped))
    assert "F-measure 0.667" in capsys.readouterr().out
    with pytest.raises(InvalidInputError, match="lacks 1"):
        commands.evaluate(answers, write(tmp_path / "out.jsonl", lumped[1:]))
    with pytest.raises(InvalidInputError, match="`spans`"):
        commands.evaluate(write(tmp_path / "bare.jsonl", patents(1)))


def test_the_shipped_model_keeps_its_scores_on_patents_it_never_saw(shared_data, capsys):
    dev = shared_data / "effects/zh_dev.jsonl"
    keys = {document_key(json.loads(line)["id"]) for line in dev.read_bytes().splitlines()}
    assert keys.isdisjoint(read_labels(SHIPPED_LABELS))
    commands.evaluate(dev)
    spans, clusters = capsys.readouterr().out.splitlines()
    assert float(spans.split("F1 ")[1][:5]) >= 0.85
    assert float(clusters[-5:]) >= 0.61


def test_the_shipped_model_keeps_its_english_score(shared_data, effect_model):
    labels = read_labels(ENGLISH_DEV_LABELS)
    assert labels.keys().isdisjoint(read_labels(SHIPPED_LABELS))
    events = [event for event in training_events([shared_data / "en/dev.jsonl.gz"]) if event.key in labels]
    found = effect_model.read([PatentText(event.title, event.abstract) for event in events])
    truth = [labels[event.key].reference(event).spans for event in events]
    assert len(events) == 300
    assert span_score(zip(truth, (one.spans for one in found), strict=True)).f1 >= 0.73
