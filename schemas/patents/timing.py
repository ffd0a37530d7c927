"""When another document counts as prior art (EPO Guidelines B-VI; Chinese Patent Law, articles 9 and 22)."""

from datetime import date
from typing import NamedTuple

from schemas.patents.dates import months_after
from schemas.result import Timing

# An application is published by then, so a later publication was most likely filed later too.
MONTHS_TO_PUBLICATION = 18
# The last day for claiming a priority (Paris Convention, article 4C).
PRIORITY_MONTHS = 12


class Dates(NamedTuple):
    filing: date | None = None
    priority: date | None = None
    publication: date | None = None  # The first publication.

    @property
    def has_only_priority(self) -> bool:
        return bool(self.priority and not (self.filing or self.publication))


class Citability(NamedTuple):
    """What another document may be used for against one filing."""

    timing: Timing
    same_office: bool | None  # True for an international application too. None if an office is unknown.
    combinable: bool  # It may be half of a combination, against inventive step.


def cutoff_of(filing: Dates) -> date | None:
    """The filing date, or the date that replaces a missing one. With none, nothing is cut off."""
    if filing.priority and filing.has_only_priority:
        return months_after(filing.priority, PRIORITY_MONTHS)
    return filing.filing or filing.publication


def last_undated_publication(cutoff: date) -> date:
    """The last day on which a document with only a publication date is still kept."""
    return months_after(cutoff, MONTHS_TO_PUBLICATION)


def timing_of(filing: Dates, other: Dates, *, published: bool) -> Timing | None:
    """The timing of `other` relative to `filing`, or None if it can never be a hit.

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
        return "undated" if filing.has_only_priority else "same_day"
    # With only a priority date, and that on the day itself, it may have been filed on that day too.
    return "undated" if other.filing is None and first_claimed == cutoff else None


def citability_of(
    filing: Dates, office: str | None, other: Dates, other_office: str | None, *, published: bool
) -> Citability | None:
    """The date rules with the rules for offices, or None if `other` can never be a hit."""
    timing = timing_of(filing, other, published=published)
    same_office = other_office in (office, "WO") if office and other_office else None
    if timing is None or (timing == "same_day" and same_office is False):
        return None
    if timing == "before":
        combinable = True
    elif timing == "conflicting":
        # Only the United States counts an earlier application against inventive step: 35 USC 102(a)(2), 103.
        combinable = office == "US" and bool(same_office) and _is_surely_earlier(filing, other)
    elif timing == "same_day" or filing.has_only_priority:
        combinable = False
    else:
        cutoff = cutoff_of(filing)
        combinable = published and not (cutoff and other.publication and other.publication >= cutoff)
    return Citability(timing, same_office, combinable)


def _is_surely_earlier(filing: Dates, other: Dates) -> bool:
    """Where the filing date is only assumed, the other must have been filed before the priority date."""
    if filing.priority and filing.has_only_priority:
        return (_earliest(other.priority, other.filing) or date.max) < filing.priority
    return True


def _earliest(first: date | None, second: date | None) -> date | None:
    return min(first, second) if first and second else first or second
