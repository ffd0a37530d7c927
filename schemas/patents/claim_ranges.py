"""Lists of claim numbers as examiners write them: "1-3, 5"."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import groupby

from schemas.errors import InvalidInputError

MAX_CLAIM_NUMBER = 9_999

_DASH = re.compile(r"\s*(?:[-–—~至到]|to)\s*")
_SEPARATOR = re.compile(r"[\s,;、和]+|and")
_RANGE = re.compile(r"([1-9][0-9]{0,3})(?:-([1-9][0-9]{0,3}))?")


def read_claim_ranges(text: str) -> list[int]:
    numbers: set[int] = set()
    parts = _SEPARATOR.split(_DASH.sub("-", unicodedata.normalize("NFKC", text)))
    for part in set(parts) - {""}:
        span = _RANGE.fullmatch(part)
        if span is None or int(span[1]) > int(span[2] or span[1]):
            raise InvalidInputError("Write claims like 1-3, 5.")
        numbers.update(range(int(span[1]), int(span[2] or span[1]) + 1))
    return sorted(numbers)


def write_claim_ranges(numbers: Iterable[int]) -> str:
    runs = groupby(enumerate(sorted(set(numbers))), key=lambda pair: pair[1] - pair[0])
    spans = ([number for _, number in run] for _, run in runs)
    return ", ".join(f"{span[0]}-{span[-1]}" if len(span) > 1 else str(span[0]) for span in spans)
