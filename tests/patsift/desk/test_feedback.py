import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from patsift.desk.feedback import read_feedback
from patsift.desk.symbols import accept_symbol, set_symbols
from schemas.errors import ConflictError, FormatError, InvalidInputError
from schemas.feedback import claims_digest
from search.index import Record
from search.storage.revisions import current
from tests.support.filings import filing, patent, pipeline_over
from tests.support.indexes import document
from tests.support.marks import categories, lapses, mark

CLAIMS = ["1. A pump with two gears.", "2. The pump of claim 1, of brass.", "4. The pump of claim 1, of tin."]
NEW = {"side": "pending", "filing_date": "2026-03-01", "family_id": "7", "claims": CLAIMS}
FILING = document("new", **NEW).event
ONE, TWO, THREE = (f"US{n}000000A" for n in (1, 2, 3))
ARTICLE = {"type": "literature", "title": "Gear pumps", "publication_date": "2019"}
# For rules in which the kind of index plays no part.
embedded_only = pytest.mark.parametrize("index_settings", ["embedded"], indirect=True)


@pytest.fixture
def office(index):
    index.write(
        [
            document("new", **NEW),
            document("sibling", publication_date="2020-01-01", family_id="7"),
            document("late", filing_date="2026-03-02", publication_date="2027-09-01"),
            document("unpublished", side="pending", filing_date="2026-02-01"),
            *(document(f"US{n}000000A", publication_date="2020-01-01") for n in range(1, 7)),
        ]
    )
    return index


def refile(index, **changes):
    changed = document("new", **NEW | changes)
    changed.version = current(index, "new").version
    assert index.write([changed]) == [True]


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
    for id, letter in [("sibling", "A"), ("new", "L"), ("late", "X"), ("unpublished", "Y"), ("nothing", "A")]:
        with pytest.raises(InvalidInputError):
            mark(office, "new", id, letter)
    for id, letter in [("unpublished", "X"), ("us 1,000,000 a", "X"), (ONE, "A"), (TWO, "Y"), (TWO, None)]:
        mark(office, "new", id, letter)
    for id, letter in [("late", "T"), ("sibling", "L"), ("US3000000", "D")]:
        mark(office, "new", id, letter)
    assert categories(office, "new") == {
        "unpublished": "E",
        ONE: "A",
        "late": "T",
        "sibling": "L",
        THREE: "D",
    }


@embedded_only
def test_a_mark_keeps_its_details_and_a_y_brings_its_partner(office):
    for wrong in (
        {"claims": [3]},
        {"partners": ["unpublished"]},
        {"partners": [ONE]},
        {"partners": ["none"]},
    ):
        with pytest.raises(InvalidInputError):
            mark(office, "new", ONE, "Y", **wrong)
    details = {
        "claims": [2, 1],
        "other_claims": {"A": [4]},
        "also": ["D"],
        "passages": ["fig. 2"],
        "note": "gears",
    }
    mark(office, "new", ONE, "Y", partners=["US2000000"], **details)
    assert categories(office, "new") == {ONE: "Y,D; A,D", TWO: "Y"}
    partner, changed = mark(office, "new", ONE, "X").marks
    assert (partner.claims, partner.partners) == ([1, 2], [ONE])
    assert (changed.claims, changed.passages, changed.note, changed.partners) == (
        [1, 2],
        ["fig. 2"],
        "gears",
        [],
    )


@embedded_only
def test_documents_that_are_not_indexed_keep_to_the_dates_too(office):
    later = ARTICLE | {"publication_date": "2026-03"}
    with pytest.raises(InvalidInputError, match="too late"):
        mark(office, "new", "", "X", document=later)
    with pytest.raises(ValueError, match="Write a date"):
        mark(office, "new", "", "X", document=ARTICLE | {"publication_date": "0000"})
    mark(office, "new", "", "T", document=later)
    for _ in range(2):
        mark(office, "new", "", "X", document=ARTICLE, also=["O"])
    earlier = {"type": "patent", "filing_date": "2025-01-01", "publication_date": "2026-07-01"}
    mark(office, "new", "EP3141592A1", "A", document=earlier)
    mark(office, "new", "EP 3141592 A1", "X")
    assert list(categories(office, "new").values()) == ["T", "X,O", "E"]


@embedded_only
def test_a_change_that_was_not_seen_is_a_conflict_and_the_history_keeps_each(office):
    seen = mark(office, "new", ONE, "A", by="one").version
    mark(office, "new", ONE, "X", by="one", seen=seen, editor="tab")
    for letter in ("irrelevant", None):
        with pytest.raises(ConflictError, match="X · one"):
            mark(office, "new", ONE, letter, by="two", seen=seen)
    mark(office, "new", ONE, "X", by="two", seen=seen)
    mark(office, "new", TWO, "A", by="two", seen=seen)
    history = mark(office, "new", ONE, None, by="one", seen=seen, editor="tab").history
    assert [(each.id, each.mark and each.mark.mark, each.signed.examiner) for each in history] == [
        (ONE, "A", "one"),
        (ONE, "X", "one"),
        (TWO, "A", "two"),
        (ONE, None, "one"),
    ]


def test_examiners_who_save_at_once_lose_nothing_and_one_wins_a_shared_document(office):
    def try_to_mark(id, letter):
        try:
            return mark(office, "new", id, letter, by=letter, seen=0) and letter
        except ConflictError:
            return None

    own = [f"US{n}000000A" for n in range(2, 7)]
    with ThreadPoolExecutor(10) as pool:
        saved = list(pool.map(try_to_mark, [*own, *[ONE] * 5], "AAAAA" + "XYADL"))
    [winner] = filter(None, saved[5:])
    assert categories(office, "new") == dict.fromkeys(own, "A") | {ONE: winner}
    assert len(read_feedback(office, FILING).history) == 6


@embedded_only
def test_a_mark_holds_only_for_the_claims_that_were_shown(office):
    mark(office, "new", ONE, "X", claims=[4], note="tin")
    refile(office, claims=[claim.replace(" ", "  ") for claim in CLAIMS], revision=1)
    assert categories(office, "new") == {ONE: "X"}
    refile(office, claims=["1. A pump with three gears."], revision=1)
    mark(office, "new", TWO, "X", claims=[4], claims_digest=claims_digest(FILING))
    assert (categories(office, "new"), lapses(office, "new")) == (
        {},
        dict.fromkeys([ONE, TWO], "other_claims"),
    )
    assert mark(office, "new", ONE, "A").marks[-1].claims == []
    assert categories(office, "new") == {ONE: "A"}
    refile(office)
    assert categories(office, "new") == {ONE: "X", TWO: "X"}


@embedded_only
def test_a_mark_lapses_when_the_dates_move(office):
    office.write([document("close", filing_date="2024-06-01", publication_date="2026-01-01")])
    for id, letter in [("close", "Y"), ("unpublished", "X"), (ONE, "X")]:
        mark(office, "new", id, letter)
    refile(office, filing_date="2025-12-01")
    assert lapses(office, "new") == {"close": "not_combinable", "unpublished": "too_late"}
    assert categories(office, "new") == {ONE: "X"}


def test_feedback_of_format_1_opens_whole_and_its_marks_enter_the_history(office):
    signed = {"examiner": "one", "time": "2026-04-01T08:00:00Z", "revision": 0}
    marks = [{"id": ONE, "mark": "X", "signed": signed}, {"id": TWO, "mark": "irrelevant", "signed": signed}]
    stored = {"format": 1, "id": "new", "symbols": ["F04C"], "symbols_signed": signed, "marks": marks}
    office.write_record("feedback", "new", Record(json.dumps(stored)))
    assert categories(office, "new") == {ONE: "X", TWO: ""}
    mark(office, "new", ONE, "A")
    feedback = read_feedback(office, FILING).model_dump(mode="json", exclude_defaults=True)
    assert (feedback["symbols"], feedback["symbols_signed"], feedback["marks"][0]) == (
        ["F04C"],
        signed,
        marks[1],
    )
    assert [change["mark"] for change in feedback["history"][:2]] == marks


@embedded_only
def test_feedback_of_an_unknown_format_is_not_overwritten(office):
    office.write_record("feedback", "new", Record('{"format": 3}'))
    with pytest.raises(FormatError):
        set_symbols(office, FILING, ["H01M"], None)


def test_feedback_survives_amendment_and_publication(loaded_pipeline, index_settings):
    with closing(pipeline_over(loaded_pipeline, index_settings)) as pipeline:
        first = filing("new", filing_date="2026-03-01")
        pipeline.load([patent("old")])
        pipeline.process([first])
        set_symbols(pipeline.index, first, ["A47J27/21"], None)
        given = mark(pipeline.index, "new", "old", "X")
        for type, revision in [("filed", 0), ("amended", 1), ("published", 1)]:
            event = filing("new", "ladder", type=type, revision=revision, filing_date="2026-03-01")
            pipeline.process([event])
            assert read_feedback(pipeline.index, event) == given
            assert current(pipeline.index, "new").fields()["routing"] == ["reviewed"]
