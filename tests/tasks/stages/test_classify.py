"""The shipped default, with the real encoder."""

from contextlib import closing

import pytest

from models.classifiers.classifier import open_classifier
from models.classifiers.ensemble.candidates import NEIGHBOUR_COUNTS
from models.encoder import embedding_text
from patsift.training.labelled import fill_vectors, ipc_records, split_records
from patsift.training.neighbourhood import with_known_neighbours
from schemas.event import Event
from schemas.settings import Settings
from search import open_index
from search.document import make_document
from tasks.stages.classify import classify, with_neighbours
from tests.support.classifiers import coded_patents

BATTERIES = [
    Event(
        id="battery-en",
        title="Electrolyte for a lithium secondary battery",
        abstract="An electrolyte with a borate additive protects the cathode of a lithium ion cell.",
    ),
    Event(
        id="battery-zh",
        title="一种锂离子电池电解液",
        abstract="电解液含有硼酸酯添加剂，在正极表面成膜，提高电池的循环寿命。",
    ),
]
# No edition of the IPC has this subclass.
NEW_SYMBOL = "H97Z7/00"


@pytest.fixture(scope="module")
def documents(loaded_pipeline):
    def embedded(events, side="published"):
        vectors = loaded_pipeline.encoder.embed([embedding_text(event) for event in events])
        return [make_document(side, event, vector) for event, vector in zip(events, vectors, strict=True)]

    return embedded


@pytest.fixture
def classifier(loaded_pipeline):
    return loaded_pipeline.classifier


def lookalikes(count=8, **fields):
    base = BATTERIES[0].model_dump()
    return [
        Event(
            **base
            | {"id": f"like-{row}", "title": f"{base['title']} of type {row}", "ipc": [NEW_SYMBOL]}
            | fields
        )
        for row in range(count)
    ]


def test_the_shipped_default_was_trained_for_the_shipped_encoder(classifier):
    assert classifier.method.neighbour_counts == NEIGHBOUR_COUNTS


def test_an_empty_index_still_gives_three_symbols_at_each_level(embedded_pipeline, classifier, documents):
    events = [*BATTERIES, Event(id="claim", claims=["1. A zzqx."]), Event(id="greek", title="Ωμέγα")]
    results = classify(embedded_pipeline.index, classifier, documents(events, "pending"))
    assert [result.subclass[0].symbol for result in results[:2]] == ["H01M", "H01M"]
    assert [result.routing for result in results[2:]] == ["review", "review"]
    for result in results:
        assert min(map(len, (result.section, result.class_, result.subclass, result.main_group))) >= 3


def test_loading_patents_teaches_a_symbol_that_training_never_met(pipeline, classifier, documents):
    # Published after the filing: a date makes no difference to a label.
    pipeline.index.write(documents(lookalikes(publication_date="2030-01-01")))
    filing = BATTERIES[0].model_copy(
        update={"filing_date": lookalikes(1, filing_date="2020-01-01")[0].filing_date}
    )
    [result] = classify(pipeline.index, classifier, documents([filing], "pending"))
    # Its own words say H01M beyond doubt, so the new symbol need only stand beside that.
    assert {one.symbol for one in result.subclass[:2]} == {"H01M", NEW_SYMBOL[:4]}
    assert NEW_SYMBOL in [one.symbol for one in result.main_group[:3]]


def test_own_codes_kin_and_unpublished_filings_feed_no_suggestion(embedded_pipeline, classifier, documents):
    index = embedded_pipeline.index
    [alone] = classify(index, classifier, documents(BATTERIES[:1], "pending"))
    [declaring] = documents([BATTERIES[0].model_copy(update={"ipc": [NEW_SYMBOL], "family_id": "F"})])
    index.write(
        [declaring, *documents(lookalikes(3, family_id="F")), *documents(lookalikes()[3:], "pending")]
    )
    [result] = classify(index, classifier, [declaring])
    assert result == alone.model_copy(update={"declared": [NEW_SYMBOL]})


def test_another_encoders_vectors_are_not_used_and_that_is_said(embedded_pipeline, documents, caplog):
    classifier = open_classifier(Settings(), "another-encoder")
    assert classifier.name.endswith("words-only")
    assert "patsift train classifier" in caplog.text
    filings = documents(BATTERIES, "pending")
    for filing in filings:
        filing.vector = filing.vector[:7]
    results = classify(embedded_pipeline.index, classifier, filings)
    assert [result.subclass[0].symbol for result in results] == ["H01M", "H01M"]


def test_training_sees_the_neighbours_that_the_index_would_give(embedded_pipeline, documents):
    events = coded_patents(31)
    records = [
        one._replace(document=found)
        for one, found in zip(ipc_records(events), documents(events), strict=True)
    ]
    embedded_pipeline.index.write([record.document for record in records[1:]])
    [real] = with_neighbours(embedded_pipeline.index, [records[0].document], NEIGHBOUR_COUNTS)
    [(simulated, _)] = with_known_neighbours(records[:1], records[1:], [1.0])[1.0]
    assert [one.score for one in simulated.by_vector] == pytest.approx(
        [one.score for one in real.by_vector], abs=0.01
    )
    shares = [[one.score / found[0].score for one in found] for found in (simulated.by_words, real.by_words)]
    assert shares[0] == pytest.approx(shares[1], abs=0.02)


def test_no_kin_of_a_held_out_record_is_learned_from():
    events = [
        one.model_copy(update={"family_id": f"F{row // 2}"}) for row, one in enumerate(coded_patents(50))
    ]
    rest, held = (
        {one.document.event.family_id for one in part} for part in split_records(ipc_records(events))
    )
    assert held
    assert rest.isdisjoint(held)


def test_a_vector_is_taken_from_the_index_only_for_the_same_text(loaded_pipeline, documents, tmp_path):
    encoder, settings, stored = loaded_pipeline.encoder, Settings(home=tmp_path), documents(BATTERIES)
    for document in stored:
        document.vector = -document.vector  # Which no encoding would give.
    with closing(open_index(settings, encoder=encoder.name, dimensions=encoder.dimensions)) as index:
        index.write(stored)
    events = [BATTERIES[0], BATTERIES[1].model_copy(update={"title": "电解液"})]
    wanted = [make_document("published", event, None) for event in events]
    fill_vectors(settings, encoder, wanted)
    assert wanted[0].vector @ stored[0].vector > 0.99
    assert wanted[1].vector @ stored[1].vector < 0
