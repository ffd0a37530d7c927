"""Claims: where each starts, which depend on others, and the features of one."""

import re
from collections.abc import Iterator, Sequence

from schemas.text.clauses import clause_spans
from schemas.text.normalise import normalise

_MARKUP = re.compile(r"</?claim(?:s|-text)?(?:\s[^<>]{0,200})?>", re.IGNORECASE)
_REFERENCE_MARKUP = re.compile(r"</?claim-ref(?:\s[^<>]{0,200})?>", re.IGNORECASE)
_OPENER = r"(?:一[种種]|根[据據][权權請申]|如[权權請申]|按照?权|依据权|权利要求|(?:The|An?) |\((?i:cancel))"
# "1.", "1、", "2-5.", "2.-5." or "Claim 1:". A digit straight after a full stop makes a decimal instead.
_LABEL = (
    r"(?P<first>\d{1,4})(?: ?\.? ?[-–~] ?(?P<last>\d{1,4}))? ?"
    rf"(?P<mark>[.．](?!\d)|[.．](?=(?P=first)[.．、] ?{_OPENER})|[、)）]|(?= ?\((?i:cancel))|[:：](?=\s))"
    r"(?:\s{0,3}(?P=first) ?[.．、](?!\d))?"  # Some databases put their own number before the claim's.
)
# "【請求項１】" or "[Claim 1]" anywhere; "청구항 1" or "Claim 1:" at the start of a line.
_NAMED_LABEL = re.compile(
    r"(?:(?P<bracket>[【\[])|^)(?:請求項|请求项|[权權]利要求|청구항|Claim|CLAIM|Anspruch|Revendication) ?"
    r"(?P<first>\d{1,4})(?(bracket) ?[】\]]|(?: ?[.:：](?!\d)| *\r?$| (?=(?!내지|또는|및|에)[가-힣])))"
    r"\s*(?:(?P=first)[.．、](?!\d)\s*)?",
    re.MULTILINE,
)
_ANY_LABEL = re.compile(r"(?<![\dA-Za-z(（])(?<!\d[.．])" + _LABEL)
_LEADING_LABEL = re.compile(r"\s*(?:(?i:claims?) |[(（])?" + _LABEL + r"\s*")
_STATUS = re.compile(r"\((?:original|new|(?:currently|previously) \w+|amended|withdrawn)\)\s*", re.IGNORECASE)
_CANCELLED = re.compile(
    r"[\s(（\[.:]*(?:cancell?ed|deleted|已?[删刪削]除|已?取消|삭제|gestrichen|supprimée)[\s)）\].。;；]*",
    re.I,
)
_OPENING = re.compile(rf"\s*{_OPENER}")
_ENDS_SENTENCE = re.compile(r"(?:[.。．|]|\((?i:cancell?ed)\)|(?<![;；:：,，\s])\s*\n)\s*$")
# Only an abbreviation's full stop may stand between a word and the number that it points to.
_ENDS_BEFORE_REFERENCE = re.compile(
    r"(?:\b(?:figs?|no)\.?\s*|(?:\b(?:claims?|step|or|and|to)|要求|步骤|图|或|至)[ ]*)\Z", re.I
)
_HEADING = re.compile(
    r"[\s【\[]*(?:[权權]\s*利\s*要\s*求\s*[书書]?|(?:\w+ ){0,5}claim(?:s|ed)?(?: is| are)?"
    r"|(?:patent|schutz)?ansprüche|revendications|(?:書類名】)?(?:特許)?請求の範囲|(?:發明|新型)?申請專利範圍"
    r"|(?:특허)?청구의? ?범위)?[\s:：】\]]*",
    re.I,
)
_MAX_HEADING = 400
_PREFACE = re.compile(r"claim|patent|invention|new|protect|ansprucht|revendiq|[权權]利|[专專]利", re.I)
# A first claim may have no number, and then its steps must not be taken for the claims.
_CLAIM_WORDING = re.compile(r"^An? |一[种種]|compris|consist|wherein|steps|包[括含]|步[骤驟]|特[征徵]", re.I)

# References are looked for in normalised text, where Japanese and traditional characters are simplified.
_RANGE_WORD = r"[-–—~〜至到]|乃至|から|ないし|내지|through|to|bis|à|a"
_JOINER = rf"{_RANGE_WORD}|[,、]|或者?|和|及び?|又は|または|또는|및|,? ?(?:or|and)|oder|und|ou|et"
_CLAIM = (
    r"\bclaims?|权[利力]?要求书?|权项|请求项|专利范围|청구항|anspr(?:uch|üche)[ns]?|\brevendications?"
    r"|\breivindica\w{3,6}|\brivendicazion[ei]|\bconclusies?|\bпо пп?\."
    r"|[如据]第(?=\s?\d+\s?项)|제(?=\s?\d+\s?항)"
)
_REPEATED_WORD = r"\s?(?:claim |权利要求|请求项|청구항 ?)?[第제]?\s?"
_NUMBERS = rf"\d{{1,4}}(?:\s?[项항]?\s?(?:{_JOINER}){_REPEATED_WORD}\d{{1,4}}){{0,40}}"
_REFERENCE = re.compile(rf"(?:{_CLAIM})\s?(?:第|제|No\. ?)?\s?({_NUMBERS})", re.IGNORECASE)
_ALL_EARLIER = re.compile(
    r"\b(?:preceding|previous|foregoing|above|prior) claims?\b"
    r"|(?:前述|上述|以上|前面|在前|前记|先行)\w{0,6}(?:权利要求|请求项)"
    r"|\b(?:vor|obig)\w{1,16} (?:patent)?anspr[uü]ch"
    r"|\b(?:revendica|reivindica|rivendica)\w{3,6} (?:pr[ée]c[ée]d|anterior)"
    r"|\bprécédentes? revendication|(?:전술한|선행하는|이전) (?:청구)?항",
    re.IGNORECASE,
)
_RANGE = re.compile(rf"(\d+)(?:\s?[项항]?\s?(?:{_RANGE_WORD}){_REPEATED_WORD}(\d+))?", re.IGNORECASE)


def split_claims(claims: str | Sequence[str]) -> list[str]:
    """One string for each claim, with its number. Cancelled claims are left out.

    Several strings are taken to be split already. A single one is cut where the next claim starts.
    """
    texts = [claims] if isinstance(claims, str) else claims
    texts = [text for text in map(_without_markup, texts) if _has_text(text)]
    if len(texts) > 1 and claim_number(texts[1]) == 1 and _is_heading(texts[0]):
        del texts[0]
    if texts:
        texts[0] = _without_heading(texts[0])
    if len(texts) == 1:
        texts = _split_text(texts[0])
    return [text for text in texts if _has_text(text)]


def claim_number(claim: str) -> int | None:
    label = _label(claim)
    return int(label["first"]) if label else None


def numbered_claims(claims: Sequence[str]) -> dict[int, str]:
    """By their printed numbers, which skip cancelled claims, or by position if those are not all distinct."""
    printed = {claim_number(claim) or at: claim for at, claim in enumerate(claims, 1)}
    return printed if len(printed) == len(claims) else dict(enumerate(claims, 1))


def claim_body(claim: str) -> str:
    """The claim without its number, and without a status such as "(Currently amended)"."""
    label = _label(claim)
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


def _label(claim: str) -> re.Match[str] | None:
    return _LEADING_LABEL.match(claim) or _NAMED_LABEL.match(claim)


def _without_heading(text: str) -> str:
    """Without what stands before claim 1, such as "What I wish to protect is:"."""
    for pattern in (_NAMED_LABEL, _ANY_LABEL):
        for label in pattern.finditer(text, 1, _MAX_HEADING):
            before = text[: label.start()]
            if int(label["first"]) == 1 and _is_heading(before) and not _ENDS_BEFORE_REFERENCE.search(before):
                return text[label.start() :]
    return text


def _is_heading(text: str) -> bool:
    words = claim_body(text).strip()
    if not words or _CLAIM_WORDING.search(words) or _REFERENCE.search(words):
        return False
    if _HEADING.fullmatch(words):
        return True
    return words[-1] in ":：" and not _label(text) and bool(_PREFACE.search(words))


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


def _split_text(text: str) -> list[str]:
    named = list(_named_starts(text)) if _NAMED_LABEL.match(text) else []
    starts = [0, *(named or _claim_starts(text))]
    pieces = [text[start:end].strip() for start, end in zip(starts, [*starts[1:], None], strict=True)]
    pieces = [piece.rstrip("| \n") for piece in pieces]
    return pieces[1:] if len(pieces) > 1 and _HEADING.fullmatch(pieces[0]) else pieces


def _named_starts(text: str) -> Iterator[int]:
    number = 0
    for label in _NAMED_LABEL.finditer(text):
        if int(label["first"]) > number:
            number = int(label["first"])
            if label.start():
                yield label.start()


def _claim_starts(text: str) -> Iterator[int]:
    """Claims count upwards, which tells their numbers apart from measurements and numbered steps."""
    number, mark, next_step = 1, "", 0
    for label in _ANY_LABEL.finditer(text):
        first, start, style = int(label["first"]), label.start(), label["mark"].replace("．", ".")
        if not mark and start < 60 and _HEADING.fullmatch(text, 0, start):
            starts_claim = True
        elif first <= number and first not in (1, next_step):
            continue
        else:
            before = text[max(start - 24, 0) : start]
            if _ENDS_BEFORE_REFERENCE.search(before):
                continue
            after_sentence = bool(_ENDS_SENTENCE.search(before))
            is_next_number = first == number + 1 and first != next_step
            if _OPENING.match(text, label.end()):
                starts_claim = first > number if after_sentence else is_next_number
            else:
                starts_claim = after_sentence and style == mark and is_next_number
        if starts_claim:
            next_step = 0
            number, mark = int(label["last"] or first), style or "."
            if start:
                yield start
        elif first in (1, next_step) and style == (mark or style):
            next_step = first + 1
