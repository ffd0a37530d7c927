import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas.errors import InvalidInputError
from schemas.event import Event, make_event, parse_event
from schemas.patents.description import MAX_PARAGRAPHS, Paragraph, cite_paragraph, paragraph_labels
from search.document import Document, make_document

PEG = [
    Paragraph("0001", "TECHNICAL FIELD", "It concerns pegs."),
    Paragraph("0002", "TECHNICAL FIELD", "Unlike [0007], it is short."),
    Paragraph("0003", "Background", "Pegs bend."),
]


def read(description):
    return make_event({"id": "F-1", "description": description}).description


@pytest.mark.parametrize(
    "description",
    [
        [{"number": each.number, "heading": each.heading, "text": each.text} for each in PEG],
        [
            *("TECHNICAL FIELD", "[0001] It concerns pegs.", "[0002]Unlike [0007], it is short.", ""),
            *(None, "Background", "[0003] Pegs bend."),
        ],
        "TECHNICAL FIELD\r\n【０００１】\r\nIt concerns pegs.\n\n[0002] Unlike [0007], it is short.\n"
        "Background\n  [0003] Pegs bend.",
        "TECHNICAL FIELD [0001] It concerns pegs. [0002] Unlike [0007], it is short.\n"
        "Background\n[0003] Pegs bend.",
    ],
)
def test_each_form_gives_the_same_paragraphs(description):
    assert read(description) == PEG


def test_lines_continue_a_numbered_paragraph_and_otherwise_stand_alone():
    assert read("[0001] Parts:\na peg") == [Paragraph("0001", "", "Parts:\na peg")]
    assert read("背景技术\n地钉易弯。\n难拔。") == [
        Paragraph("", "背景技术", "地钉易弯。"),
        Paragraph("", "背景技术", "难拔。"),
    ]


@given(st.lists(st.sampled_from(["[0001]", "[0002]", "OLD PEGS", "Summary", "peg", " ", "\n"]), max_size=12))
def test_no_word_is_lost(pieces):
    found = Event(id="F-1", title="Peg", description="".join(pieces)).description
    assert "".join(each.text for each in found).count("peg") == pieces.count("peg")
    assert ("OLD PEGS" in pieces) == any("OLD PEGS" in each.heading + each.text for each in found)


def test_a_paragraph_without_a_number_of_its_own_is_cited_by_position():
    labels = paragraph_labels([Paragraph(number, "", "A peg") for number in ("0007", "", "0007", "¶2")])
    assert [cite_paragraph(label) for label in labels] == ["[0007]", "¶2", "¶3", "¶4"]


def test_it_is_stored_whole_and_never_printed():
    event = Event(id="F-1", description=PEG)
    source = make_document("pending", event, None).to_source()
    assert Document.from_source("pending", source, None, None).event == event == parse_event(event.to_json())
    assert "pegs" not in repr(event) + repr(event.description)


@pytest.mark.parametrize(
    ("description", "cause"),
    [
        ("a\n" * (MAX_PARAGRAPHS + 1), "more than 20,000 paragraphs"),
        ([{"words": "A peg"}], "must hold strings, or objects"),
        ([{"number": "1" * 21, "text": "A peg"}], "paragraph number"),
        ([{"text": " "}], "no text"),
    ],
    ids=["count", "shape", "number", "empty"],
)
def test_a_bad_description_is_refused(description, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read(description)
