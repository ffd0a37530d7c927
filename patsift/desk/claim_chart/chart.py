"""The claim chart: a column for each document, and the pair of them that covers most."""

import threading
from collections.abc import Collection, Sequence
from itertools import combinations

from cachetools import LRUCache, cached

from models.disclosure.judge import DisclosureJudge
from models.disclosure.passages import SplitDocument, texts_of
from patsift.desk.claim_chart.claimed import claimed_by
from patsift.desk.claim_chart.column import Corrections, chart_column, weighted_mean, why_undecidable
from schemas.event import Event
from schemas.evidence import ChartedHit, ChartRow, ClaimChart, Combination
from schemas.result import Hit

# Examiners fill a small gap between two documents from common general knowledge.
PAIR_COVERAGE = 0.8
_CHARACTERS_KEPT = 20_000_000


class ClaimCharter:
    """Makes charts, in any thread. Cutting a document up is most of the work, so recent ones are kept."""

    def __init__(self, judge: DisclosureJudge) -> None:
        self.judge = judge
        kept = LRUCache[object, SplitDocument](
            _CHARACTERS_KEPT,
            getsizeof=lambda document: sum(len(text.text) for text in document.texts) + 5_000,
        )
        self._split = cached(kept, key=lambda event: tuple(texts_of(event)), lock=threading.Lock())(
            lambda event: SplitDocument(judge.vocabulary, event)
        )

    def chart(
        self,
        filing: Event,
        hits: Sequence[tuple[Hit, Event]],
        *,
        combinable: Collection[str],
        claim: int | None = None,
        corrections: Corrections | None = None,
    ) -> ClaimChart:
        """Chart one claim, by default the first, against the hits in order. Only `combinable` ids are paired.

        Raises InvalidInputError if the filing has no such claim.
        """
        claimed = claimed_by(self.judge.vocabulary, filing, claim)
        columns = [
            chart_column(self.judge, claimed, hit, event, self._split(event), corrections or {})
            for hit, event in hits
        ]
        halves = [column for column in columns if column.category != "X" and column.id in combinable]
        combination = _best_pair(claimed.rows, halves)
        if combination and combination.coverage >= PAIR_COVERAGE:
            pair = [column for column in halves if column.id in combination.ids]
            if not why_undecidable(claimed, *(column.findings for column in pair)):
                for column in pair:
                    column.category, column.reason = "Y", None
        elif combination and any(column.coverage >= combination.coverage for column in halves):
            combination = None
        return ClaimChart(
            claim=claimed.number,
            inherits=claimed.inherits,
            view=claimed.view,
            features=[feature.text for feature in claimed.features],
            rows=claimed.rows,
            complete=claimed.complete,
            hits=columns,
            combination=combination,
        )


def _best_pair(rows: Sequence[ChartRow], hits: Sequence[ChartedHit]) -> Combination | None:
    """The pair that discloses most, each adding a feature that the other lacks and that is not commonplace.

    At a tie, sure dates win over doubtful ones, then likelier passages, then the earlier ranks.
    """

    def adds_to(column: ChartedHit, other: ChartedHit) -> bool:
        cells = zip(rows, column.findings, other.findings, strict=True)
        return any(
            ours.disclosed and not theirs.disclosed and not row.commonplace for row, ours, theirs in cells
        )

    def merit(pair: tuple[ChartedHit, ChartedHit]) -> tuple[float, int, float]:
        cells = list(zip(pair[0].findings, pair[1].findings, strict=True))
        return (
            weighted_mean(rows, [first.disclosed or second.disclosed for first, second in cells]),
            sum(column.timing == "before" for column in pair),
            weighted_mean(rows, [max(first.score, second.score) for first, second in cells]),
        )

    pairs = [
        (one, other) for one, other in combinations(hits, 2) if adds_to(one, other) and adds_to(other, one)
    ]
    if not pairs:
        return None
    best = max(pairs, key=merit)
    closer, other = sorted(best, key=lambda column: -column.coverage)
    sources = [
        closer.id if first.disclosed else other.id if second.disclosed else None
        for first, second in zip(closer.findings, other.findings, strict=True)
    ]
    return Combination(ids=(closer.id, other.id), coverage=merit(best)[0], sources=sources)
