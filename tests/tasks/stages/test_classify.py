"""The shipped default, with the real encoder."""

from contextlib import closing

import pytest

from models.classifiers.classifier import open_classifier
from models.classifiers.ensemble.model import NEIGHBOUR_COUNTS
from models.encoder import embedding_text
from patsift.training.labelled import fill_vectors, ipc_records, split_records
from patsift.training.neighbourhood import with_known_neighbours
from schemas.event import Event
from schemas.patents import scheme
from schemas.settings import Settings
from search import open_index
from search.document import make_document
from search.prior_art.retrieval import retrieve
from search.storage.removal import erase_documents
from tasks.stages.classify import classify, find_neighbours, sample_of, with_neighbours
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
# Additives of electrolytes. With no neighbours, the English battery does not get it.
NEW_SYMBOL = "H01M10/0567"


@pytest.fixture(scope="module")
def documents(loaded_pipeline):
    def embedded(events, side="published"):
        vectors = loaded_pipeline.encoder.embed([embedding_text(event) for event in events])
        return [make_document(side, event, vector) for event, vector in zip(events, vectors, strict=True)]

    return embedded


@pytest.fixture
def classifier(loaded_pipeline):
    return loaded_pipeline.classifier


def neighbours_of(pipeline, filings):
    return find_neighbours(
        pipeline.index, filings, retrieve(pipeline.index, filings, idf=pipeline.reranker.idf)
    )


def classified(pipeline, filings, classifier=None):
    return classify(classifier or pipeline.classifier, filings, neighbours_of(pipeline, filings))


def lookalikes(count=12, **fields):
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


def test_an_empty_index_still_gives_three_symbols_at_each_level(embedded_pipeline, documents):
    events = [*BATTERIES, Event(id="claim", claims=["1. A zzqx."]), Event(id="greek", title="Ωμέγα")]
    results = classified(embedded_pipeline, documents(events, "pending"))
    assert [result.subclass[0].symbol for result in results[:2]] == ["H01M", "H01M"]
    assert [result.routing for result in results[2:]] == ["review", "review"]
    for result in results:
        assert min(map(len, (result.section, result.class_, result.subclass, result.main_group))) >= 3
        assert len(result.subgroup) == 5
    assert [result.main_group[0].symbol for result in results[:2]] == ["H01M10/00"] * 2
    assert all("H01M10/0525" in [one.symbol for one in result.subgroup] for result in results[:2])


def test_the_description_tells_what_a_vague_abstract_does_not(embedded_pipeline, documents):
    vague = {"id": "vague", "title": "Improved unit", "abstract": "A unit has a first and a second part."}
    field = "This relates to beekeeping: a beehive with honeycomb frames, where bees store honey."
    filings = documents([Event(**vague), Event(**vague, description=[field] * 4)], "pending")
    without, with_description = classified(embedded_pipeline, filings)
    assert "A01K" not in [one.symbol for one in without.subclass]
    assert with_description.subclass[0].symbol == "A01K"


def test_an_old_filing_learns_from_later_patents_and_names_them(pipeline, documents):
    # Retrieval finds none of them, since they cannot be cited against it.
    pipeline.index.write(documents(lookalikes(publication_date="2030-01-01")))
    filing = Event(**BATTERIES[0].model_dump() | {"filing_date": "2020-01-01"})
    [result] = classified(pipeline, documents([filing], "pending"))
    assert result.subgroup[0].symbol == NEW_SYMBOL
    named = {one.symbol: one.nearest for one in result.subgroup if one.nearest}
    assert list(named) == [NEW_SYMBOL]
    assert len(named[NEW_SYMBOL]) == 3
    assert set(named[NEW_SYMBOL]) <= {event.id for event in lookalikes()}


def test_no_search_is_made_when_retrieval_found_enough(embedded_pipeline, documents):
    embedded_pipeline.index.write(documents(lookalikes()))
    filings = documents(BATTERIES[:1], "pending")
    retrieved = retrieve(embedded_pipeline.index, filings, idf=embedded_pipeline.reranker.idf)
    [lists] = find_neighbours(None, filings, retrieved)
    assert (len(lists.by_vector), len(lists.by_words)) == (12, 12)


def test_neighbours_retired_symbols_are_neither_suggested_nor_routed(embedded_pipeline, documents):
    transistor = {
        "title": "Field-effect transistor with a trench gate",
        "abstract": "A MOSFET has a source, a drain and a gate oxide in a trench of the substrate.",
    }
    embedded_pipeline.index.write(documents(lookalikes(**transistor, ipc=["H01L29/78"])))
    [result] = classified(embedded_pipeline, documents([Event(id="new", **transistor)], "pending"))
    levels = (result.subclass, result.main_group, result.subgroup, result.secondary)
    assert all(scheme.is_current(one.symbol) for level in levels for one in level)
    assert (result.subclass[0].symbol, result.routing) == ("H10D", "review")


def test_an_erased_patent_is_no_longer_named_beside_a_symbol(pipeline, documents):
    # They are later than the filing, so only its classification names them.
    later = documents(lookalikes(publication_date="2030-01-01"))
    pipeline.index.write(later)
    [outcome] = pipeline.process([Event(**BATTERIES[0].model_dump() | {"filing_date": "2020-01-01"})])
    named = outcome.result.classification.nearest_ids
    [gone, *_] = (document for document in later if document.event.id in named)
    erase_documents(pipeline.index, [gone.summary])
    [stored] = pipeline.index.get([("pending", BATTERIES[0].key)]).values()
    assert stored.result.classification.nearest_ids == named - {gone.event.id}


def test_own_codes_kin_and_unpublished_filings_feed_no_suggestion(embedded_pipeline, documents):
    index = embedded_pipeline.index
    [alone] = classified(embedded_pipeline, documents(BATTERIES[:1], "pending"))
    [declaring] = documents([BATTERIES[0].model_copy(update={"ipc": [NEW_SYMBOL], "family_id": "F"})])
    index.write(
        [declaring, *documents(lookalikes(3, family_id="F")), *documents(lookalikes()[3:], "pending")]
    )
    [result] = classified(embedded_pipeline, [declaring])
    assert result == alone.model_copy(update={"declared": [NEW_SYMBOL]})


def test_another_encoders_vectors_are_not_used_and_that_is_said(embedded_pipeline, documents, caplog):
    classifier = open_classifier(Settings(), "another-encoder")
    assert classifier.name.endswith("words-only")
    assert "patsift train classifier" in caplog.text
    filings = documents(BATTERIES, "pending")
    lists = neighbours_of(embedded_pipeline, filings)
    for filing in filings:
        filing.vector = filing.vector[:7]
    results = classify(classifier, filings, lists)
    assert [result.subclass[0].symbol for result in results] == ["H01M", "H01M"]


def test_training_sees_the_neighbours_that_the_index_would_give(embedded_pipeline, documents):
    events = coded_patents(16)
    records = [
        one._replace(document=found)
        for one, found in zip(ipc_records(events), documents(events), strict=True)
    ]
    embedded_pipeline.index.write([record.document for record in records[1:]])
    lists = neighbours_of(embedded_pipeline, [records[0].document])
    [real] = with_neighbours([sample_of(records[0].document)], lists, embedded_pipeline.classifier)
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
        {one.document.event.family_id for one in part} for part in split_records(ipc_records(events), 10)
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
