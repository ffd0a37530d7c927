import pytest

from patsift.desk.search.results import Sought
from patsift.desk.search.saved import NAMESPACE, delete_search, erase_searches, saved_searches
from schemas.errors import FormatError, InvalidInputError
from schemas.search_request import SearchRequest
from tests.support.indexes import document
from tests.support.searching import searcher


def save(index, examiner, **fields):
    return searcher(index, examiner=examiner).save(SearchRequest(**fields)).number


def test_each_examiner_combines_their_own_searches(index):
    index.write([document("a", ipc=["F04C"]), document("b", "gear box"), document("c", "air pump")])

    def keys(examiner, query):
        return {
            hit.document.key for hit in searcher(index, examiner=examiner).search(SearchRequest(q=query)).hits
        }

    assert [save(index, "li", q="ti:gear"), save(index, "li", ipc="F04"), save(index, "li", q="ti:gear")] == [
        1,
        2,
        1,
    ]
    assert save(index, "ann", q="pump", exact=True) == 1
    assert (keys("li", "#1 NOT #2"), keys("li", "#2 OR air"), keys("ann", "#1")) == (
        {"b"},
        {"a", "c"},
        {"a", "c"},
    )
    assert searcher(index, examiner="li").search(SearchRequest(q="#2 NOT #1")).sought == Sought(
        symbols={"F04"}
    )
    with pytest.raises(InvalidInputError, match="no saved search"):
        keys("ann", "#2")
    assert save(index, "li", q="box NOT #2") == 3
    with pytest.raises(InvalidInputError, match="uses this one"):
        delete_search(index, "li", 2)
    delete_search(index, "li", 3)
    assert save(index, "li", q="#1 OR #2") == 4
    assert [(each.number, each.total) for each in saved_searches(index, "li")] == [(1, 2), (2, 1), (4, 2)]

    index.put_records(NAMESPACE, dict.fromkeys(index.read_records(NAMESPACE), '{"format": 2}'))
    with pytest.raises(FormatError):
        saved_searches(index, "li")


def test_erasing_a_document_deletes_the_searches_that_name_or_quote_it(index):
    claim = "A gear pump whose rotor turns in oil between two flat steel plates."
    secret = document("CN202610000001.X", side="pending", claims=[f"1. {claim}"])
    index.write([secret])
    for fields in (
        {"q": claim},
        {"against": secret.key},
        {"q": "#1 AND oil"},
        {"q": "202610000001.X"},
        {"q": "oil"},
    ):
        save(index, None, **fields)
    erase_searches(index, [secret.event])
    assert [each.search.q for each in saved_searches(index, None)] == ["oil"]
