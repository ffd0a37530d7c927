"""From candidates to a list: one hit for each family, and a limited share for what is not yet public."""

import math
from collections.abc import Sequence
from typing import get_args

from schemas.result import Timing
from schemas.text.normalise import Language
from search.prior_art.retrieval import Candidate

Family = list[Candidate]  # Best first.

_MOST_USEFUL_FIRST = get_args(Timing)
_UNRESERVED_PLACES = 10
# Foreign art is near enough within this cosine of the own language's best, or above the fixed cosine.
_FOREIGN_REACH, _ALWAYS_NEAR = 0.15, 0.70


def choose_families(candidates: Sequence[Candidate], size: int, language: Language) -> list[Family]:
    """The best `size` families, best first.

    While published art remains, same-day and conflicting filings take at most a quarter of the places, or an
    applicant could hide their own prior art behind a batch of near copies. Same-day filings take at most
    half of that quarter, so that they cannot hide a conflicting one either.
    """
    places_left = max(size // 4, 1)
    same_day_left = (places_left + 1) // 2
    chosen: list[Family] = []
    passed_over: list[Family] = []
    families = _group(sorted(candidates, key=lambda candidate: -candidate.relevance))
    for family in _foreign_art_first(families, size, language):
        if len(chosen) == size:
            break
        timing = shown_member(family).citability.timing
        if timing not in ("same_day", "conflicting"):
            chosen.append(family)
        elif places_left and (timing == "conflicting" or same_day_left):
            chosen.append(family)
            places_left -= 1
            same_day_left -= timing == "same_day"
        else:
            passed_over.append(family)
    chosen += passed_over[: size - len(chosen)]
    return sorted(chosen, key=lambda family: -family[0].relevance)


def shown_member(family: Family) -> Candidate:
    """The member that an examiner can do most with."""
    return min(family, key=lambda member: _MOST_USEFUL_FIRST.index(member.citability.timing))


def _foreign_art_first(families: list[Family], size: int, language: Language) -> list[Family]:
    """Past the tenth place, a quarter is reserved for art in the other language that is near enough."""
    cosines = sorted(
        (family[0].cosine for family in families if family[0].summary.language == language), reverse=True
    )
    min_cosine = min(cosines[: _UNRESERVED_PLACES + 2][-1] - _FOREIGN_REACH, _ALWAYS_NEAR) if cosines else -1
    near = [
        place
        for place, (best, *_) in enumerate(families)
        if best.summary.language != language and best.cosine > min_cosine
    ]
    reserved = near[: math.ceil(max(size - _UNRESERVED_PLACES, 0) / 4)]
    others = [family for place, family in enumerate(families) if place not in reserved]
    return [families[place] for place in reserved] + others


def _group(candidates: Sequence[Candidate]) -> list[Family]:
    """Families in the order of their best members. A member that links two families joins them."""
    families: list[Family] = []
    place_of: dict[str, int] = {}
    for candidate in candidates:
        places = sorted({place_of[key] for key in candidate.summary.related_keys if key in place_of})
        if not places:
            places = [len(families)]
            families.append([])
        first, *others = places
        joining = [candidate]
        for other in others:
            joining += families[other]
            families[other] = []
        families[first] += joining
        place_of.update({key: first for member in joining for key in member.summary.related_keys})
    return [family for family in families if family]
