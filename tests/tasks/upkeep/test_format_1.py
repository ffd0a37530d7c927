"""What commit 6e8290c stored opens whole, goes on working, and moves to the new format."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from patsift.desk.feedback import read_feedback
from schemas.patents.description import Paragraph
from search import open_backend, open_index
from search.filters import Phrase, Word
from search.generations import FORMAT
from search.index import Query
from search.storage.backlog import refresh_backlog
from search.storage.revisions import current
from tasks.upkeep.cluster_keeper import ClusterKeeper
from tasks.upkeep.effect_map import read_map
from tasks.upkeep.reindex import Reindex
from tests.support.filings import drain, filing, hit_ids, pipeline_over, stored_result

RESPELT = "US2020031415 (A1)"


def assert_whole(index):
    assert {"US5000001A", "F-STALE"} <= set(hit_ids(current(index, "F-PUBLIC").result))
    assert current(index, "F-GONE") is None
    assert current(index, "EP2314101A1").event.title == "新阀门"
    respelt = current(index, "US20200031415A1")
    assert (respelt.event.id, respelt.reviewed) == (RESPELT, True)
    feedback = read_feedback(index, respelt.event)
    assert (feedback.symbols, [(mark.id, mark.mark) for mark in feedback.marks]) == (
        ["A47J27/21"],
        [("US5000001A", "X")],
    )
    [published] = index.get([("published", "F-PUBLIC")]).values()
    assert {"F-STALE", "F-EARLIER", RESPELT}.isdisjoint(hit_ids(published.result))


def test_it_opens_whole_and_its_unfinished_work_is_done(format_1_settings, loaded_pipeline):
    with closing(open_index(format_1_settings)) as index:
        assert_whole(index)
        assert refresh_backlog(index).read(["F-STALE", "F-UNFINISHED"]).keys() == {"F-STALE", "F-UNFINISHED"}
    with closing(pipeline_over(loaded_pipeline, format_1_settings)) as pipeline:
        drain(pipeline)
        assert "F-EARLIER" in hit_ids(stored_result(pipeline, "F-STALE"))
        assert hit_ids(stored_result(pipeline, "F-UNFINISHED"))[0].startswith(("CN", "EP"))
        again = current(pipeline.index, "US5000001A").event.model_copy(update={"revision": 1})
        late, new = filing("F-GONE"), filing("NEW", description=[Paragraph("1", "", "The plate flexes.")])
        outcomes = pipeline.process([again, late, new])
        assert [outcome.status for outcome in outcomes] == ["indexed", "superseded", "indexed"]
        assert "US5000001A" in hit_ids(outcomes[2].result)
        ClusterKeeper(pipeline.index, pipeline.effects).drain()
        # Four patents of the back file and five filings, each once. The withdrawn one went before its turn.
        expected = 9 + bool(outcomes[2].result.effects.cluster)
        assert read_map(pipeline.index, pipeline.effects.first_map)[0].filings == expected


def test_a_reindex_moves_it_to_the_new_format_while_filings_flow(format_1_settings, loaded_pipeline):
    sent = []
    with (
        closing(open_backend(format_1_settings)) as backend,
        closing(pipeline_over(loaded_pipeline, format_1_settings)) as pipeline,
        ThreadPoolExecutor(1) as pool,
    ):
        before = {document.address for document in pipeline.index.scan()}
        job = pool.submit(lambda: list(Reindex(backend, pipeline.encoder).run()))
        while not job.done() or len(sent) < 2:
            sent.append(f"NEW-{len(sent)}")
            pipeline.process([filing(sent[-1], "hive")])
        job.result()

        assert pipeline.index.status().format == FORMAT
        assert_whole(pipeline.index)
        after = {document.address for document in pipeline.index.scan()}
        assert after == before | {("pending", id) for id in sent}
        assert all(stored_result(pipeline, id) for id in sent)
        phrase = Phrase("claims", (Word(("limescale",)), Word(("trap",))))
        [found] = pipeline.index.search([Query(9, phrase, ["published"])])
        assert {match.summary.id for match in found} == {"US5000001A", "F-PUBLIC"}
