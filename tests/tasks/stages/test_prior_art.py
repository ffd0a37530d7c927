import json
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from models.metrics import ndcg, recall
from models.store import own_weights
from patsift.cli import build_app
from patsift.training.reranker import train_reranker
from schemas.event import Event
from schemas.settings import Settings
from search.prior_art.query_terms import QUERY_TERMS, query_terms
from tests.support.filings import drain, filing, hit_ids, patent, pipeline_over, stored_result
from tests.support.patents import synthetic_patents

NEW = filing("NEW", filing_date="2026-01-01")


@pytest.mark.parametrize("late", [False, True])
def test_foreign_art_gets_through_a_crowd_in_the_filings_own_language(pipeline, late):
    crowd = [patent(f"EN-{number}", title=f"Kettle, model {number}") for number in range(40)]
    foreign = patent(
        "ZH", title="自动除垢的电热水壶", abstract="电热水壶的加热盘在烧开后弯曲，使水垢开裂脱落。"
    )
    unrelated = patent("ZH-OTHER", title="蜂箱", abstract="蜂箱入口的红外门对蜜蜂计数。")
    pipeline.load([*crowd, unrelated, *([] if late else [foreign])])
    pipeline.process([NEW])
    pipeline.load([foreign])
    drain(pipeline)
    result = stored_result(pipeline, "NEW")
    assert "ZH" in hit_ids(result)
    assert "ZH-OTHER" not in hit_ids(result)
    scores = [hit.score for hit in result.prior_art]
    assert scores == sorted(scores, reverse=True)


@pytest.mark.parametrize(
    "secret",
    [
        Event(
            id="SECRET", title="自动除垢的电热水壶", abstract="电热水壶的加热盘在烧开后弯曲，使水垢开裂脱落。"
        ),
        filing("SECRET", title="Heating plate", abstract="A hob flexes its plate."),
    ],
)
def test_unpublished_art_that_is_no_hit_shapes_no_number_on_the_published_side(
    loaded_pipeline, tmp_path, secret
):
    new = filing("NEW", type="published")

    # Two indexes, since a rewritten document's old version still counts in BM25's statistics.
    def published_side(home, *events):
        with closing(pipeline_over(loaded_pipeline, Settings(home=tmp_path / home))) as pipeline:
            pipeline.top = 2
            pipeline.load([patent(f"EN-{number}", title=f"Kettle, model {number}") for number in range(3)])
            pipeline.process(events)
            document = pipeline.index.get([("published", new.key)])["published", new.key]
        return document.result.prior_art, document.depends_on

    assert published_side("with", secret, new) == published_side("without", new)


def test_what_a_similar_patent_cited_rises_under_any_spelling_of_its_number(pipeline):
    twins = [patent(id, "ladder") for id in ("US5000001A", "US5000002A")]
    pipeline.load([*twins, patent("CITER", cited=["US 5,000,002", "US9999999"])])
    [outcome] = pipeline.process([NEW])
    assert hit_ids(outcome.result) == ["CITER", "US5000002A", "US5000001A"]
    assert outcome.result.prior_art[1].cited_by == ["CITER"]


def test_what_a_similar_patent_cited_reaches_the_result_however_late_and_far_it_is(pipeline):
    pipeline.top = 3
    crowd = [patent(f"EN-{number}", title=f"Kettle, model {number}") for number in range(3)]
    citers = [patent(f"CITER-{number}", cited=["US5000001"]) for number in range(12)]
    pipeline.load([*crowd, *citers])
    pipeline.process([NEW])
    pipeline.load([patent("US5000001A", "ladder")])
    drain(pipeline)
    assert "US5000001A" in hit_ids(stored_result(pipeline, "NEW"))


def test_a_family_known_only_through_the_filings_other_publication_is_still_its_own(pipeline):
    own = patent("US20010000001A1", application_number="09/123,456", family_id="77")
    pipeline.load([own, patent("EP1000001A1", family_id="77"), patent("OTHER")])
    [outcome] = pipeline.process([filing("US7000001B2", application_number="09/123,456")])
    assert hit_ids(outcome.result) == ["OTHER"]


def test_a_family_is_shown_by_the_member_that_an_examiner_can_do_most_with(pipeline):
    late = patent("LATE", family_id="7", filing_date="2025-06-01", publication_date="2026-12-01")
    pipeline.load([late, patent("EARLY", "ladder", family_id="7")])
    [hit] = pipeline.process([NEW])[0].result.prior_art
    assert (hit.id, hit.timing, hit.family) == ("EARLY", "before", ["LATE"])


def test_a_filing_with_no_telling_word_still_gets_hits(pipeline):
    pipeline.load([patent("OLD")])
    assert hit_ids(pipeline.process([Event(id="NEW", title="The 1 of a 2")])[0].result) == ["OLD"]


@given(st.text(max_size=2000))
def test_any_text_gives_a_query_within_the_clause_limit(text):
    terms = query_terms(text)
    assert len(terms) <= QUERY_TERMS
    assert all(weight > 0 and term.split() == [term] for term, weight in terms.items())


def test_scores_of_a_list():
    assert ndcg([True, True], 2) == 1
    assert ndcg([False, True], 1) == pytest.approx(0.6309, abs=1e-4)
    assert ndcg([False] * 10 + [True], 1) == 0
    assert recall([True, False, True], 4, 2) == 0.25


def test_a_new_matcher_is_kept_only_if_it_beats_the_current_one(embedded_pipeline, tmp_path):
    embedded_pipeline.load([event.model_copy(update={"cited": []}) for event in synthetic_patents(80)])
    settings = Settings(home=tmp_path)

    def train():
        options = {"form": "terms", "max_patents": 1000, "ipc_queries": 1000}
        return train_reranker(embedded_pipeline.index, settings, [], set(), **options)

    first = train()
    assert first.trained > max(first.current, first.retrieval)
    saved = own_weights(settings, "matcher").stat().st_mtime_ns
    assert not train().kept
    assert own_weights(settings, "matcher").stat().st_mtime_ns == saved


def test_evaluate_scores_the_index_and_saved_results_by_field(embedded_pipeline, tmp_path, monkeypatch):
    embedded_pipeline.load([patent("OLD"), patent("FAR", "hive"), NEW])
    citations, results = tmp_path / "citations.jsonl", tmp_path / "results.jsonl"
    citations.write_text(json.dumps({"query": "NEW", "cited": ["OLD"], "field": "kitchen"}))
    results.write_text(json.dumps({"id": "NEW", "prior_art": [{"id": "FAR"}, {"id": "OLD"}]}))
    monkeypatch.setenv("PATSIFT_HOME", str(tmp_path))

    def kitchen(*options):
        done = CliRunner().invoke(build_app(), ["evaluate", "citations", str(citations), *options])
        return done.stdout.splitlines()[-1].split()[:3]

    assert kitchen() == ["kitchen", "1", "1.000"]
    assert kitchen("--results", str(results)) == ["kitchen", "1", "0.631"]
