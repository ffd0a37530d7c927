"""The words of a feature or a passage that say something technical, in English and Chinese."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import rjieba
import Stemmer

from schemas.text.normalise import normalise

_RUN = re.compile(r"([\u3400-\u9fff]+)|([^\W\d_\u3400-\u9fff][^\W_\u3400-\u9fff]{0,39})")
_CHINESE_FORMULAE = re.compile(
    "本发明|本实用新型|本申请|本公开|其特征在于|其特征是|根据权利要求|权利要求|实施例|公开了|提供了|涉及|"
    "一种|所述的?|上述|包括|包含|以及|其中|第[一二三四五六七八九十]"
)
_DRAFTING_WORDS = """
    a about according adapted also an and any are as at be been being but by can claim claims comprise
    comprises comprising configured consisting disclosed e each embodiment embodiments fig figs first for from
    further g group has have having herein in include includes including into invention is it its least may
    more of on one or plurality present provided relates respective respectively said second selected some
    such that the their then there thereby therein thereof these third this those to was were when where
    whereby wherein which while with
    的 地 得 了 和 与 及 或 或者 并 且 并且 在 于 为 是 有 将 对 把 被 由 从 以 其 该 此 所 之 等 个 一 一个
    至少 用于 进行 还 均 分别 而 则 可 可以 能够 具有 设有 设置 通过 根据 使 来 中 至 到 各 每个
"""
_STOP_WORDS = frozenset(_DRAFTING_WORDS.split())
_NEGATIONS = frozenset({"no", "not", "non", "without", "不", "不含", "没有", "无", "无需", "非", "未"})
# "housing (12)": a drawing's reference signs do not limit a claim, and differ between documents.
_REFERENCE_SIGN = re.compile(r"[(\[〔]\s?\d[\da-z'′,、;\s]{0,30}[)\]〕]")


class Word(NamedTuple):
    stem: str
    start: int
    end: int
    negated: bool


def plain(text: str) -> str:
    """One spelling, without markup and reference signs. Case is kept."""
    return _REFERENCE_SIGN.sub("", normalise(text))


def is_chinese(word: str) -> bool:
    return "\u3400" <= word[0] <= "\u9fff"


@lru_cache(maxsize=100_000)
def stem_of(word: str) -> str:
    # A stemmer is not safe to share between threads, and costs little to make.
    return word if is_chinese(word) else str(Stemmer.Stemmer("english", 0).stemWord(word))


def stems_of(text: str) -> list[str]:
    """The stems of any text in order, with repeats."""
    words: list[str] = []
    for han, word in _RUN.findall(_without_formulae(normalise(text))):
        words += rjieba.cut(han, False) if han else [word]
    return [stem_of(word) for word in words if word not in _STOP_WORDS]


def words_of(text: str) -> list[Word]:
    """The same stems for a `plain` text, each with its place. The word after a negation is marked."""
    words, negated = [], False
    for word, start in _tokens(_without_formulae(text)):
        if word not in _STOP_WORDS:
            words.append(Word(stem_of(word), start, start + len(word), negated))
            negated = word in _NEGATIONS
    return words


def _tokens(text: str) -> Iterator[tuple[str, int]]:
    for run in _RUN.finditer(text):
        start = run.start()
        for word in rjieba.cut(run[1], False) if run[1] else [run[2]]:
            yield word, start
            start += len(word)


def _without_formulae(text: str) -> str:
    """In lower case, and of the same length."""
    lower = text.replace("İ", "I").lower()
    return lower if text.isascii() else _CHINESE_FORMULAE.sub(lambda match: " " * len(match[0]), lower)
