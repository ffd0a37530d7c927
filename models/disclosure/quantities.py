"""Numbers and ranges with their units, and whether a passage's fall within a feature's.

A claimed range is disclosed by a value inside it, and so by a range that has an end inside it. A wider range
that merely contains it does not disclose it (CNIPA Guidelines II-3 3.2.4, EPO Guidelines G-VI 7).
"""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

# For each kind of quantity, its units and what one of them is in the first.
_UNITS: dict[str, dict[str, float]] = {
    "temperature": {"°C|° C|deg C|degrees? (?:C|Celsius|centigrade)|oC|摄氏度": 1},
    "angle": {"°|degrees?|度": 1},
    "share": {r"(?:wt|mol|vol|at)?\.? ?%|(?:weight |mole )?percent|(?:重量|质量)%": 1, "ppm": 1e-4},
    "parts": {"parts?|(?:重量|质量)?份": 1},
    "length": {
        "m|met(?:er|re)s?|米": 1,
        "cm|centimet(?:er|re)s?|厘米": 1e-2,
        "mm|millimet(?:er|re)s?|毫米": 1e-3,
        "[μu]m|microns?|micromet(?:er|re)s?|微米": 1e-6,
        "nm|nanomet(?:er|re)s?|纳米": 1e-9,
        "inch(?:es)?|英寸": 0.0254,
    },
    "time": {
        "s|sec|seconds?|秒": 1,
        "ms|milliseconds?|毫秒": 1e-3,
        "mins?|minutes?|分钟": 60,
        "h|hrs?|hours?|个?小时": 3600,
        "days?|天": 86400,
    },
    "mass": {"g|grams?|克": 1, "kg|千克|公斤": 1e3, "mg|毫克": 1e-3, "[μu]g|微克": 1e-6, "ng": 1e-9},
    "volume": {"L|lit(?:er|re)s?|升": 1, "m[lL]|毫升": 1e-3, "[μu][lL]|微升": 1e-6},
    "molarity": {"M|mol/[lL]": 1, "mM|mmol/[lL]": 1e-3, "[μu]M|[μu]mol/[lL]": 1e-6, "nM": 1e-9},
    "pressure": {"Pa": 1, "[kK]Pa": 1e3, "M[Pp]a|兆帕": 1e6, "GPa": 1e9, "bar": 1e5, "psi": 6895},
    "frequency": {"Hz|赫兹": 1, "[kK]Hz": 1e3, "MHz": 1e6, "GHz": 1e9},
    "rotation": {"rpm|r/min|转/分钟?": 1},
    "voltage": {"V|volts?|伏": 1, "mV": 1e-3, "kV": 1e3},
    "power": {"W|watts?|瓦": 1, "mW": 1e-3, "kW": 1e3},
    "molecular weight": {"Da|[dD]altons?": 1, "kDa": 1e3},
}
_SCALES = [(re.compile(unit), kind, scale) for kind, units in _UNITS.items() for unit, scale in units.items()]
# The longest spelling must win: "mol/L" over "m", "° C" over "°".
_UNIT = "|".join(unit for kind in ("molarity", "rotation", *_UNITS) for unit in _UNITS[kind])
_NUMBER = r"(?:\d{1,3}(?:,\d{3}){1,4}(?!\d)|\d{1,12})(?:\.\d{1,12})?"
# Some databases turn the dash of a range into "#" or "?".
_TO = r"\.? ?(?:[-–—~#?至到]|to|and) ?(?:about |约)?"
_AT_LEAST = r"at least|(?:no|not) less than|(?:more|greater|higher|larger) than|above|至少|不[小低少]于|[>≥]|"
_AT_LEAST += "大于|高于|超过"
_AT_MOST = r"at most|up to|(?:no|not) (?:more|greater) than|(?:less|lower|smaller) than|below|至多|[<≤]|"
_AT_MOST += "不[大高多]于|不超过|小于|低于"


def _amount(name: str) -> str:
    unit = rf"(?P<{name}_unit>{_UNIT})(?!(?<=[A-Za-z])[A-Za-z])(?P<{name}_per>/[A-Za-zμ]{{1,4}})?"
    return rf"(?P<{name}>[-−]?{_NUMBER})(?: ?{unit})?"


_QUANTITY = re.compile(
    rf"(?:(?:(?P<least>{_AT_LEAST})|(?P<most>{_AT_MOST}))(?:或?等于|为| or equal to)? ?(?:about |约)?)?"
    rf"(?<![\dA-Za-z.:-])(?:(?P<ratio>{_NUMBER}) ?[:∶] ?\(?)?{_amount('low')}"
    rf"(?:{_TO}(?:(?P=ratio) ?[:∶] ?)?{_amount('high')})?"
    r"(?:\.? ?(?:(?P<or_more>or (?:more|above|higher|greater)|或?以上)"
    r"|(?P<or_less>or (?:less|below|lower)|或?以下)))?"
)
_NAMED = re.compile(r"\bpH\D{0,24}$|pH值?\D{0,4}$")
_POINTER = re.compile(r"(?i)(?:claims?|figs?\.?|steps?|要求|步骤|图) ?$")


class Quantity(NamedTuple):
    kind: str
    low: float
    high: float


def quantities_of(text: str) -> list[Quantity]:
    """In a `plain` text. A lone number with no unit is left out: most count parts or point into a drawing."""
    quantities = []
    for match in _QUANTITY.finditer(text):
        before = text[max(match.start() - 30, 0) : match.start()]
        kind, low = _measure(match, "low", "low" if match["low_unit"] else "high")
        high = _measure(match, "high", "high" if match["high_unit"] else "low")[1] if match["high"] else low
        if match["ratio"] and _value(match["ratio"]):
            kind, low, high = "ratio", low / _value(match["ratio"]), high / _value(match["ratio"])
        if not kind and _NAMED.search(before):
            kind = "pH"
        if not match["high"] and (match["least"] or match["or_more"]) and kind:
            high = math.inf
        elif not match["high"] and (match["most"] or match["or_less"]) and kind:
            low = -math.inf
        if kind or (low < high and "and" not in match[0] and not _POINTER.search(before)):
            quantities.append(Quantity(kind, min(low, high), max(low, high)))
    return quantities


def are_met(claimed: Sequence[Quantity], stated: Sequence[Quantity]) -> bool:
    """Whether each claimed quantity has a stated one of its kind that discloses it."""
    return all(any(_discloses(other, quantity) for other in stated) for quantity in claimed)


def _discloses(stated: Quantity, claimed: Quantity) -> bool:
    # Converting units leaves rounding errors.
    low, high = claimed.low - abs(claimed.low) * 1e-9, claimed.high + abs(claimed.high) * 1e-9
    ends = [end for end in (stated.low, stated.high) if math.isfinite(end)]
    return stated.kind == claimed.kind and any(low <= end <= high for end in ends)


def _measure(match: re.Match[str], end: str, unit_of: str) -> tuple[str, float]:
    unit, per = match[f"{unit_of}_unit"], (match[f"{unit_of}_per"] or "").lower()
    for spelling, kind, scale in _SCALES if unit else ():
        if spelling.fullmatch(unit):
            return kind + per, _value(match[end]) * scale
    return "", _value(match[end])


def _value(number: str) -> float:
    return float(number.replace(",", "").replace("−", "-"))
