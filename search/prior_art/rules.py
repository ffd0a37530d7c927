"""The date rules of `schemas.patents.timing` as a filter, so that retrieval's lists stay full.

A document that can be cited against one filing can be cited against every later one. So the whole table
comes down to one date for each document, worked out when it is stored, and a query needs one range.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from schemas.patents.dates import months_after
from schemas.patents.timing import (
    MONTHS_TO_PUBLICATION,
    Citability,
    Dates,
    citability_of,
    cutoff_of,
    last_undated_publication,
)
from search.document import ONE_COPY, SIDES, Document, DocumentSummary, Side, related_to
from search.filters import CITABLE_FROM, AllOf, Between, Filter, Not
from search.index import Index
from search.prior_art.families import related_keys

_DAY = timedelta(days=1)


@dataclass(frozen=True)
class PriorArtRules:
    """What may be cited against one filing."""

    dates: Dates
    office: str | None
    related_keys: frozenset[str]
    own_office: str | None  # PATSIFT_OFFICE. A pending filing whose number names no office was made there.

    @property
    def filter(self) -> Filter:
        """It also passes another office's filings of the same day, which `citability` then refuses."""
        return AllOf([citable_against(self.dates), Not(related_to(self.related_keys))])

    def citability(self, other: DocumentSummary) -> Citability | None:
        if not self.related_keys.isdisjoint(other.related_keys):
            return None
        published = other.side == "published"
        other_office = other.office or (None if published else self.own_office)
        return citability_of(self.dates, self.office, other.dates, other_office, published=published)


def rules_for(
    index: Index, filings: Sequence[Document], office: str | None, sides: Sequence[Side] = SIDES
) -> list[PriorArtRules]:
    return [
        PriorArtRules(filing.event.dates, office or filing.event.office, frozenset(keys), office)
        for filing, keys in zip(filings, related_keys(index, filings, sides, office), strict=True)
    ]


def citable_against(filing: Dates) -> Filter:
    """Exactly the documents to which `timing_of` gives a timing, each filing once."""
    cutoff = cutoff_of(filing)
    return AllOf((ONE_COPY, Between(CITABLE_FROM, last=cutoff))) if cutoff else ONE_COPY


def citable_from(other: Dates, *, published: bool) -> date:
    """The earliest filing date against which a document with these dates is a hit."""
    days = []
    if published and other.publication:
        days.append(other.publication + _DAY)
    if other.filing:
        days.append(other.filing)
    if other.priority:
        # With no filing date, it may have been filed on its priority date, which is `same_day`.
        days.append(other.priority + _DAY if other.filing else other.priority)
    if not other.filing and not other.priority:
        days.append(_first_undated_cutoff(other.publication) if other.publication else date.min)
    return min(days)


def _first_undated_cutoff(publication: date) -> date:
    day = months_after(publication, -MONTHS_TO_PUBLICATION)
    # Counting back from the 31st can land on a 28th, from which counting forward falls short.
    return day if last_undated_publication(day) >= publication else day + _DAY
