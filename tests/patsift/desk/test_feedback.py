from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from patsift.desk.feedback import NAMESPACE, mark_document, read_feedback
from patsift.desk.filing_view import gather_references
from patsift.desk.symbols import accept_symbol, set_symbols
from schemas.errors import FormatError, InvalidInputError
from search.index import Record
from search.prior_art.rules import PriorArtRules
from search.storage.revisions import current
from tests.support.filings import filing, patent, pipeline_over
from tests.support.indexes import document

FILING = document("new", side="pending", filing_date="2026-03-01", family_id="7").event
RULES = PriorArtRules(FILING.dates, None, frozenset(FILING.family_keys), None)


@pytest.fixture
def office(index):
    index.write(
        [
            document("new", side="pending", filing_date="2026-03-01", family_id="7"),
            document("sibling", publication_date="2020-01-01", family_id="7"),
            document("late", filing_date="2026-03-02", publication_date="2027-09-01"),
            document("unpublished", side="pending", filing_date="2026-02-01"),
            *(document(f"US{n}000000A", publication_date="2020-01-01") for n in range(1, 7)),
        ]
    )
    return index


def marks(index):
    return {judgement.id: judgement.mark for judgement in read_feedback(index, FILING).marks}


def test_symbols_are_accepted_narrowed_and_taken_back(office):
    for symbol in ("H01M", "B60L", "h01m 10"):
        feedback = accept_symbol(office, FILING, symbol, "ex")
    assert feedback.symbols == ["H01M10/00", "B60L"]
    assert accept_symbol(office, FILING, "B60L", "ex", accepted=False).symbols == ["H01M10/00"]
    assert current(office, "new").reviewed
    for wrong in ("H01M; battery", "Y02E60/10"):
        with pytest.raises(InvalidInputError):
            set_symbols(office, FILING, [wrong], "ex")
    assert read_feedback(office, FILING).symbols == ["H01M10/00"]
    set_symbols(office, FILING, [""], "ex")
    assert not current(office, "new").reviewed


def test_marks_keep_to_the_patent_rules(office):
    for id, mark in [("sibling", "A"), ("new", "X"), ("late", "X"), ("unpublished", "Y"), ("nothing", "A")]:
        with pytest.raises(InvalidInputError):
            mark_document(office, FILING, RULES, id, mark, None)
    for id, mark in [("unpublished", "X"), ("us 1,000,000 a", "X"), ("US1000000A", "A"), ("US2000000A", "Y")]:
        mark_document(office, FILING, RULES, id, mark, None)
    feedback = mark_document(office, FILING, RULES, "US2000000A", None, None)
    assert marks(office) == {"unpublished": "X", "US1000000A": "A"}
    assert [reference.category for reference in gather_references(office, RULES, [], feedback)] == ["E", "A"]


def test_examiners_who_save_at_once_lose_nothing(office):
    ids = [f"US{n}000000A" for n in range(1, 7)]
    with ThreadPoolExecutor(len(ids)) as pool:
        list(pool.map(lambda id: mark_document(office, FILING, RULES, id, "A", None), ids))
    assert marks(office) == dict.fromkeys(ids, "A")


def test_feedback_of_an_unknown_format_is_not_overwritten(office):
    office.write_record(NAMESPACE, "new", Record('{"format": 2}'))
    with pytest.raises(FormatError):
        set_symbols(office, FILING, ["H01M"], None)


def test_feedback_survives_amendment_and_publication(loaded_pipeline, index_settings):
    with closing(pipeline_over(loaded_pipeline, index_settings)) as pipeline:
        first = filing("new", filing_date="2026-03-01")
        pipeline.load([patent("old")])
        pipeline.process([first])
        set_symbols(pipeline.index, first, ["A47J27/21"], None)
        given = mark_document(pipeline.index, first, RULES, "old", "X", None)
        for type, revision in [("filed", 0), ("amended", 1), ("published", 1)]:
            event = filing("new", "ladder", type=type, revision=revision, filing_date="2026-03-01")
            pipeline.process([event])
            assert read_feedback(pipeline.index, event) == given
            assert current(pipeline.index, "new").fields()["routing"] == ["reviewed"]
