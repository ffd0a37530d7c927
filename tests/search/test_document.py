import json
from dataclasses import replace

from schemas.effects import Effect, Effects
from schemas.result import Classification, Hit, Result, Suggestion
from search.document import (
    DATE_FIELDS,
    KEYWORD_FIELDS,
    MOST_CLAIM_TERMS,
    Document,
    DocumentSummary,
    make_document,
)
from tests.support.filings import filing, patent

EFFECTS = Effects(
    spans=[(3, 9)], cluster="7", label="a", all=[Effect(cluster="7", label="a", spans=[(3, 9)])]
)
RESULT = Result(
    id="F1",
    classification=Classification(subclass=[Suggestion(symbol="A47J", confidence=0.5)]),
    prior_art=[Hit(id="US1A", score=0.25, timing="before")],
    effects=EFFECTS,
)


def finished(event):
    document = make_document("pending", event, None)
    return replace(
        document, result=RESULT, effects=EFFECTS, needs_result=True, list_size=20, depends_on=["US1A"]
    )


def test_a_document_and_its_summary_survive_json():
    document = finished(patent("F1", claims="1. A kettle.\n2. The kettle of claim 1.", ipc=["A47J27/21"]))
    source = json.loads(json.dumps(document.to_source()))
    assert Document.from_source("pending", source, None, None) == document
    assert DocumentSummary.unpack(document.summary.pack()) == document.summary


def test_the_source_shows_the_result_at_its_top_with_the_latest_effects():
    document = replace(finished(filing("F1")), effects=Effects(cluster="9"))
    assert Result.model_validate(document.to_source()) == RESULT.model_copy(
        update={"effects": document.effects}
    )


def test_every_indexed_field_has_a_value():
    assert set(finished(filing("F1")).fields()) == {*KEYWORD_FIELDS, *DATE_FIELDS}


def test_facets_use_own_symbols_then_cpc_then_the_suggestion():
    def subclasses(**codes):
        return finished(filing("F1", **codes)).fields()["subclass"]

    assert subclasses(ipc=["F24H1/18"], cpc=["H05B3/00"]) == ["F24H"]
    assert subclasses(cpc=["H05B3/00"]) == ["H05B"]
    assert subclasses() == ["A47J"]


def test_only_the_start_of_the_independent_claims_is_indexed():
    claims = ["1. A kettle.", "2. The kettle of claim 1, with a whistle.", "3. A lid " + "hinge " * 1000]
    terms = make_document("pending", filing("F1", claims=claims), None).terms.claims.split()
    assert terms[:2] == ["kettl", "lid"]
    assert len(terms) == MOST_CLAIM_TERMS
