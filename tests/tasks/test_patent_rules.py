"""Each patent rule, through the whole pipeline, on both indexes."""

import json
from dataclasses import replace

from patsift.local import run_filings
from search.index import Query
from search.storage.revisions import current
from tasks.upkeep.cluster_keeper import ClusterKeeper
from tasks.upkeep.effect_map import read_clusters
from tests.support.filings import drain, filing, hit_ids, named_ids, patent, stored_result, withdrawal

DATES = {"priority_date": "2020-01-15", "filing_date": "2020-12-01"}


def result_of(pipeline, event):
    return pipeline.process([event])[0].result


def timings(result):
    return {hit.id: hit.timing for hit in result.prior_art}


def published_result(pipeline, id):
    [document] = pipeline.index.get([("published", filing(id).key)]).values()
    return document.result


def test_each_row_of_the_date_table_and_nothing_else_is_a_hit(pipeline):
    pipeline.load(
        [
            filing("BEFORE", filing_date="2018-01-01", publication_date="2020-01-14"),
            filing("ON-PRIORITY", filing_date="2018-01-01", publication_date="2020-01-15"),
            filing("ON-FILING", filing_date="2019-01-01", publication_date="2020-12-01"),
            filing(
                "BY-PRIORITY",
                priority_date="2020-11-30",
                filing_date="2021-06-01",
                publication_date="2022-06-01",
            ),
            filing("SAME-DAY", filing_date="2020-12-01", publication_date="2022-06-01"),
            filing("NO-DATES"),
            filing("IN-18-MONTHS", publication_date="2022-06-01"),
            filing("PAST-18-MONTHS", publication_date="2022-06-02"),
            filing("LATER", filing_date="2020-12-02", publication_date="2022-06-01"),
        ]
    )
    pipeline.process([filing("NOT-YET", filing_date="2020-11-30"), filing("NEXT", filing_date="2020-12-02")])
    assert timings(result_of(pipeline, filing("F1", **DATES))) == {
        "BEFORE": "before",
        "ON-PRIORITY": "intermediate",
        "ON-FILING": "conflicting",
        "BY-PRIORITY": "conflicting",
        "NOT-YET": "conflicting",
        "SAME-DAY": "same_day",
        "NO-DATES": "undated",
        "IN-18-MONTHS": "undated",
    }


def test_without_a_filing_date_the_publication_date_cuts_off_and_without_either_nothing_does(pipeline):
    pipeline.load([patent("OLD"), patent("NEW", filing_date="2030-01-01", publication_date="2031-07-01")])
    assert hit_ids(result_of(pipeline, filing("F1", publication_date="2020-01-01"))) == ["OLD"]
    assert set(hit_ids(result_of(pipeline, filing("F2")))) == {"OLD", "NEW", "F1"}


def test_the_list_stays_full_when_the_nearest_documents_are_all_too_late(pipeline):
    late = [patent(f"L{n}", filing_date="2030-01-01", publication_date="2031-07-01") for n in range(300)]
    pipeline.load([*late, patent("P1", "ladder"), patent("P2", "hive")])
    assert set(hit_ids(result_of(replace(pipeline, top=2), filing("F1", **DATES)))) == {"P1", "P2"}


def test_a_filing_its_other_publications_and_its_family_are_never_its_prior_art(pipeline):
    pipeline.load(
        [
            patent("CN101106276A"),
            patent("US1A", family_id="77"),
            patent("CN999999999A", application_number="200610000001.5"),
            patent("STRANGER"),
        ]
    )
    own = filing("CN101106276B", family_id="77", application_number="CN200610000001.5", **DATES)
    assert named_ids(result_of(pipeline, own)) == {"STRANGER"}


def test_dates_apply_to_each_family_member_before_the_family_collapses(pipeline):
    too_late = {"filing_date": "2021-01-01", "publication_date": "2022-07-01"}
    family = [
        patent("US1A", family_id="5"),
        patent("EP1A1", family_id="5"),
        patent("JP1A", family_id="5", **too_late),
    ]
    pipeline.load([*family, patent("SAME-TITLE")])
    hits = result_of(pipeline, filing("F1", **DATES)).prior_art
    assert sorted(sorted([hit.id, *hit.family]) for hit in hits) == [["EP1A1", "US1A"], ["SAME-TITLE"]]


def test_ipc_never_filters(pipeline):
    pipeline.load([patent("NEAR", ipc=["G06F1/20"]), patent("FAR", "hive", ipc=["A47J27/21"])])
    assert hit_ids(result_of(pipeline, filing("F1", ipc=["A47J27/21"], **DATES))) == ["NEAR", "FAR"]


def test_applicant_id_own_codes_and_own_citations_change_no_suggestion(pipeline):
    pipeline.load([patent("US1A"), patent("US2A", "ladder", applicants=["Acme"]), patent("US3A", "hive")])
    plain = result_of(pipeline, filing("F1", family_id="1", **DATES))
    extras = {"applicants": ["Acme"], "cited": ["US3A"], "ipc": ["E06C7/44"], "type": "published"}
    pipeline.process([withdrawal("F1")])
    dressed = result_of(pipeline, filing("US4A", **extras, **DATES))
    assert hit_ids(dressed) == hit_ids(plain)
    assert not any(hit.cited_by for hit in dressed.prior_art)
    assert [one.symbol for one in dressed.classification.subclass] == [
        one.symbol for one in plain.classification.subclass
    ]
    assert dressed.classification.declared == ["E06C7/44"]


def test_only_what_earlier_published_patents_cited_is_evidence(pipeline):
    later = {"filing_date": "2030-01-01", "publication_date": "2031-07-01"}
    pipeline.load(
        [patent("US1A", cited=["US2A"]), patent("US2A", "ladder"), patent("US3A", cited=["US2A"], **later)]
    )
    pipeline.process([filing("PENDING", cited=["US2A"], filing_date="2019-01-01")])
    hits = {hit.id: hit for hit in result_of(pipeline, filing("F1", **DATES)).prior_art}
    assert hits["US2A"].cited_by == ["US1A"]


def test_batch_mates_reach_each_other_in_date_order(pipeline):
    later, earlier = pipeline.process([filing("F2", **DATES), filing("F1", filing_date="2020-06-01")])
    assert timings(later.result) == {"F1": "conflicting"}
    assert timings(earlier.result) == {"F2": "conflicting"}  # By its priority date.


def test_filings_anywhere_in_one_run_reach_each_others_printed_results(pipeline):
    events = [filing("F2", filing_date="2020-02-01"), filing("F1", filing_date="2020-01-01")]
    assert [hit_ids(result) for result in run_filings(pipeline, events, batch_size=1)] == [["F1"], []]


def test_a_publication_date_in_the_past_publishes_nothing(pipeline):
    pipeline.process([patent("F1")])
    assert list(pipeline.index.scan(sides=["published"])) == []
    assert timings(result_of(pipeline, filing("F2", **DATES))) == {"F1": "conflicting"}


def test_a_published_filings_list_is_full_of_published_hits_and_the_rest_stay_pending(pipeline):
    pipeline = replace(pipeline, top=2)
    pipeline.load([patent("P1", "ladder"), patent("P2", "hive")])
    pipeline.process([filing("SECRET", filing_date="2020-01-01")])
    assert hit_ids(result_of(pipeline, filing("F1", type="published", **DATES)))[0] == "SECRET"
    assert set(hit_ids(published_result(pipeline, "F1"))) == {"P1", "P2"}

    pipeline.process([filing("SECRET", type="published", filing_date="2020-01-01")])
    drain(pipeline)
    assert hit_ids(published_result(pipeline, "F1"))[0] == "SECRET"
    assert pipeline.index.search([Query(10, sides=["pending"])]) == [[]]


def test_a_published_filing_with_a_pending_amendment_is_one_hit_by_its_published_text(pipeline):
    pipeline.process([patent("F1", type="published"), patent("F1", type="amended", revision=1)])
    [hit] = result_of(pipeline, filing("F2", **DATES)).prior_art
    assert (hit.id, hit.timing, hit.family) == ("F1", "before", [])
    assert current(pipeline.index, "F1").side == "pending"


def test_withdrawal_ends_an_unpublished_hit_at_once_and_unpublishes_nothing(pipeline):
    pipeline.process([patent("PUBLIC", type="published"), patent("PRIVATE"), filing("F1", **DATES)])
    assert named_ids(stored_result(pipeline, "F1")) == {"PUBLIC", "PRIVATE"}
    pipeline.process([withdrawal("PUBLIC"), withdrawal("PRIVATE")])
    assert named_ids(stored_result(pipeline, "F1")) == {"PUBLIC"}
    assert named_ids(result_of(pipeline, filing("F2", filing_date="2019-01-01"))) == {"PUBLIC"}


def test_a_marker_planted_in_unpublished_text_reaches_nothing_public(pipeline, capfd, caplog):
    marker, observed = "zyxqvorn", []
    secret = {"abstract": f"The {marker} plate sheds limescale, which improves the {marker} of the kettle."}
    pipeline = replace(pipeline, observe=lambda *timing: observed.append(timing))
    keeper = ClusterKeeper(pipeline.index, pipeline.effects)
    history = [
        [patent("P1", type="published", family_id="5"), filing("P2", type="published", **DATES)],
        [patent(f"{marker}-{n}", family_id=str(n), cited=["P1"], **secret) for n in range(1, 7)],
        [filing("P2", type="amended", revision=2, title=marker, **secret, **DATES)],
        [filing("P2", type="published", revision=1, **DATES), filing("P3", type="published", **DATES)],
        [withdrawal(f"{marker}-1")],
    ]
    for batch in history:
        pipeline.process(batch)
        keeper.drain()
        drain(pipeline)
        public = [
            (one.to_source(), one.fields(), one.summary) for one in pipeline.index.scan(sides=["published"])
        ]
        everything = json.dumps([public, read_clusters(pipeline.index).clusters, observed], default=str)
        assert marker not in (everything + caplog.text + "".join(capfd.readouterr())).lower()
    assert any(marker in id for id in named_ids(stored_result(pipeline, "P3")))
