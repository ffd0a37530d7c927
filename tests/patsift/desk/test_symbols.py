"""Examiners' symbols and the work list, on both indexes."""

from contextlib import closing
from dataclasses import replace

import pytest

from patsift.desk.feedback import read_feedback
from patsift.desk.symbols import accept_symbol, set_symbols
from patsift.desk.work_list import read_work_page
from schemas.errors import ConflictError, InvalidInputError
from schemas.marks import Edit
from schemas.result import Classification, Result, Suggestion
from search import open_index
from search.document import ONE_COPY
from search.index import Query
from search.storage.revisions import current, new_documents, next_write, read_states
from tests.support.indexes import document
from tests.support.searching import ask, ids


def suggested(id, symbol="A45D20/12", **fields):
    found = Classification(subgroup=[Suggestion(symbol=symbol, confidence=0.4)])
    return replace(document(id, side="pending", **fields), result=Result(id=id, classification=found))


def test_a_filing_is_found_under_the_examiners_symbols_and_not_the_rejected_ones(index):
    bare, coded = suggested("bare"), suggested("coded", ipc=["A45D20/12", "B60L50/60"])
    index.write([bare, coded])
    assert sorted(ids(index, ipc="A45D20/08")) == ["bare", "coded"]
    for filing in (bare, coded):
        set_symbols(index, filing.event, ["F16K 1/14"], None)
    assert ids(index, ipc="A; B60L; A45D20/08") == []
    assert ask(index).facets["ipc"] == {"F": 2}
    assert len(ids(index, ipc="F16K1/00")) == 2
    # A subclass does not reject the groups in it.
    for filing in (bare, coded):
        set_symbols(index, filing.event, ["A45D"], None)
    assert (len(ids(index, ipc="A45D20/08")), ids(index, ipc="B60L; F16K")) == (2, [])
    set_symbols(index, coded.event, [], None)
    assert ids(index, ipc="B60L") == ["coded"]
    assert "A" not in current(index, "bare").fields()["ipc_path"]


def test_a_publication_keeps_the_review_and_adds_only_its_new_symbols(index):
    filing = suggested("new", ipc=["B60L50/60", "G06F1/00"])
    index.write([filing])
    set_symbols(index, filing.event, ["F16K1/14"], None)
    [state] = read_states(index, ["new"]).values()
    event = filing.event.model_copy(update={"type": "published", "ipc": ["B60L50/60", "H01M10/0525"]})
    published = next_write(state, new_documents(state, [event]))
    assert (published.symbols, published.rejected_symbols) == (["F16K1/14", "H01M10/0525"], ["B60L50/60"])


def test_symbols_saved_in_format_1_are_found(format_1_settings):
    with closing(open_index(format_1_settings)) as index:
        assert current(index, "US20200031415A1").examiner_symbols == ["A47J27/21"]
        assert "US2020031415 (A1)" in ids(index, ipc="A47J27/21", routing="reviewed")


def test_only_current_symbols_are_saved(index):
    filing = suggested("new")
    index.write([filing])
    refusals = {
        "H01M 1O/0525": "not an IPC symbol",
        "H01M 10-0525": "not an IPC symbol",
        "H01M 10/0525 G6F 17/00": "not an IPC symbol",
        "H01M; A45D999/77": "no such symbol: A45D 999/77",
        "Y02E60/10": "CPC",
        "G06F17/30": "retired.*G06F 17/30 → G06F 16/",
    }
    for typed, message in refusals.items():
        with pytest.raises(InvalidInputError, match=message):
            set_symbols(index, filing.event, [typed], None)
    assert read_feedback(index, filing.event).symbols == []


def test_a_colleagues_decision_is_neither_overwritten_nor_signed_again(index):
    filing = suggested("new")
    index.write([filing])
    for symbol in ("A45D", "B60L"):
        settled = accept_symbol(index, filing.event, symbol, "Li", Edit(seen=0, editor="Li's page"))
    for symbol in ("A45D", "F16K"):
        with pytest.raises(ConflictError, match="A45D; B60L · Li"):
            accept_symbol(index, filing.event, symbol, "Okafor", Edit(seen=0, editor="Okafor's page"))
    # Without scripts, a double click sends the form twice.
    assert accept_symbol(index, filing.event, "B60L", "Li", Edit(seen=0)) == settled
    seen = accept_symbol(index, filing.event, "F16K", "Okafor", Edit(seen=settled.version))
    assert [(change.signed.examiner, len(change.symbols)) for change in seen.history] == [
        ("Li", 1),
        ("Li", 2),
        ("Okafor", 3),
    ]


def test_settling_filings_makes_no_page_skip_others(index):
    index.write([suggested(f"F{n}", filing_date="2026-03-01" if n < 7 else None) for n in range(9)])

    def page(size=3, **position):
        return [
            filing.event for filing in read_work_page(index, Query(0, ONE_COPY), size, **position).filings
        ]

    everything = page(9)
    assert page(after=everything[2].id) == everything[3:6]
    for event in everything[1:3]:
        accept_symbol(index, event, "A45D", None)
    index.write([suggested("newest", filing_date="2026-04-01")])
    assert page(after=everything[2].id) == everything[3:6]
    assert page(before=everything[6].id) == everything[3:6]
    assert page(after="withdrawn") == page()
