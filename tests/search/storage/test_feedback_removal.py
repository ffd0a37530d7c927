import json
from datetime import date

import pytest

from patsift.desk.feedback import read_feedback
from patsift.desk.marks import correct_cell
from patsift.desk.searches import read_searches, record_search
from schemas.marks import Correcting
from search.storage.feedback_removal import erase_feedback
from tests.support.filings import filing, patent, withdrawal
from tests.support.marks import categories, gathered, lapses, mark

SECRET = "The zyxqvorn plate flexes after every boil and sheds its scale"
DOCKET = filing("ZQ-77", abstract=SECRET, filing_date="2025-01-01", application_number="CN202510000001.X")
PUBLICATION = DOCKET.model_copy(
    update={"id": "CN119000001A", "type": "published", "publication_date": date(2026, 7, 1)}
)
LATER = filing("later", filing_date="2025-06-01")


@pytest.fixture
def marked(pipeline):
    """A later filing's examiner has quoted the pending one, which has marks and searches of its own."""
    index = pipeline.index
    pipeline.load([patent("old")])
    index.refresh()
    pipeline.process([DOCKET, LATER])
    mark(index, "later", "ZQ-77", "A", passages=[SECRET])
    mark(index, "later", "ZQ-77", "X", passages=[{"view": "abstract", "text": SECRET}], note=SECRET)
    correcting = Correcting(id="ZQ-77", feature="a plate", disclosed=True, passage=SECRET)
    correct_cell(index, LATER, correcting, [(None, "a plate")], None)
    mark(index, "ZQ-77", "old", "X")
    record_search(index, DOCKET, None, "text", SECRET, {}, 1)
    return pipeline


def stored(index):
    records = [index.read_records(namespace) for namespace in ("feedback", "search_history", "marked_in")]
    return json.dumps(records, default=str).lower()


def test_a_withdrawn_filings_text_leaves_and_the_mark_says_why_it_lapsed(marked):
    marked.process([withdrawal("ZQ-77")])
    assert "zyxqvorn" not in stored(marked.index)
    assert lapses(marked.index, "later") == {"ZQ-77": "withdrawn"}
    mark(marked.index, "later", "ZQ-77", None)
    assert lapses(marked.index, "later") == {}


def test_marks_and_searches_follow_a_filing_to_its_publication_number(marked):
    index = marked.index
    for event in (PUBLICATION, withdrawal("ZQ-77")):
        marked.process([event])
        references, lapsed = gathered(index, "later")
        assert ({each.id: each.category for each in references}, lapsed) == (
            {"CN119000001A": "E", "old": ""},
            [],
        )
        assert [each.judgement.note for each in references if each.mark] == [SECRET]
        assert categories(index, "CN119000001A") == {"old": "X"}
        assert [search.q for search in read_searches(index, PUBLICATION)] == [SECRET]


def test_erasing_leaves_no_number_or_quotation_and_keeps_the_rest(marked):
    index = marked.index
    mark(index, "later", "old", "A", note=f'Older than zq 77, which says "{SECRET}". Keep this.')
    for query in (SECRET, "ZQ-77 OR CN119000001A", "kettle"):
        record_search(index, LATER, None, "query", query, {}, 1)
    # It shares a sentence with the erased filing by chance, and is about something else.
    mark(index, "old", "", "T", note=SECRET[14:], document={"type": "literature", "title": "Scale"})
    erase_feedback(index, [DOCKET.key])
    assert read_feedback(index, patent("old")).marks[0].note == SECRET[14:]
    assert not any(trace in stored(index) for trace in ("zyxqvorn", "zq-77", "zq 77"))
    assert [each.note for each in read_feedback(index, LATER).marks] == [
        'Older than […], which says "[…]. Keep this.'
    ]
    assert [search.q for search in read_searches(index, LATER)] == ["kettle"]
