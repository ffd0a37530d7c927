"""One list of matches for a filing, searched again when near copies crowd out the published art."""

from collections import Counter
from dataclasses import replace

from schemas.patents.timing import cutoff_of
from search.document import related_to
from search.filters import AllOf, AnyOf, Between, Filter, Not, OneOf
from search.index import Match, Query
from search.prior_art.families import first_of_each_family
from search.prior_art.rules import PriorArtRules

# A family with more members than this in one list is left out of the next search.
_LARGE_FAMILY = 3


class MatchList:
    def __init__(self, query: Query, rules: PriorArtRules) -> None:
        self.query: Query | None = query  # The next to ask, or None once the list is complete.
        self.matches: list[Match] = []  # Best first.
        self.is_full = False  # The index holds more than were asked for.
        self._rules = rules

    def take(self, answer: list[Match]) -> None:
        """Add the answer to `query`, and decide whether to ask again."""
        assert self.query
        known = {match.summary.key for match in self.matches}
        new = [match for match in answer if match.summary.key not in known]
        self.matches = sorted([*self.matches, *new], key=lambda match: -match.score)
        self.is_full = len(answer) >= self.query.size
        # A graph search can get stuck among equal vectors, and come back short though there are more.
        may_be_more = self.is_full or self.query.vector is not None
        conditions = self._without_crowds(answer) if may_be_more else []
        self.query = replace(self.query, where=AllOf([self.query.where, *conditions])) if conditions else None

    def _without_crowds(self, answer: list[Match]) -> list[Filter]:
        """Conditions that leave out whatever took more than half of the places, if anything did."""
        summaries = [match.summary for match in answer]
        timings = Counter(
            found.timing if (found := self._rules.citability(summary)) else "same_day"
            for summary in first_of_each_family(summaries)
        )
        if timings.total() - timings["same_day"] - timings["conflicting"] >= len(summaries) / 2:
            return []
        conditions: list[Filter] = []
        sizes = Counter(key for summary in summaries for key in summary.related_keys)
        if large := sorted(key for key, size in sizes.items() if size > _LARGE_FAMILY):
            conditions.append(Not(related_to(large)))
        if cutoff := cutoff_of(self._rules.dates):
            if timings["same_day"] > len(summaries) / 6:
                conditions.append(Not(Between("filing_date", cutoff, cutoff)))
            if timings["conflicting"] > len(summaries) / 6:
                dated = AnyOf([Between("filing_date"), Between("priority_date")])
                published_later = AllOf([dated, Between("publication_date", first=cutoff)])
                conditions += [OneOf("side", ["published"]), Not(published_later)]
        return conditions
