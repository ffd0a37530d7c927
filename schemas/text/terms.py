"""Index terms, made here once for both indexes: Chinese character pairs and English stems."""

import re
from functools import lru_cache

import Stemmer

from schemas.text.normalise import normalise

_RUN = re.compile(r"([\u3400-\u9fff]+)|([^\W_\u3400-\u9fff]+)")
# Stock phrases say nothing about the invention. Cutting at them also avoids pairs across words.
_CHINESE_STOP_PHRASES = re.compile(
    "本发明|本实用新型|本申请|本公开|其特征在于|其特征是|根据权利要求|权利要求|实施例|技术领域|"
    "公开了|提供了|涉及|一种|所述|上述|包括|以及|及其|其中|的"
)
_ENGLISH_STOP_WORDS = """
    a an and are as at be been being but by can each for from has have having herein in into is it its may
    more of on one or said such that the their then there thereby therein thereof these this those to was
    were when where whereby wherein which while with claim claims comprise comprises comprising disclosed
    embodiment embodiments include includes including invention least plurality present provided relates
"""
_STOP_WORDS = frozenset(_ENGLISH_STOP_WORDS.split())
_MAX_WORD_LENGTH = 40
# The weight of a term in the title, the abstract and the claims.
VIEW_WEIGHTS = (3.0, 1.0, 0.5)


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    # A stemmer is not safe to share between threads, and costs little to make.
    return str(Stemmer.Stemmer("english", 0).stemWord(word))


def terms_of(text: str) -> list[str]:
    """The terms of a text in order, with repeats. No term holds a space."""
    terms: list[str] = []
    for han, word in _RUN.findall(_CHINESE_STOP_PHRASES.sub(" ", normalise(text).lower())):
        if han:
            terms += [han[start : start + 2] for start in range(max(len(han) - 1, 1))]
        elif word not in _STOP_WORDS:
            terms.append(stem(word[:_MAX_WORD_LENGTH]))
    return terms


def without_numbers(joined: str) -> list[str]:
    """Space-joined terms without the bare numbers, which in a patent mostly point into a drawing."""
    return [term for term in joined.split() if not term.isdigit()]
