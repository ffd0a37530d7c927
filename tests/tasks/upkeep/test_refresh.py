"""A document that arrives later still reaches the results that it affects."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from models.encoder import embedding_text
from patsift.local import run_filings
from search.document import flagged, make_document
from tests.support.filings import drain, filing, hit_ids, named_ids, patent, stored_result, withdrawal
from tests.support.interference import Interfering, KilledError, dying

LATE, EARLY = {"filing_date": "2020-06-01"}, {"filing_date": "2020-01-01"}


def one_full_list(pipeline):
    """F1's list has no room, so only the similarity floor can bring a newcomer to it."""
    pipeline = replace(pipeline, top=1)
    pipeline.load([patent("P1", "ladder")])
    pipeline.process([filing("F1", **LATE)])
    drain(pipeline)
    return pipeline


def rankings_so_far(pipeline):
    return {document.event.id: document.freshness.seen for document in pipeline.index.scan(flagged("wanted"))}


@pytest.mark.parametrize("way", ["process", "load"])
def test_an_earlier_document_that_arrives_later_displaces_a_weaker_hit(pipeline, way):
    pipeline = one_full_list(pipeline)
    getattr(pipeline, way)([filing("EARLIER", **EARLY)])
    drain(pipeline)
    assert hit_ids(stored_result(pipeline, "F1")) == ["EARLIER"]


def test_a_list_with_room_takes_any_citable_arrival_and_keeps_its_length_limit(pipeline):
    replace(pipeline, top=2).process([filing("F1", **LATE)])
    pipeline.load([patent(f"P{n}", "hive") for n in range(3)])
    assert list(pipeline.catch_up(64))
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


def test_no_result_is_ranked_again_for_an_arrival_that_is_too_late_too_far_or_already_seen(embedded_pipeline):
    pipeline = replace(embedded_pipeline, top=1)
    list(run_filings(pipeline, [filing("F1", **LATE), filing("F2", **LATE)], batch_size=1))
    before = rankings_so_far(pipeline)
    pipeline.process([filing("TOO-LATE", filing_date="2021-01-01"), filing("TOO-FAR", "hive", **EARLY)])
    drain(pipeline)
    assert before.items() < rankings_so_far(pipeline).items()


def test_many_arrivals_cost_a_result_one_ranking(embedded_pipeline):
    pipeline = one_full_list(embedded_pipeline)
    pipeline.load([patent(f"E{n}") for n in range(150)])
    steps = list(iter(pipeline.refresh, 0))
    assert sum(steps) == 150 + 1


def test_the_search_for_affected_results_widens_past_its_first_page(embedded_pipeline):
    pipeline = replace(embedded_pipeline, top=1, rerank=0)
    pipeline.load([patent("P1", "ladder")])
    pipeline.process([filing(f"F{n}", family_id="1", **LATE) for n in range(60)])
    pipeline.load([patent("EARLIER")])
    drain(pipeline)
    assert {hit_ids(document.result)[0] for document in pipeline.index.scan(flagged("wanted"))} == {"EARLIER"}


@pytest.mark.parametrize("moment", range(5))
def test_a_refresh_that_is_killed_loses_nothing(embedded_pipeline, moment):
    pipeline = one_full_list(embedded_pipeline)
    pipeline.load([patent("EARLIER")])
    with suppress(KilledError):
        drain(replace(pipeline, index=dying(pipeline.index, moment)))
    drain(pipeline)
    assert hit_ids(stored_result(pipeline, "F1")) == ["EARLIER"]


@pytest.mark.parametrize("moment", range(18))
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


def arrives(pipeline, event, cosine):
    """A published patent at a chosen cosine to F1, whatever its words."""
    [own] = pipeline.encoder.embed([embedding_text(filing("F1"))])
    aside = np.random.default_rng(len(event.id)).normal(size=len(own)).astype(np.float32)
    aside -= (aside @ own) * own
    vector = cosine * own + (1 - cosine**2) ** 0.5 * aside / np.linalg.norm(aside)
    document = make_document("published", event.model_copy(update={"type": "published"}), vector)
    pipeline.index.write([replace(document, news=True)])
    drain(pipeline)


@pytest.fixture
def led_by_meaning(pipeline):
    """F1's one hit is at a cosine of 0.85 and shares no word. The nearest reach down to 0.8."""
    pipeline = replace(pipeline, top=1, rerank=0)
    for number in range(8):
        arrives(pipeline, patent(f"FAR-{number}", "hive"), 0.8)
    arrives(pipeline, patent("BEST", "ladder"), 0.85)
    pipeline.process([filing("F1", **LATE)])
    drain(pipeline)
    return pipeline


def test_a_near_arrival_costs_no_ranking_unless_it_would_enter_the_list(led_by_meaning):
    before = rankings_so_far(led_by_meaning)
    arrives(led_by_meaning, patent("OTHER-WORDS", "hive"), 0.82)
    assert rankings_so_far(led_by_meaning) == before
    arrives(led_by_meaning, patent("SAME-WORDS"), 0.82)
    assert hit_ids(stored_result(led_by_meaning, "F1")) == ["SAME-WORDS"]


def test_an_arrival_reaches_a_list_by_its_words_alone(led_by_meaning):
    arrives(led_by_meaning, patent("SAME-WORDS"), 0.75)
    assert hit_ids(stored_result(led_by_meaning, "F1")) == ["SAME-WORDS"]
