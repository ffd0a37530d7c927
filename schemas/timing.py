"""When another document counts as prior art (EPO Guidelines B-VI; Chinese Patent Law, articles 9 and 22)."""

from datetime import date
from typing import NamedTuple

from schemas.dates import months_after
from schemas.result import Timing

# An application is published by then, so a later publication was most likely filed later too.
MONTHS_TO_PUBLICATION = 18


class Dates(NamedTuple):
    filing: date | None = None
    priority: date | None = None
    publication: date | None = None


def cutoff_of(filing: Dates) -> date | None:
    """The day that stands for the filing date. With none, nothing is cut off."""
    return filing.filing or filing.publication


def last_undated_publication(cutoff: date) -> date:
    """The last day on which a document with only a publication date is still kept."""
    return months_after(cutoff, MONTHS_TO_PUBLICATION)


def timing_of(filing: Dates, other: Dates, *, published: bool) -> Timing | None:
    """How `other` stands to `filing` in time, or None if it can never be a hit.

    `published` says whether `other` is on the published side. A date alone publishes nothing.
    """
    cutoff = cutoff_of(filing)
    if published and other.publication:
        priority = _earliest(filing.priority, cutoff)
        if priority and other.publication < priority:
            return "before"
        if cutoff and other.publication < cutoff:
            return "intermediate"
    if cutoff is None:
        return "undated"

    first_claimed = _earliest(other.priority, other.filing)
    if first_claimed is None:
        too_late = other.publication and other.publication > last_undated_publication(cutoff)
        return None if too_late else "undated"
    if first_claimed < cutoff:
        # Nothing is published before it is filed, so a late filing date settles an unknown publication date.
        published_later = not published or other.publication or (other.filing and other.filing >= cutoff)
        return "conflicting" if published_later else "undated"
    if other.filing == cutoff:
        return "same_day"
    # With only a priority date, and that on the day itself, it may have been filed on that day too.
    return "undated" if other.filing is None and first_claimed == cutoff else None


def _earliest(first: date | None, second: date | None) -> date | None:
    return min(first, second) if first and second else first or second
