"""Tokens with positions, for phrases and proximity. Unlike the terms of BM25, they leave no word out."""

import re

from schemas.text.normalise import normalise

# Stands for punctuation inside Chinese text, so that "供电，池体" does not hold the word "电池".
PAUSE = ","

_HAN = "\u3400-\u9fff"
_PUNCTUATION = re.compile(rf"(?<=[{_HAN}]) ?[,.;:!?、。]+ ?(?=[{_HAN}])")
# `normalise` leaves no NUL, so one can mark each pause.
_TOKEN = re.compile(rf"[{_HAN}\0]|[^\W_{_HAN}]{{1,40}}")
_ASCII_TOKEN = re.compile("[a-z0-9]{1,40}")


def tokens_of(text: str) -> list[str]:
    """One token for each position: a lower-case word or number as written, or one Chinese character.

    No token holds a space, and none is longer than 40 characters.
    """
    text = normalise(text).lower()
    if text.isascii():
        return _ASCII_TOKEN.findall(text)
    return [PAUSE if token == "\0" else token for token in _TOKEN.findall(_PUNCTUATION.sub("\0", text))]
