"""One document's column of a chart. Nothing here knows of any other document."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from models.disclosure.judge import Cell, DisclosureJudge
from models.disclosure.passages import Candidate, SplitDocument, Text
from patsift.desk.claim_chart.claimed import Claimed
from schemas.event import Event
from schemas.evidence import Category, ChartedHit, ChartRow, FeatureMatch, Passage, Reason
from schemas.patents.claims import numbered_claims
from schemas.patents.description import paragraph_labels
from schemas.result import Hit

# A passage with less of a feature's words is not worth reading.
_LEAST_OVERLAP = 0.25
_PASSAGES_TO_READ, _TEXTS_PER_FEATURE = 3, 20
# X may leave this much to commonplace features. A needs a feature whose chance is under the second.
_X_COVERAGE, _SURELY_MISSING = 0.9, 0.3

# The examiners' own cells, by the hit's id, the claim that states the feature, and the feature's text.
Corrections = Mapping[tuple[str, int | None, str], FeatureMatch]


def chart_column(
    judge: DisclosureJudge,
    claimed: Claimed,
    hit: Hit,
    event: Event,
    document: SplitDocument,
    corrections: Corrections,
) -> ChartedHit:
    found = [document.best_passages(feature, _TEXTS_PER_FEATURE) for feature in claimed.features]
    cells = {
        at: Cell(feature, passages[0], document)
        for at, (feature, passages) in enumerate(zip(claimed.features, found, strict=True))
        if passages and passages[0].overlap >= _LEAST_OVERLAP
    }
    matches = [FeatureMatch() for _ in claimed.features]
    for (at, cell), verdict in zip(cells.items(), judge.judge(list(cells.values())), strict=True):
        matches[at] = FeatureMatch(
            passage=_quoted(event, cell.passage),
            score=round(verdict.chance, 2),
            disclosed=verdict.disclosed,
            numbers_differ=verdict.numbers_differ,
        )
    for at, (row, feature) in enumerate(zip(claimed.rows, claimed.features, strict=True)):
        if correction := corrections.get((hit.id, row.claim, feature.text)):
            matches[at] = FeatureMatch(
                passage=correction.passage or matches[at].passage,
                score=correction.disclosed,
                disclosed=correction.disclosed,
                corrected=True,
            )
    coverage = weighted_mean(claimed.rows, [match.disclosed for match in matches])
    category, reason = _category(claimed, matches, coverage, hit, document)
    return ChartedHit(
        id=hit.id,
        timing=hit.timing,
        category=category,
        reason=reason,
        coverage=coverage,
        score=weighted_mean(claimed.rows, [match.score for match in matches]),
        findings=matches,
        passages=[_quoted(event, passage) for passage in _to_read_first(claimed, found)],
    )


def weighted_mean(rows: Sequence[ChartRow], values: Sequence[float]) -> float:
    return round(float(np.average(values, weights=[row.weight for row in rows])), 3) if rows else 0.0


def why_undecidable(claimed: Claimed, *columns: Sequence[FeatureMatch]) -> Reason | None:
    """X, Y and A are statements about a whole claim, which a title or half a claim cannot support.

    A feature that is beyond words stands in the way until an examiner has decided it.
    """
    if claimed.view == "title" or not claimed.rows:
        return "no_claims"
    if not claimed.complete:
        return "incomplete"
    unjudged = (
        row.reason
        for row, *cells in zip(claimed.rows, *columns, strict=True)
        if not any(cell.corrected for cell in cells)
    )
    return next(filter(None, unjudged), None)


def _category(
    claimed: Claimed, matches: Sequence[FeatureMatch], coverage: float, hit: Hit, document: SplitDocument
) -> tuple[Category | None, Reason | None]:
    if hit.timing == "same_day":
        return None, "same_day"
    if reason := why_undecidable(claimed, matches):
        return None, reason
    telling = [
        match
        for row, match in zip(claimed.rows, matches, strict=True)
        if match.corrected or not row.commonplace
    ] or matches
    if coverage >= _X_COVERAGE and all(match.disclosed for match in telling):
        return "X", None
    if not any(text.view == "description" for text in document.texts):
        return None, "no_description"
    if not document.is_whole:
        return None, "incomplete"
    return ("A", None) if any(match.score < _SURELY_MISSING for match in telling) else (None, "unsure")


def _to_read_first(claimed: Claimed, found: Sequence[Sequence[Candidate]]) -> list[Candidate]:
    """The paragraphs that hold most of the claim's own features, each by its best passage.

    Claims and the abstract serve only where the description has nothing to offer.
    """
    rows = list(zip(claimed.rows, found, strict=True))
    own = [(row, passages) for row, passages in rows if row.claim == claimed.number]
    merits: dict[Text, list[tuple[float, Candidate]]] = defaultdict(list)
    for row, passages in own or rows:
        for passage in passages:
            if passage.overlap >= _LEAST_OVERLAP:
                merits[passage.source].append((row.weight * passage.overlap**2, passage))
    ranked = sorted(merits, key=lambda text: (text.view != "description", -sum(m for m, _ in merits[text])))
    return [max(merits[text], key=lambda merit: merit[0])[1] for text in ranked[:_PASSAGES_TO_READ]]


def _quoted(event: Event, passage: Candidate) -> Passage:
    view, position, _ = passage.source
    return Passage(
        text=passage.text,
        view=view,
        claim=list(numbered_claims(event.claims))[position] if view == "claims" else None,
        paragraph=paragraph_labels(event.description)[position] if view == "description" else None,
        position=position,
        start=passage.start,
        end=passage.end,
    )
