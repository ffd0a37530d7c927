"""What must not be published, and what must be gone, on both indexes."""

import json
from datetime import date, timedelta

import pytest

from patsift.desk.symbols import set_symbols
from schemas.event import parse_event
from search.index import Query
from search.storage.feedback_removal import erase_feedback
from search.storage.removal import erase_documents
from search.storage.revisions import current
from tests.support.filings import drain, filing, hit_ids, patent, stored_result, withdrawal
from tests.support.marks import mark


def published_ids(pipeline):
    return [document.event.id for document in pipeline.index.scan(sides=["published"])]


@pytest.mark.parametrize("type", ["filed", "amended"])
def test_load_refuses_a_record_that_says_that_it_is_unpublished(pipeline, type):
    outcomes = pipeline.load([patent("SECRET", type=type), patent("OPEN")])
    assert {outcome.id: outcome.status for outcome in outcomes} == {"SECRET": "refused", "OPEN": "indexed"}
    assert [document.event.id for document in pipeline.index.scan()] == ["OPEN"]


def test_load_publishes_a_pending_filing_only_if_the_record_says_that_it_is_published(pipeline):
    ids = ["NO-DATE", "FUTURE", "GONE", "PAST", "TYPED"]
    pipeline.process([*map(filing, ids), withdrawal("GONE")])
    tomorrow = date.today() + timedelta(1)
    records = [filing("NO-DATE"), filing("FUTURE", publication_date=tomorrow), filing("GONE"), patent("PAST")]
    outcomes = pipeline.load([*records, filing("TYPED", type="published")])
    assert [outcome.id for outcome in outcomes if outcome.status == "refused"] == ids[:3]
    assert sorted(published_ids(pipeline)) == ids[3:]


def test_a_withdrawal_with_no_revision_takes_the_stored_one_and_one_that_loses_is_reported(pipeline):
    def queued(line):
        return parse_event(parse_event(line).to_json())

    pipeline.process([filing("F1", revision=3)])
    [lost] = pipeline.process([queued('{"type": "withdrawn", "id": "F1", "revision": 0}')])
    assert lost.status == "superseded"
    assert "revision 3 is stored" in lost.reason
    [won] = pipeline.process([queued('{"type": "withdrawn", "id": "F1"}')])
    assert (won.status, won.reason) == ("withdrawn", None)
    pipeline.process([filing("F1", revision=3)])
    assert current(pipeline.index, "F1") is None


def test_erasing_leaves_no_trace_and_the_filing_can_be_sent_again(pipeline):
    index = pipeline.index
    wrong = patent("ZYXQ", type="published", title="Zyxqvorn kettle", cited=["US5000001A"])
    pipeline.load([patent("US5000001A", "ladder")])
    pipeline.process([wrong, wrong.model_copy(update={"type": "amended", "revision": 1})])
    other = filing("F1", type="published", filing_date="2020-01-01")
    assert hit_ids(pipeline.process([other])[0].result) == ["ZYXQ", "US5000001A"]
    mark(index, "F1", "ZYXQ", "X")
    set_symbols(index, wrong, ["A47J"], None)

    erase_feedback(index, [wrong.key])
    erase_documents(index, [current(index, "ZYXQ").summary])
    stored = [(document.to_source(), document.fields()) for document in index.scan()]
    assert "zyxq" not in json.dumps([stored, index.read_records("feedback")], default=str).lower()
    assert index.search([Query(10, terms={"zyxqvorn": 1})]) == [[]]
    drain(pipeline)
    assert hit_ids(stored_result(pipeline, "F1")) == ["US5000001A"]
    assert pipeline.process([filing("ZYXQ")])[0].status == "indexed"
    assert sorted(published_ids(pipeline)) == ["F1", "US5000001A"]
