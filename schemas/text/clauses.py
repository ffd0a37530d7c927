"""Cuts a claim or an abstract into clauses that each state about one technical feature."""

import re
from collections.abc import Iterator

# In `size_of` units. Text is cut at semicolons and stock phrases, and long pieces again at commas.
_LONG_CLAUSE = 32
_SHORT_CLAUSE = 8

_TRANSITION = (
    r"(?:\b(?<!group )(?:that |which |and )?(?:further )?"
    r"(?:compris(?:ing|es)|consist(?:ing|s) (?:essentially )?of|includ(?:ing|es))"
    r"(?: the (?:following )?steps(?: of)?)?"
    r"|(?:具体|主要|依次|还)?(?:包括|包含)有?(?:以下|如下|下列|下述)?(?:几个)?(?:步骤(?:如下)?|组分)?"
    r"|(?:包括|具体)?的?步骤(?:为|如下|是))"
)
_FULL_STOP = r"(?<!fig)(?<!\bno)(?<!deg)(?<=[^\W\d]{2}|.[)%])\.(?=\s+(?-i:[A-Z]))"
_CHARACTERISING = r"其特征(?:在于|是|为)|\bcharacteri[sz]ed (?:in that|by)\b"
_WHEREIN = r"(?:\b|(?<=and))wherein\b|[,，] ?其中(?=[,，:：所])"
_CUT = re.compile(
    rf"[;；。]|{_FULL_STOP}|{_CHARACTERISING}|{_WHEREIN}|(?P<transition>{_TRANSITION})(?P<colon> ?[:：])?",
    re.IGNORECASE,
)
# Not in a number, and not before words that only continue what came before.
_COMMA = re.compile(
    r"(?:[,，](?!\d)|(?<!\d)[,，])"
    r"(?! ?(?:for|to|or|thus|so|which|such|adapted|configured)\b|[且以使或]|用于|从而)"
)
_BRACKETED = re.compile(r"[(（][^()（）]{0,120}[)）]|&#?\w{1,10};")
_STEP_LABEL = (
    r"[(（]?(?:[a-h]|[ivx]{1,4}|\d\d?)\.?[)）]"
    r"|(?:(?:步骤|step )?S\d{1,3}|步骤[\d一二三四五六七八九十]{1,2})[.、:：,，]"
)
# US full text often runs the last "and" into the next word: "; anda processor", "; anddetermining".
_CONNECTIVE = r"(?:and|or)\b|(?<=; )and(?=an? |the |[^r]\w+ing )|以及|并且|而且"
_LEADING = re.compile(rf"[\s,，:：.、]*(?:{_CONNECTIVE})?[\s,，:：]*(?:{_STEP_LABEL})?\s*", re.IGNORECASE)
_TRAILING = re.compile(r"(?:[\s,，:：.、]|\band\b){1,12}$")
# "…, the device comprising:" only repeats the claim's subject.
_REPEATED_SUBJECT = re.compile(
    r"(?:^|[,，])\s*(?:(?:the|said|which) (?:[\w-]++ ?){0,4}|(?:所述|该|其|它)\w{0,12})\s*$", re.I
)
_UNIT = re.compile(r"[\u3400-\u9fff]{1,2}|[^\W_\u3400-\u9fff]+")
_LETTER = re.compile(r"[^\W\d_]")


def size_of(text: str) -> int:
    """About the number of words: two Chinese characters count as one."""
    return len(_UNIT.findall(text))


def clause_spans(text: str) -> list[tuple[int, int]]:
    """Where each clause starts and ends, without connectives, step labels and stock phrases."""
    # Punctuation inside brackets does not end a clause.
    masked = _BRACKETED.sub(lambda match: re.sub("[,，;；。]", " ", match[0]), text)
    spans = (_trim(text, *span) for piece in _pieces(masked) for span in _shorten(masked, *piece))
    return [(start, end) for start, end in spans if len(_LETTER.findall(text, start, end)) > 1]


def _pieces(text: str) -> Iterator[tuple[int, int]]:
    start, in_preamble = 0, True
    for cut in _CUT.finditer(text):
        end = cut.start()
        if cut["transition"]:
            # Only the first "comprising" ends the preamble. Later ones sit inside a feature, or open a list.
            if not (in_preamble or cut["colon"]):
                continue
            lead_in = text[start:end]
            if (subject := _REPEATED_SUBJECT.search(lead_in)) and (start or subject.start()):
                end = start + subject.start()
        in_preamble = in_preamble and cut[0].startswith("其特征")
        yield start, end
        start = cut.end()
    yield start, len(text)


def _shorten(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    remaining = size_of(text[start:end])
    if remaining > _LONG_CLAUSE:
        size, position = 0, start
        for comma in _COMMA.finditer(text, start, end):
            size += size_of(text[position : comma.start()])
            position = comma.end()
            if size >= _SHORT_CLAUSE and remaining - size >= _SHORT_CLAUSE // 2:
                yield start, comma.start()
                start, remaining, size = position, remaining - size, 0
    yield start, end


def _trim(text: str, start: int, end: int) -> tuple[int, int]:
    if leading := _LEADING.match(text, start, end):
        start = leading.end()
    trailing = _TRAILING.search(text, max(start, end - 40), end)
    return start, trailing.start() if trailing else end
