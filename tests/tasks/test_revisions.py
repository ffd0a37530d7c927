"""Events in any order, twice, at once or interrupted, against a model of the contract."""

from contextlib import suppress
from dataclasses import replace
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schemas.event import EVENT_TYPES
from search.document import SIDES
from search.storage.revisions import current, read_states
from tests.support.filings import drain, filing, hit_ids, named_ids, patent, stored_result, withdrawal
from tests.support.interference import Interfering, KilledError, dying

_fresh_numbers = count()


def version(id, type, revision, **fields):
    """Each type and revision has a text of its own."""
    return filing(id, type=type, revision=revision, title=f"Kettle {type} {revision}", **fields)


def titles(pipeline, id):
    """The live text on the published and on the pending side, leaving out a mere office copy."""
    state = read_states(pipeline.index, [filing(id).key])[filing(id).key]
    live = [document for document in state if document and not document.tombstone]
    assert all(document.result for document in live)
    assert all(
        document.excluded_from_hits == (len(live) == 2 and document.side == "pending") for document in live
    )
    found = {document.side: document.event.title for document in live if document is not state.office_copy}
    return tuple(found.get(side) for side in SIDES)


def expected_titles(events):
    def rank(event):
        return event.revision, EVENT_TYPES.index(event.type)

    winner = max(events, key=rank)
    public = max((event for event in events if event.type == "published"), key=rank, default=None)
    return public and public.title, winner.title if winner.type in ("filed", "amended") else None


_batches = st.lists(st.tuples(st.sampled_from(EVENT_TYPES), st.integers(0, 2)), min_size=1, max_size=2)
_deliveries = st.tuples(st.sampled_from(["plain", "twice", "killed", "raced"]), st.integers(0, 9), _batches)


@settings(max_examples=60)
@given(st.lists(_deliveries, min_size=2, max_size=4))
def test_every_history_ends_as_the_contract_says(long_lived_pipeline, deliveries):
    pipeline, id = long_lived_pipeline, f"F{next(_fresh_numbers)}"
    # The filings of earlier examples are this one's unpublished prior art.
    batches = [[version(id, *kind) for kind in kinds] for *_, kinds in deliveries]
    redeliver = []
    for (manner, moment, _), batch, rival in zip(
        deliveries, batches, [*batches[1:], batches[0]], strict=True
    ):
        if manner == "killed":
            with suppress(KilledError):
                replace(pipeline, index=dying(pipeline.index, moment % 5)).process(batch)
        elif manner == "raced":
            index = Interfering(pipeline.index, moment, lambda rival=rival: pipeline.process(rival))
            replace(pipeline, index=index).process(batch)
        else:
            pipeline.process(batch)
        if manner in ("killed", "twice"):
            redeliver.append(batch)
    for batch in redeliver:
        pipeline.process(batch)

    assert titles(pipeline, id) == expected_titles([event for batch in batches for event in batch])
    if published := pipeline.index.get([("published", filing(id).key)]):
        [document] = published.values()
        public = pipeline.index.get([("published", filing(hit).key) for hit in named_ids(document.result)])
        assert len(public) == len(named_ids(document.result))


@pytest.mark.parametrize("moment", range(6))
def test_a_kill_between_any_two_writes_of_a_publication_is_mended_by_redelivery(embedded_pipeline, moment):
    pipeline, publication = embedded_pipeline, version("F1", "published", 1)
    pipeline.process([filing("RIVAL"), version("F1", "filed", 0)])
    with suppress(KilledError):
        replace(pipeline, index=dying(pipeline.index, moment)).process([publication])
    assert current(pipeline.index, "F1") is not None

    [outcome] = pipeline.process([publication])
    drain(pipeline)
    assert titles(pipeline, "F1") == (publication.title, None)
    assert hit_ids(outcome.result) == ["RIVAL"]
    assert named_ids(stored_result(pipeline, "RIVAL")) == {"F1"}


def test_at_a_full_tie_the_later_processed_wins(pipeline):
    pipeline.process([filing("F1", "kettle")])
    pipeline.process([filing("F1", "ladder"), filing("F1", "hive")])
    assert current(pipeline.index, "F1").event == filing("F1", "hive")


def test_outcomes_name_what_became_of_each_event(pipeline):
    first, second = version("F1", "filed", 0), version("F1", "amended", 1)
    batches = [[second, second], [second, first], [withdrawal("F1", 1)], [withdrawal("F1", 1), second]]
    assert [[outcome.status for outcome in pipeline.process(batch)] for batch in batches] == [
        ["indexed", "duplicate"],
        ["duplicate", "superseded"],
        ["withdrawn"],
        ["duplicate", "superseded"],
    ]


def test_one_filing_in_two_spellings_is_one_document(pipeline):
    pipeline.process([filing("US2011/0002889A1"), filing("us 20110002889 a1", revision=1)])
    assert [document.result.id for document in pipeline.index.scan()] == ["us 20110002889 a1"]


def test_a_tombstone_keeps_no_text_and_only_a_higher_revision_revives_it(pipeline):
    pipeline.process([filing("F1")])
    pipeline.process([filing("F1", type="withdrawn", revision=1)])
    pipeline.process([filing("F1", type="amended", revision=1)])
    [tombstone] = pipeline.index.scan()
    assert "kettl" not in str(tombstone.to_source()).lower()
    assert current(pipeline.index, "F1") is None
    assert pipeline.process([filing("F1", revision=2)])[0].result.id == "F1"


def test_a_filing_that_stands_in_the_back_file_keeps_its_text_and_gets_a_result(pipeline):
    pipeline.load([patent("US1A"), patent("US2A", filing_date="2010-01-01", publication_date="2011-07-01")])
    assert stored_result(pipeline, "US2A") is None
    [outcome] = pipeline.process([filing("US2A", "ladder")])
    assert (outcome.status, hit_ids(outcome.result)) == ("superseded", ["US1A"])
    assert titles(pipeline, "US2A") == (filing("US2A").title, None)


def test_loading_a_pending_filing_publishes_it_with_a_result(pipeline):
    pipeline.process([version("F1", "filed", 0)])
    pipeline.load([patent("F1", title="Kettle filed 0")])
    assert titles(pipeline, "F1") == ("Kettle filed 0", None)


def test_unchanged_text_is_not_encoded_again(embedded_pipeline):
    encoded = []
    pipeline = embedded_pipeline
    pipeline.load([patent("US1A"), patent("US2A", "hive")])

    class Listening:
        def embed(self, texts):
            encoded.extend(texts)
            return pipeline.encoder.embed(texts)

    again = [patent("US1A"), patent("US2A", "hive", cited=["US1A"]), patent("US3A", "ladder")]
    outcomes = replace(pipeline, encoder=Listening()).load(again)
    assert [outcome.status for outcome in outcomes] == ["duplicate", "indexed", "indexed"]
    assert len(encoded) == 1


def test_format_1s_cluster_mark_and_the_examiners_review_outlive_an_amendment(pipeline):
    pipeline.process([filing("F1")])
    pipeline.index.write([replace(current(pipeline.index, "F1"), in_cluster_map=True, reviewed=True)])
    pipeline.process([version("F1", "amended", 1)])
    amended = current(pipeline.index, "F1")
    assert (amended.event.revision, amended.in_cluster_map, amended.reviewed) == (1, True, True)
