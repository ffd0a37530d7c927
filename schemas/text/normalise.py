"""One spelling for text, so that variants of a word match in the index and in the models."""

import html
import re
import unicodedata
from functools import cache
from typing import Literal

import opencc

Language = Literal["zh", "en"]

# Named tags only: "x<y and z>1" in a claim is mathematics, not markup.
_INLINE_TAG = re.compile(r"(?i)</?(?:sub|sup|sb|sp|b|i|u|o|em|strong|span|smallcaps)>|\|\|/?su[bp]\|\|")
_FORMULA_TAGS = "maths?|mi|mo|mn|mrow|msu[bp]|msubsup|mfrac|msqrt|mtext|mover|munder|munderover|mtable|mt[rd]"
_BLOCK_TAG = re.compile(
    rf"(?i)</?(?:p|br|div|claim-text)\s?/?>|</?(?:img|image|chemistry|{_FORMULA_TAGS})(?:\s[^<>]{{0,400}})?/?>"
)
_SUPERSCRIPT = re.compile(r"(?i)<su?p>|\|\|sup\|\|")
_ENTITY = re.compile(r"&#?\w{1,31};")
_HAN = re.compile("[\u3400-\u9fff]+")
_LATIN_WORD = re.compile("[A-Za-z]{2,}")


@cache
def _simplifier() -> opencc.OpenCC:
    return opencc.OpenCC("t2s")


def normalise(text: str) -> str:
    """Drop markup, and fold full-width letters and traditional characters. Case is kept."""
    text = _drop_markup(text)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\0", " ")
        # GB 2312 holds simplified characters only, so most texts skip the slow conversion.
        if b"?" in "".join(_HAN.findall(text)).encode("gb2312", "replace"):
            text = _simplifier().convert(text)
    return " ".join(text.split())


def without_markup(text: str) -> str:
    """The text as written, for where no tag can be shown. An exponent keeps a sign, or 10³ would be 103."""
    return _drop_markup(_SUPERSCRIPT.sub("^", text))


def _drop_markup(text: str) -> str:
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    if "<" in text or "||" in text:
        text = _BLOCK_TAG.sub(" ", _INLINE_TAG.sub("", text))
    return text


def language_of(text: str) -> Language:
    """Chinese, or else "en", which stands for every alphabetic language."""
    if text.isascii():
        return "en"
    return "zh" if sum(map(len, _HAN.findall(text))) > len(_LATIN_WORD.findall(text)) else "en"
