import json
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas.event import Event
from search.document import SIDES, make_document
from search.index import Query
from search.paragraph_terms import pack_paragraph_terms, unpack_paragraph_terms
from search.prior_art.paragraphs import ParagraphScorer
from search.storage.removal import erase_documents
from tests.support.filings import TOPICS, drain, filing, hit_ids, patent, stored_result, withdrawal

NEW = filing("NEW", filing_date="2026-01-01")
PARTS = ("rung", "hinge", "stile", "foot", "brace", "latch", "platform", "rail", "strap", "wheel")
FILLER = [
    f"The {part} of the ladder is pressed from {metal} sheet, riveted in place and painted."
    for metal in ("steel", "aluminium", "titanium")
    for part in PARTS
]
DISCLOSURE = [
    "Workers may also carry an electric kettle whose heating plate is thin enough to flex.",
    "After each boil the plate snaps, and the scale on it cracks off, so the kettle is self-descaling.",
    "The flakes of scale sink into a trap beside the heating plate.",
]
HOST = patent("HOST", "ladder", description=[*FILLER[:20], *DISCLOSURE, *FILLER[20:]])
KETTLES = [
    patent(f"K-{part}", title=f"Kettle {part}", abstract=f"A kettle for boiling water has a folding {part}.")
    for part in (*PARTS, "lid", "spout")
]


def test_paragraphs_buried_in_an_unrelated_patent_are_found_and_named(pipeline):
    pipeline.top = 3
    pipeline.load([*KETTLES, HOST, patent("PLAIN", "ladder", description=FILLER)])
    pipeline.index.refresh()
    [outcome] = pipeline.process([NEW])
    best, *others = outcome.result.prior_art
    assert best.id == "HOST"
    assert {"¶21", "¶22"} <= {each.number for each in best.paragraphs} <= {"¶21", "¶22", "¶23"}
    assert [(hit.id[:2], hit.paragraphs) for hit in others] == [("K-", [])] * 2


@pytest.mark.parametrize("rerank", [0, 20])
def test_a_long_description_does_not_win_by_length(embedded_pipeline, rerank):
    pipeline = replace(embedded_pipeline, rerank=rerank)
    close = patent("CLOSE")
    pipeline.load([*KETTLES[:3], close, patent("LONG", "ladder")])
    before = {hit.id: hit.score for hit in pipeline.process([NEW])[0].result.prior_art}
    # The filing's words are all there, but pages apart.
    scattered = [text for word in TOPICS["kettle"][1].split() for text in (f"See the {word}.", *FILLER)]
    pipeline.load([patent("LONG", "ladder", description=scattered, revision=1)])
    [result] = pipeline.rank_stored([NEW])
    after = {hit.id: hit.score for hit in result.prior_art}
    assert hit_ids(result)[-1] == "LONG"
    assert after == pytest.approx(before | {"LONG": after["LONG"]}, abs=0.01)


def test_a_filing_is_searched_by_its_description(embedded_pipeline):
    embedded_pipeline.load([patent(topic, topic) for topic in TOPICS])
    [outcome] = embedded_pipeline.process([Event(id="BARE", description=DISCLOSURE)])
    assert hit_ids(outcome.result)[0] == "kettle"


def test_a_late_arrival_reaches_a_result_through_its_description(pipeline):
    pipeline.top = 2
    others = [
        patent(f"B-{number}", "hive", title=f"Hive {number}", publication_date="2002-01-01")
        for number in range(400)
    ]
    ladders = [
        filing(f"L-{part}", "ladder", title=f"Ladder {part}", filing_date="2026-01-01") for part in PARTS
    ]
    # A vector that they share saves encoding them.
    vector = pipeline.encoder.embed(["Beehive"])[0]
    pipeline.index.write([make_document("published", event, vector) for event in others])
    pipeline.load(KETTLES[:2])
    pipeline.process([NEW, *ladders])
    drain(pipeline)
    pipeline.load([HOST])
    drain(pipeline)
    assert hit_ids(stored_result(pipeline, "NEW"))[0] == "HOST"


@pytest.mark.parametrize("removal", ["withdrawal", "erasure"])
def test_an_unpublished_description_reaches_nothing_public_and_can_be_removed(pipeline, removal):
    index = pipeline.index
    marked = [{"number": "ZQXN", "heading": "zqxmarker", "text": f"zqxmarker {text}"} for text in DISCLOSURE]
    secret = filing("SECRET", "ladder", filing_date="2025-06-01", description=marked)
    public = filing("PUBLIC", type="published", filing_date="2026-01-01")

    def stored(sides):
        return json.dumps([document.to_source() for document in index.scan(sides=sides)]).lower()

    def found(sides):
        return index.search(
            [Query(5, sides=sides, terms={"zqxmarker": 1, "zqxmark": 1}, terms_field="description_terms")]
        )[0]

    pipeline.load(KETTLES[:2])
    pipeline.process([public])
    pipeline.process([secret])
    drain(pipeline)
    assert "ZQXN" in [each.number for each in stored_result(pipeline, "PUBLIC").prior_art[0].paragraphs]
    assert found(SIDES)
    assert not found(["published"])
    assert not re.search("zqx|secret", stored(["published"]))

    if removal == "withdrawal":
        pipeline.process([withdrawal("SECRET", 1)])
    else:
        erase_documents(index, [make_document("pending", secret, None).summary])
    index.refresh()
    assert "zqx" not in stored(SIDES)
    assert not found(SIDES)
    assert not index.paragraph_terms([("pending", secret.key)])


WORDS = st.lists(st.sampled_from(["peg", "tent", "rope", "钉子", "7", "the"]), min_size=1, max_size=6)


@given(st.lists(WORDS.map(" ".join), min_size=1, max_size=8))
def test_only_paragraphs_that_hold_a_term_are_named(texts):
    event = Event(id="1", title="Peg", description=[{"text": text} for text in texts])
    description = unpack_paragraph_terms(pack_paragraph_terms(make_document("published", event, None)))
    match = ParagraphScorer({"peg": 2, "钉子": 1}).match(description)
    holding = {f"¶{place}" for place, text in enumerate(texts, 1) if "peg" in text or "钉子" in text}
    assert {each.number for each in match.paragraphs} <= holding
    assert bool(match.paragraphs) == bool(holding) == (0 < match.score < 1)
    assert ParagraphScorer({}).match(description).score == 0
