"""Claims: where each starts, which depend on others, and the features of one."""

import re
from collections.abc import Iterator, Sequence

from schemas.clauses import clause_spans
from schemas.text import normalise

_MARKUP = re.compile(r"</?claim(?:s|-text)?(?:\s[^<>]{0,200})?>", re.IGNORECASE)
_REFERENCE_MARKUP = re.compile(r"</?claim-ref(?:\s[^<>]{0,200})?>", re.IGNORECASE)
# "1.", "1、", "2-5.", "2.-5." or "Claim 1:". A digit straight after a full stop makes a decimal instead.
_LABEL = (
    r"(?P<first>\d{1,4})(?: ?\.? ?[-–~] ?(?P<last>\d{1,4}))? ?"
    r"(?P<mark>[.．](?!\d)|[、)）]|(?= ?\((?i:cancel))|[:：](?=\s))"
    r"(?: (?P=first)\.(?= ))?"  # Some databases put their own number before the claim's.
)
_ANY_LABEL = re.compile(r"(?<![\dA-Za-z(（])(?<!\d[.．])" + _LABEL)
_LEADING_LABEL = re.compile(r"\s*(?:(?i:claims?) |[(（])?" + _LABEL + r"\s*")
_STATUS = re.compile(r"\((?:original|new|(?:currently|previously) \w+|amended|withdrawn)\)\s*", re.IGNORECASE)
_CANCELLED = re.compile(r"[\s(（\[.:]*(?:cancell?ed|deleted|已?删除|已?取消)[\s)）\].。;；]*", re.IGNORECASE)
_OPENING = re.compile(r"\s*(?:一种|根据权|如权|按照?权|依据权|权利要求|(?:The|An?) |\((?i:cancel))")
_ENDS_SENTENCE = re.compile(r"(?:[.。．|]|\((?i:cancell?ed)\)|(?<![;；:：,，\s])\s*\n)\s*$")
_ENDS_IN_POINTER = re.compile(r"(?:\b(?:claims?|figs?|no|step|or|and|to)\.?|要求|步骤|图|或|至)[ ]*$", re.I)
_HEADING = re.compile(
    r"\s*(?:权\s*利\s*要\s*求\s*书?|(?:\w+ ){0,5}claim(?:s|ed)?(?: is| are)?)?[\s:：]*", re.I
)

_JOINER = r"[-–—~,、]|至|到|或者?|和|及|to|through|or|and|, or|, and"
_NUMBERS = rf"\d{{1,4}}(?:\s?(?:{_JOINER})\s?(?:claim |权利要求)?\d{{1,4}}){{0,40}}"
_REFERENCE = re.compile(rf"(?:\bclaims?|权[利力]?要求书?|权项)\s?(?:第|No\. ?)?({_NUMBERS})", re.IGNORECASE)
_ALL_EARLIER = re.compile(
    r"\b(?:preceding|previous|foregoing|above|prior) claims?\b|(?:前述|上述|以上|前面|在前)\w{0,6}权利要求",
    re.IGNORECASE,
)
_RANGE = re.compile(r"(\d+)(?:\s?(?:[-–—~至到]|to|through)\s?(?:claim |权利要求)?(\d+))?", re.IGNORECASE)


def split_claims(claims: str | Sequence[str]) -> list[str]:
    """One string for each claim, with its number. Cancelled claims are left out.

    Several strings are taken to be split already. A single one is cut where the next claim starts.
    """
    texts = [claims] if isinstance(claims, str) else claims
    texts = [text for text in map(_without_markup, texts) if _has_text(text)]
    if len(texts) == 1:
        texts = [text for text in _cut(texts[0]) if _has_text(text)]
    return texts


def claim_number(claim: str) -> int | None:
    label = _LEADING_LABEL.match(claim)
    return int(label["first"]) if label else None


def claim_body(claim: str) -> str:
    """The claim without its number, and without a status such as "(Currently amended)"."""
    label = _LEADING_LABEL.match(claim)
    body = claim[label.end() :] if label else claim.lstrip()
    status = _STATUS.match(body)
    return body[status.end() :] if status else body


def depends_on(claim: str, number: int | None = None) -> list[int]:
    """The claims that this one refers to. `number` is its own, for a claim that does not start with one."""
    body = normalise(claim_body(claim))
    if reference := _REFERENCE.search(body):
        spans = {(int(first), int(last or first)) for first, last in _RANGE.findall(reference[1])}
        return sorted({claim for first, last in spans for claim in range(first, last + 1)})
    return list(range(1, claim_number(claim) or number or 1)) if _ALL_EARLIER.search(body) else []


def independent_claims(claims: Sequence[str]) -> list[str]:
    """The claims that refer to no other, without their numbers. The first claim always counts."""
    bodies = [claim_body(claim) for claim in claims if _has_text(claim)]
    return bodies[:1] + [body for body in bodies[1:] if not _refers_to_another(body)]


def claim_features(claim: str) -> list[str]:
    """The claim's subject, then each of its features, in the claim's own words."""
    body = claim_body(claim)
    return [body[start:end] for start, end in clause_spans(body)]


def _refers_to_another(body: str) -> bool:
    # Most dependent claims show it at once, which saves normalising them.
    if _REFERENCE.search(body):
        return True
    body = normalise(body)
    return bool(_REFERENCE.search(body) or _ALL_EARLIER.search(body))


def _without_markup(text: str) -> str:
    if "<" in text:
        text = _MARKUP.sub(" ", _REFERENCE_MARKUP.sub("", text))
    return text.strip()


def _has_text(claim: str) -> bool:
    body = claim_body(claim)
    return any(map(str.isalnum, body)) and not _CANCELLED.fullmatch(body)


def _cut(text: str) -> list[str]:
    starts = [0, *_claim_starts(text)]
    pieces = [text[start:end].strip() for start, end in zip(starts, [*starts[1:], None], strict=True)]
    pieces = [piece.rstrip("| \n") for piece in pieces]
    return pieces[1:] if len(pieces) > 1 and _HEADING.fullmatch(pieces[0]) else pieces


def _claim_starts(text: str) -> Iterator[int]:
    """Claims count upwards, which tells their numbers from measurements and from numbered steps."""
    number, mark, next_step = 1, "", 0
    for label in _ANY_LABEL.finditer(text):
        first, start, style = int(label["first"]), label.start(), label["mark"].replace("．", ".")
        if not mark and start < 60 and _HEADING.fullmatch(text, 0, start):
            starts_claim = True
        elif first <= number and first not in (1, next_step):
            continue
        else:
            before = text[max(start - 24, 0) : start]
            if _ENDS_IN_POINTER.search(before):
                continue
            after_sentence = bool(_ENDS_SENTENCE.search(before))
            if _OPENING.match(text, label.end()):
                starts_claim = first > number if after_sentence else first == number + 1 != next_step
            else:
                starts_claim = after_sentence and style == mark and first == number + 1 != next_step
        if starts_claim:
            next_step = 0
            number, mark = int(label["last"] or first), style or "."
            if start:
                yield start
        elif first in (1, next_step) and style == (mark or style):
            next_step = first + 1
