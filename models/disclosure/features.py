"""A feature of a claim, in the context that the judge needs, and the features that words cannot settle."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from models.disclosure.quantities import Quantity, quantities_of
from models.disclosure.words import Word, plain, stems_of, words_of
from schemas.evidence import Reason

_SUBSTITUENT = r"(?<![A-Za-z])(?:R|Ar|[XYZ])[-~↓\[(]{0,2}(?:\d{1,2}[a-z]?|['′’]{1,2})[\])]?"
_GROUP = r"(?i:alkyl|aryl|halo|hydrogen|hydroxy|substitu|hetero)|\bH\b|[烷芳烃羟苯甲]基|卤素|氢|取代"
_ROMAN = r"[IV][IVX]{0,3}[a-e]?(?![A-Za-z])"
_STANDS_FOR = r"(?:(?:is|are) (?:each|independently|selected|H\b)|基?为|选自|代表|表示)"
_BEYOND_WORDS: dict[Reason, re.Pattern[str]] = {
    "sequence": re.compile(
        r"(?i:SEQ\W{0,2}ID)|序列表|(?:[ACGTU]{3} ?){4}|(?:(?:[A-Z][a-z]{2})-){4}|序列\w{0,4}(?:如下|所示)"
        r"|(?:序列为|sequence (?:of )?)[A-Z]{5}"
    ),
    "formula": re.compile(
        r"(?i:<(?:img|image|chemistry|maths?)\b|##(?:STR|EQU)\d|_image\d)"
        rf"|(?i:\b(?:formulae?|equation|structure)s?) ?(?:\(?{_ROMAN}|:)"
        r"|(?i:\b(?:formula|equation) ?\(?\d)"
        r"|(?i:\b(?:following|general|structural) (?:formula|equation|structure))|(?i:\bthe formula$)"
        r"|[通下]式|(?:结构|化学|分子|表达|组成|表示)式(?!的)|(?:如下|以下|下列|下述)\w{0,4}(?:结构|公式)"
        rf"|式 ?\(?{_ROMAN}|(?:[如见为有]|^)式 ?\(?\d"
        r"|式 ?\(?[\dA-Za-z]{1,3}\)?(?:所示|表示|的?化合物|的?结构)|公式(?:如下|为|[:(])"
        rf"|{_SUBSTITUENT}.{{0,80}}(?:{_GROUP})|(?<![A-Za-z])(?:{_SUBSTITUENT}|Ar|[RXYZ]) ?{_STANDS_FOR}"
        r"|CH\d.{0,20}CH|\(CH[-~]?\d\)"
    ),
    "drawing": re.compile(
        r"(?i)\bfig(?:ure)?s?\.? ?\d|\bin the (?:\w+ )?drawings?\b|[如附]图 ?\d|图\d{1,3}所示"
    ),
}
_ALTERNATIVES = re.compile(r"\bor\b|selected from|one of\b|one or more of|或|选自|中的(?:至少|任意?)?一")


@dataclass(frozen=True)
class Feature:
    text: str
    earlier: frozenset[str] = frozenset()  # The stems of the features before it, inherited ones included.
    title: frozenset[str] = frozenset()  # The stems of the filing's title.
    dependent: bool = False  # Whether a dependent claim adds it.

    @classmethod
    def in_context(cls, text: str, earlier: Iterable[str], title: str, *, dependent: bool) -> "Feature":
        return cls(text, frozenset(stems_of(" ".join(earlier))), frozenset(stems_of(title)), dependent)

    @cached_property
    def plain(self) -> str:
        return plain(self.text)

    @cached_property
    def words(self) -> list[Word]:
        return words_of(self.plain)

    @cached_property
    def stems(self) -> list[str]:
        return [word.stem for word in self.words]

    @cached_property
    def has_alternatives(self) -> bool:
        """Whether it lists options, of which a passage needs only one."""
        return bool(_ALTERNATIVES.search(self.plain))

    @cached_property
    def quantities(self) -> list[Quantity]:
        return quantities_of(self.plain)

    @cached_property
    def beyond_words(self) -> Reason | None:
        """What it rests on, if two documents can have the same words for different things: "式(I)"."""
        # Markup and brackets matter here, and `plain` drops them.
        text = f"{self.text} {self.plain}"
        return next((reason for reason, pattern in _BEYOND_WORDS.items() if pattern.search(text)), None)
