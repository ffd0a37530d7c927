"""How cosine, BM25 and citations add up to one relevance, which is roughly in log-odds.

docs/prior-art.md says how the weights were chosen.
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


def window_relevance(cosine: float, words: float, language: Language) -> float:
    """For a description's best paragraphs in a row. `words` is their BM25, as a share of a good match."""
    return _PER_COSINE * cosine + _PER_GOOD_WINDOW[language] + _PER_GOOD_MATCH * math.log(words)


def citation_boost(trust: float) -> float:
    """For the summed trust in the patents that cited a document."""
    return float(_PER_CITATION * trust**0.7)
