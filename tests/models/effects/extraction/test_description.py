import pytest

from models.effects.extraction.description import MAX_EXCERPT_LENGTH, advantages_in
from schemas.event import Event
from schemas.patents.description import Paragraph
from tasks.stages.effects import effects_of, read_effects
from tests.support.effects import STRUCTURE, document_of

VALVE = "A valve has a body and a stem that carries a wheel."
BACKGROUND = Paragraph(
    "0002", "BACKGROUND ART", "Older valves have the following advantages: they are quiet."
)
SUMMARY = Paragraph("0003", "SUMMARY", "The valve has a double lip, thereby preventing leakage.")
SECTION = Paragraph("0004", "Advantageous Effects of Invention", "Noise is greatly reduced.")
ANNOUNCED = [
    Paragraph("0005", "SUMMARY", "The valve has the following advantages:"),
    Paragraph("", "SUMMARY", "𠀀 It has few parts, which greatly reduces the manufacturing cost."),
]
BOILERPLATE = Paragraph("0007", "SUMMARY", "Other advantages of the invention will become apparent below.")
PROBLEM = Paragraph("0006", "SUMMARY", "However, no valve is yet easy to clean.")
DETAIL = Paragraph("0008", "DETAILED DESCRIPTION", "The wheel is easy to turn.")


@pytest.mark.parametrize(
    ("description", "chosen"),
    [
        ([BACKGROUND, SUMMARY, SECTION, *ANNOUNCED, DETAIL], ["0004"]),
        ([BACKGROUND, SUMMARY, *ANNOUNCED, DETAIL], ["¶4"]),
        ([BACKGROUND, SUMMARY, BOILERPLATE, PROBLEM, DETAIL], ["0003"]),
        ([BACKGROUND, DETAIL], []),
    ],
)
def test_the_most_explicit_statement_of_advantages_is_read(description, chosen):
    assert [source.paragraph for source in advantages_in(description).sources] == chosen


def test_a_long_summary_is_read_only_up_to_the_limit():
    assert len(advantages_in([SUMMARY] * 1000).text) <= MAX_EXCERPT_LENGTH + 1


def effects(model, abstract, description):
    document = document_of(model, Event(id="1", title="Valve", abstract=abstract, description=description))
    return effects_of(model.first_map, read_effects(model, [document])[0])[0]


@pytest.mark.parametrize("abstract", [VALVE, ""])
def test_an_effect_from_the_description_points_to_its_paragraph(effect_model, abstract):
    found = effects(effect_model, abstract, [BACKGROUND, *ANNOUNCED])
    assert "lower cost" in found.label
    assert found.spans == found.all[0].spans == []
    cited = [(one.paragraph, ANNOUNCED[1].text[slice(*one.span)]) for one in found.all[0].passages]
    assert ("¶3", "which greatly reduces the manufacturing cost") in cited


def test_a_chinese_description_is_read_too(effect_model):
    description = (
        "发明内容\n与现有技术相比，本发明的有益效果是：\n大大提高了阀门的密封性。\n附图说明\n图1是正视图。"
    )
    assert "better sealing" in effects(effect_model, STRUCTURE, description).label


def test_the_description_is_not_read_if_the_abstract_states_an_effect(effect_model):
    found = effects(effect_model, STRUCTURE + "大大提高了密封性。", [SECTION])
    assert [(effect.label.split(" / ")[1], effect.passages) for effect in found.all] == [
        ("better sealing", [])
    ]
