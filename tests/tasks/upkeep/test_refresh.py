"""A document that arrives later still reaches the results that it affects."""

from contextlib import closing, suppress
from dataclasses import replace

import pytest
from elasticsearch import Elasticsearch

from patsift.local import refresh_all, run_filings
from schemas.settings import Settings
from search.document import NEEDS_RESULT
from search.storage.backlog import refresh_backlog
from search.storage.revisions import current
from tasks.upkeep.refresh import refreshed
from tests.support.filings import (
    drain,
    filing,
    hit_ids,
    named_ids,
    patent,
    pipeline_over,
    stored_result,
    withdrawal,
)
from tests.support.indexes import wipe_elasticsearch
from tests.support.interference import Interfering, KilledError, dying

LATE, EARLY = {"filing_date": "2020-06-01"}, {"filing_date": "2020-01-01"}


def one_full_list(pipeline):
    """F1's list has no room."""
    pipeline = replace(pipeline, top=1)
    pipeline.load([patent("P1", "ladder")])
    pipeline.process([filing("F1", **LATE)])
    drain(pipeline)
    return pipeline


@pytest.mark.parametrize("way", ["process", "load"])
def test_an_earlier_document_that_arrives_later_displaces_a_weaker_hit(pipeline, way):
    pipeline = one_full_list(pipeline)
    getattr(pipeline, way)([filing("EARLIER", **EARLY)])
    drain(pipeline)
    assert hit_ids(stored_result(pipeline, "F1")) == ["EARLIER"]


def test_a_list_with_room_takes_any_citable_arrival_and_keeps_its_length_limit(pipeline):
    replace(pipeline, top=2).process([filing("F1", **LATE)])
    pipeline.load([patent(f"P{n}", "hive") for n in range(3)])
    refresh_all(pipeline)
    assert len(hit_ids(stored_result(pipeline, "F1"))) == 2


def test_a_published_filing_gains_an_unpublished_hit_on_the_pending_side_only(pipeline):
    pipeline.process([filing("F1", type="published", **LATE)])
    pipeline.process([filing("EARLIER", **EARLY)])
    drain(pipeline)
    assert hit_ids(stored_result(pipeline, "F1")) == ["EARLIER"]
    assert [hit_ids(document.result) for document in pipeline.index.scan(sides=["published"])] == [[]]


@pytest.mark.parametrize(
    "change", [withdrawal("EARLIER"), filing("EARLIER", revision=1, filing_date="2021-01-01")]
)
def test_the_list_fills_again_when_a_hit_is_withdrawn_or_redated(pipeline, change):
    pipeline = one_full_list(pipeline)
    pipeline.process([filing("EARLIER", **EARLY)])
    drain(pipeline)
    pipeline.process([change])
    drain(pipeline)
    assert hit_ids(stored_result(pipeline, "F1")) == ["P1"]


def test_no_result_waits_for_an_arrival_that_is_too_late_repeated_or_already_seen(embedded_pipeline):
    pipeline, filings = embedded_pipeline, [filing("F1", **LATE), filing("F2", **LATE)]
    list(run_filings(pipeline, filings, batch_size=1))
    pipeline.process([filing("TOO-LATE", filing_date="2021-01-01"), *filings])
    assert refresh_backlog(pipeline.index).size() == 0


def test_an_arrival_marks_only_its_nearest_results_even_if_every_list_is_short(embedded_pipeline):
    pipeline = replace(embedded_pipeline, rerank=0)
    later = {"filing_date": "2030-01-01", "publication_date": "2031-07-01"}
    pipeline.load([patent(f"P{n}", "ladder", **later) for n in range(500)])
    pipeline.process([filing("F1", **LATE), *(filing(f"H{n}", "hive", **LATE) for n in range(40))])
    pipeline.load([patent("EARLIER")])
    backlog = refresh_backlog(pipeline.index)
    assert backlog.read(["F1"])
    assert backlog.size() < 20


def test_many_arrivals_cost_a_result_one_ranking(embedded_pipeline):
    pipeline = one_full_list(embedded_pipeline)
    pipeline.load([patent(f"E{n}") for n in range(150)])
    assert list(iter(pipeline.refresh, 0)) == [1]


def test_an_arrival_reaches_all_its_near_copies(embedded_pipeline):
    pipeline = replace(embedded_pipeline, top=1, rerank=0)
    pipeline.load([patent(f"P{n}", "ladder") for n in range(200)])
    pipeline.process([filing(f"F{n}", family_id="1", **LATE) for n in range(60)])
    pipeline.load([patent("EARLIER")])
    drain(pipeline)
    assert {hit_ids(document.result)[0] for document in pipeline.index.scan(NEEDS_RESULT)} == {"EARLIER"}


@pytest.mark.parametrize("moment", range(5))
def test_a_refresh_that_is_killed_loses_nothing(embedded_pipeline, moment):
    pipeline = one_full_list(embedded_pipeline)
    pipeline.load([patent("EARLIER")])
    with suppress(KilledError):
        drain(replace(pipeline, index=dying(pipeline.index, moment)))
    drain(pipeline)
    assert hit_ids(stored_result(pipeline, "F1")) == ["EARLIER"]


@pytest.mark.parametrize("writes", [1, 2, 3])
def test_what_an_interrupted_command_leaves_undone_waits_in_the_backlog(embedded_pipeline, writes):
    pipeline = one_full_list(embedded_pipeline)
    with pytest.raises(KilledError):
        replace(pipeline, index=dying(pipeline.index, writes)).load([patent("EARLIER")])
    with pytest.raises(KilledError):
        replace(pipeline, index=dying(pipeline.index, writes)).store_only([filing("F2", **LATE)])
    assert refresh_backlog(pipeline.index).size() >= 2
    pipeline.load([patent("EARLIER")])
    refresh_all(pipeline)
    assert all("EARLIER" in hit_ids(document.result) for document in pipeline.index.scan(NEEDS_RESULT))


def test_a_stale_result_is_ranked_again_when_it_is_opened(pipeline):
    pipeline = one_full_list(pipeline)
    pipeline.load([patent("EARLIER")])
    opened = refreshed(
        pipeline.index, current(pipeline.index, "F1"), pipeline.encoder, pipeline.reranker, Settings()
    )
    assert hit_ids(opened.result) == hit_ids(stored_result(pipeline, "F1")) == ["EARLIER"]
    assert refresh_backlog(pipeline.index).size() == 0


@pytest.mark.servers
def test_the_refresh_goes_on_after_its_backlogs_index_is_lost(loaded_pipeline, elasticsearch_url):
    wipe_elasticsearch(elasticsearch_url)
    with closing(pipeline_over(loaded_pipeline, Settings(elasticsearch_url=elasticsearch_url))) as pipeline:
        pipeline = one_full_list(pipeline)
        pipeline.load([patent("P2", "hive")])
        with Elasticsearch(elasticsearch_url) as client:
            client.indices.delete(index="patsift-notes-refresh-1")
        pipeline.load([patent("EARLIER")])
        drain(pipeline)
        assert hit_ids(stored_result(pipeline, "F1")) == ["EARLIER"]


@pytest.mark.parametrize("moment", range(22))
def test_another_worker_may_store_and_refresh_at_any_moment_of_a_ranking(embedded_pipeline, moment):
    pipeline = embedded_pipeline
    pipeline.process([filing("GONE", **EARLY)])

    def rival():
        pipeline.process([filing("EARLIER", **EARLY), withdrawal("GONE")])
        drain(pipeline)

    index = Interfering(pipeline.index, moment, rival)
    replace(pipeline, index=index).process([filing("F1", **LATE)])
    if not index.interfered:
        rival()
    drain(pipeline)
    assert named_ids(stored_result(pipeline, "F1")) == {"EARLIER"}


def test_a_hits_family_member_reaches_the_result_however_unlike_its_text_is(pipeline):
    pipeline = replace(pipeline, top=1)
    pipeline.load([patent("US1A", family_id="5")])
    pipeline.process([filing("F1", **LATE)])
    pipeline.load([patent("EP1A1", "hive", family_id="5")])
    drain(pipeline)
    assert named_ids(stored_result(pipeline, "F1")) == {"US1A", "EP1A1"}


def test_earlier_art_in_the_other_language_reaches_a_full_list(embedded_pipeline):
    pipeline = one_full_list(embedded_pipeline)
    text = {"title": "自除垢电热水壶", "abstract": "电热水壶每次烧水后弯曲加热板，使水垢剥落到收集槽中。"}
    pipeline.load([patent("CN100000001A", **text)])
    drain(pipeline)
    assert hit_ids(stored_result(pipeline, "F1")) == ["CN100000001A"]


def test_an_arrival_reaches_a_list_by_its_words_alone(embedded_pipeline):
    pipeline = replace(embedded_pipeline, top=1, rerank=0)
    pipeline.load([patent(f"P{n}", "ladder") for n in range(500)])
    pipeline.process([filing("F1", **LATE), *(filing(f"H{n}", "hive", **LATE) for n in range(40))])
    # Its vector is a beehive's, since only the title and the abstract are encoded.
    text = {
        "title": "Apiary monitor",
        "abstract": "Sensors tally honeybee traffic.",
        "claims": [filing("F1").abstract],
    }
    pipeline.load([patent("EARLIER", **text)])
    assert refresh_backlog(pipeline.index).read(["F1"])
