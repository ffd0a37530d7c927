"""What one claim asks for: its own features after those that it inherits, and how much each counts."""

import re
from dataclasses import dataclass

from models.disclosure.features import Feature
from models.disclosure.vocabulary import Vocabulary
from models.disclosure.words import stems_of
from schemas.errors import InvalidInputError
from schemas.event import Event
from schemas.evidence import ChartRow, View
from schemas.patents.claims import claim_features, depends_on, numbered_claims

MAX_FEATURES = 80
MAX_CHARTED_LENGTH = 12_000
# A word in one passage of twelve adds nothing. A feature whose words have this much more idf counts fully.
_COMMON_IDF, _FULL_INFORMATION = 2.5, 10.0
_LEAST_WEIGHT, _COMMONPLACE_WEIGHT, _COMMONPLACE_WORDS = 0.05, 0.25, 3
_CLAIM_NUMBERS = r"(?:[\s,，、~–-]{0,3}(?:\d{1,4}|to\b|or\b|and\b|through\b|claims?\b|[或至到和])){0,40}"
# "The pump of claim 1, in which", "根据权利要求1或2所述的泵，"
_BACK_REFERENCE = re.compile(
    rf"(?i)(?:(?P<subject>.{{0,200}}?)\bclaims?\b{_CLAIM_NUMBERS}[\s,]*(?:in which\b|where\b)?"
    rf"|[^，,]{{0,20}}?权[利力]?要求书?{_CLAIM_NUMBERS}(?P<chinese_subject>[^，,：:]*))[\s，,：:]*"
)
# These openings repeat the subject, even where they word it differently.
_SAME_SUBJECT = re.compile(r"(?:The |根据|按照|依据|如)(?!.*(?:\buse\b|应用|用途|的制备方法))")
_REFERRING_WORDS = frozenset(
    stems_of("claimed recited defined described set forth accordance preceding previous foregoing")
)


@dataclass(frozen=True)
class Claimed:
    number: int | None
    inherits: list[int]
    view: View
    features: list[Feature]
    rows: list[ChartRow]
    complete: bool


def claimed_by(vocabulary: Vocabulary, filing: Event, number: int | None) -> Claimed:
    """The first claim by default. A filing with no claims is charted on its abstract, or else its title."""
    claims = numbered_claims(filing.claims)
    if number is not None and number not in claims:
        raise InvalidInputError(f"This filing has no claim {number}.")
    view: View = "claims" if claims else "abstract" if filing.abstract.strip() else "title"
    chain, complete = _chain(claims, number or next(iter(claims))) if claims else ([], True)
    texts: list[tuple[int | None, str]] = [(each, claims[each]) for each in chain]
    features, rows, left = list[Feature](), list[ChartRow](), MAX_CHARTED_LENGTH
    earlier, title = frozenset[str](), frozenset(stems_of(filing.title))
    for at, (claim, text) in enumerate(texts or [(None, getattr(filing, view))]):
        clauses = claim_features(text[: max(left, 0)])
        left -= len(text)
        for clause in _without_back_reference(clauses, earlier | title) if at else clauses:
            feature = Feature(clause, earlier, title, dependent=at > 0)
            earlier = earlier.union(feature.stems)
            if len(features) <= MAX_FEATURES:
                features.append(feature)
                rows.append(_row(vocabulary, feature, claim))
    complete = complete and left >= 0 and len(features) <= MAX_FEATURES
    charted = chain[-1] if chain else None
    return Claimed(charted, chain[:-1], view, features[:MAX_FEATURES], rows[:MAX_FEATURES], complete)


def _chain(claims: dict[int, str], number: int) -> tuple[list[int], bool]:
    """From the independent claim down to this one, and whether every link was found.

    A claim that depends on several alternatives is read through the first, which is the broadest.
    """
    chain = [number]
    while named := depends_on(claims[chain[0]], chain[0]):
        parents = [parent for parent in named if parent in claims and parent not in chain]
        if not parents:
            return chain, False
        chain.insert(0, parents[0])
    return chain, True


def _without_back_reference(clauses: list[str], known: frozenset[str]) -> list[str]:
    """ "The pump of claim 1" adds nothing. "A boat with the pump of claim 1" does, and stays."""
    if not clauses or not (reference := _BACK_REFERENCE.match(clauses[0])):
        return clauses
    subject = reference["subject"] or reference["chinese_subject"] or ""
    if not _SAME_SUBJECT.match(reference[0]) and not set(stems_of(subject)) <= known | _REFERRING_WORDS:
        return clauses
    rest = clauses[0][reference.end() :]
    return [rest, *clauses[1:]] if stems_of(rest) else clauses[1:]


def _row(vocabulary: Vocabulary, feature: Feature, claim: int | None) -> ChartRow:
    """A word that an earlier feature brought in counts half. Numbers and formulae are never commonplace."""
    stems = list(dict.fromkeys(feature.stems))
    information = sum(
        max(float(idf) - _COMMON_IDF, 0) * (0.5 if stem in feature.earlier else 1)
        for stem, idf in zip(stems, vocabulary.idf(stems), strict=True)
    )
    weight = 1 if feature.quantities or feature.beyond_words else information / _FULL_INFORMATION
    weight = round(min(max(weight, _LEAST_WEIGHT), 1), 2)
    # What a dependent claim adds is its whole point, however plain.
    commonplace = weight < _COMMONPLACE_WEIGHT and len(stems) <= _COMMONPLACE_WORDS and not feature.dependent
    return ChartRow(claim=claim, weight=weight, commonplace=commonplace, reason=feature.beyond_words)
