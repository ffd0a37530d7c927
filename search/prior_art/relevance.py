"""How cosine, BM25 and citations add up to one relevance, which is roughly in log-odds.

docs/measurements.md says how the weights were chosen.
"""

import math
from typing import NamedTuple

from schemas.text.normalise import Language

# The best few set the standard, for BM25 and for citing patents. The very best are often near copies.
BEST_FEW = 10
# In a small index even the best are poor, so a good match is at least this share of a full one.
# Chinese texts share far fewer character pairs than English ones share stems.
LEAST_GOOD_MATCH: dict[Language, float] = {"en": 0.12, "zh": 0.05}

_PER_COSINE, _PER_GOOD_MATCH, _PER_CITATION = 10.0, 2.0, 3.0
# A translation is this much farther than the same text, and shares no words to make up for it.
_TRANSLATION_DISTANCE = 0.05
# A window is the best of many, so a good match earns it less than `_PER_GOOD_MATCH`.
_PER_GOOD_WINDOW: dict[Language, float] = {"en": 1.25, "zh": 1.65}
_CLEAR_LEAD, _BELOW_BAR = 2.0, 3.0


class Scale(NamedTuple):
    """What one filing's lists showed. A document that a list missed gets that list's last score."""

    good_match: float = 1.0  # BM25 has no scale of its own, so it counts as a share of this.
    least_match: float = 0.0
    least_cosine: float = -1.0

    def relevance(self, cosine: float, match: float = 0.0) -> float:
        words = max(match, self.least_match) / self.good_match
        return _PER_COSINE * max(cosine, self.least_cosine) + _PER_GOOD_MATCH * words

    def foreign_relevance(self, cosine: float) -> float:
        """For a document in the other language, which only its meaning can find."""
        return self._replace(least_cosine=-1).relevance(cosine + _TRANSLATION_DISTANCE)


class WindowScale(NamedTuple):
    """What a description's best paragraphs in a row are measured against: the best few candidates."""

    language: Language
    good_match: float  # Their mean BM25.
    bar: float  # The relevance of the last of them.

    def relevance(self, cosine: float, match: float) -> float:
        words = _PER_GOOD_WINDOW[self.language] + _PER_GOOD_MATCH * math.log(match / self.good_match)
        lead = _PER_COSINE * cosine + words - self.bar
        # Among millions of windows some come near the bar by chance, so only a clear lead counts in full.
        return self.bar + (lead**2 / (lead + _CLEAR_LEAD) if lead > 0 else lead * _BELOW_BAR)


def citation_boost(trust: float) -> float:
    """For the summed trust in the patents that cited a document."""
    return float(_PER_CITATION * trust**0.7)
