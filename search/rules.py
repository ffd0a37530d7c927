"""The date rules of `schemas.timing` as a filter, so that retrieval's lists stay full.

A document that can be cited against one filing can be cited against every later one. So the whole table
comes down to one date for each document, worked out when it is stored, and a query needs one range.
"""

from datetime import date, timedelta

from schemas.dates import months_after
from schemas.timing import MONTHS_TO_PUBLICATION, Dates, cutoff_of, last_undated_publication
from search.document import ONE_COPY
from search.filters import CITABLE_FROM, AllOf, Between, Filter

_DAY = timedelta(days=1)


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
