"""The claim chart, and the categories that it suggests. They have not been checked against examiners' own."""

from collections.abc import Collection, Sequence
from itertools import combinations

from models.encoder import Encoder
from patsift.desk.claim_chart.passages import find_passages
from schemas.event import Event
from schemas.evidence import Category, ChartedHit, ClaimChart, Combination, Finding, View
from schemas.patents.claims import claim_features
from schemas.result import Hit

MAX_FEATURES = 40
MAX_CHARTED_LENGTH = 6_000
# Examiners fill a small gap between two documents from common general knowledge.
PAIR_COVERAGE = 0.8


def claim_chart(
    encoder: Encoder, filing: Event, hits: Sequence[tuple[Hit, Event]], *, combinable: Collection[str]
) -> ClaimChart:
    """Chart claim 1 against the hits, in their order. Only `combinable` ids may be paired."""
    view, text = _claimed(filing)
    features = claim_features(text[:MAX_CHARTED_LENGTH])
    complete = len(text) <= MAX_CHARTED_LENGTH and len(features) <= MAX_FEATURES
    features = features[:MAX_FEATURES]
    findings = find_passages(encoder, features, [event for _, event in hits])
    # X and Y are statements about a whole claim, which a title or half a claim cannot support.
    decisive = complete and view != "title"
    charted = [_chart(hit, found, decisive) for (hit, _), found in zip(hits, findings, strict=True)]

    halves = [column for column in charted if column.category == "A" and column.id in combinable]
    combination = _best_pair(halves)
    if combination and decisive and combination.coverage >= PAIR_COVERAGE:
        for column in halves:
            if column.id in combination.ids:
                column.category = "Y"
    return ClaimChart(view=view, features=features, complete=complete, hits=charted, combination=combination)


def _claimed(filing: Event) -> tuple[View, str]:
    if filing.claims:
        return "claims", filing.claims[0]
    return ("abstract", filing.abstract) if filing.abstract.strip() else ("title", filing.title)


def _chart(hit: Hit, findings: list[Finding], decisive: bool) -> ChartedHit:
    coverage = sum(finding.disclosed for finding in findings) / max(len(findings), 1)
    category: Category | None = "X" if decisive and coverage == 1 else "A"
    if hit.timing == "same_day":
        category = None
    return ChartedHit(id=hit.id, timing=hit.timing, category=category, coverage=coverage, findings=findings)


def _best_pair(hits: Sequence[ChartedHit]) -> Combination | None:
    """The pair that discloses most features, each adding one that the other lacks.

    At a tie, sure dates win over doubtful ones, then closer passages, then the earlier ranks.
    """

    def covered(*columns: ChartedHit) -> int:
        rows = zip(*(column.findings for column in columns), strict=True)
        return sum(any(finding.disclosed for finding in row) for row in rows)

    def merit(pair: tuple[ChartedHit, ChartedHit]) -> tuple[int, int, float]:
        rows = zip(pair[0].findings, pair[1].findings, strict=True)
        closeness = sum(max(first.score, second.score) for first, second in rows)
        return covered(*pair), sum(column.timing == "before" for column in pair), closeness

    pairs = [pair for pair in combinations(hits, 2) if covered(*pair) > max(map(covered, pair))]
    if not pairs:
        return None
    closer, other = sorted(max(pairs, key=merit), key=lambda column: -column.coverage)
    sources = [
        closer.id if first.disclosed else other.id if second.disclosed else None
        for first, second in zip(closer.findings, other.findings, strict=True)
    ]
    coverage = covered(closer, other) / len(sources)
    return Combination(ids=(closer.id, other.id), coverage=coverage, sources=sources)
