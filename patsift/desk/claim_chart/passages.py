"""Finds the passage of each hit that is closest to each feature, at a bounded cost.

Shared words are counted for every passage. The encoder, which costs far more, reads only a shortlist.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.encoder import Encoder
from patsift.desk.claim_chart.similarity import DISCLOSED, likeness
from schemas.event import Event
from schemas.evidence import Finding, Passage, View
from schemas.patents.claims import claim_body, claim_number
from schemas.text.clauses import clause_spans, size_of
from schemas.text.normalise import Language, language_of
from schemas.text.terms import terms_of

CHARACTERS_A_HIT = 8_000
# What the encoder reads for one chart, in words.
FEATURE_WORDS, PASSAGE_WORDS = 300, 800
_FOREIGN_SHARE = 3
_REPEATED_TERM = 0.5
_WORTH_SHOWING = 0.25
_CHARACTERS_A_PASSAGE = 600
# A passage that runs over two clauses must earn its length.
_PAIR_HANDICAP = 0.9
# "housing (12)": a drawing's reference signs do not limit a claim, and differ between documents.
_REFERENCE_SIGN = re.compile(r"[(（\[〔]\s?\d[\da-zA-Z'′,，、;\s.-]{0,30}[)）\]〕]")

Scores = NDArray[np.float32]


class _Candidates(NamedTuple):
    """One hit's passages: single clauses first, then pairs of neighbours."""

    passages: list[Passage]
    clauses: list[str]
    shared: Scores  # For each feature and passage, the share of the feature's terms that the passage has.
    foreign: bool


def find_passages(encoder: Encoder, features: Sequence[str], hits: Sequence[Event]) -> list[list[Finding]]:
    """For each hit, one finding for each feature."""
    if not features or not hits:
        return [[] for _ in hits]
    features = [_plain(feature) for feature in features]
    terms = _weighted_terms(features)
    language = language_of(" ".join(features))
    candidates = [_candidates(hit, terms, language) for hit in hits]

    read_features = _within(FEATURE_WORDS, features, range(len(features)))
    shares = [_FOREIGN_SHARE if hit.foreign else 1 for hit in candidates]
    shortlists = [
        _within(PASSAGE_WORDS * share // sum(shares), hit.clauses, _most_promising(hit, read_features))
        for hit, share in zip(candidates, shares, strict=True)
    ]
    texts = [hit.clauses[at] for hit, chosen in zip(candidates, shortlists, strict=True) for at in chosen]
    foreign = [hit.foreign for hit, chosen in zip(candidates, shortlists, strict=True) for _ in chosen]
    alike = likeness(encoder, [features[row] for row in read_features], texts, foreign)

    findings, start = [], 0
    for hit, chosen in zip(candidates, shortlists, strict=True):
        meaning = np.zeros_like(hit.shared)
        meaning[np.ix_(read_features, chosen)] = alike[:, start : start + len(chosen)]
        start += len(chosen)
        # In one language, a likeness of meaning needs some of the words too. Across two it stands alone.
        scores = meaning if hit.foreign else np.maximum(hit.shared, (hit.shared + meaning) / 2)
        findings.append([_finding(hit.passages, row) for row in scores])
    return findings


def _weighted_terms(features: Sequence[str]) -> list[dict[str, float]]:
    """Each feature's terms, weighted to sum to 1. What it adds counts more than what it repeats."""
    weighted, introduced = [], set[str]()
    for feature in features:
        weights = {term: _REPEATED_TERM if term in introduced else 1.0 for term in terms_of(feature)}
        total = sum(weights.values())
        weighted.append({term: weight / total for term, weight in weights.items()})
        introduced.update(weights)
    return weighted


def _candidates(hit: Event, features: Sequence[dict[str, float]], language: Language) -> _Candidates:
    clauses: dict[str, Passage] = {}
    pairs: list[tuple[Passage, str, str]] = []
    for view, claim, text in _texts(hit):
        spans = clause_spans(text)
        plain = [_plain(text[start:end]) for start, end in spans]
        for (start, end), clause in zip(spans, plain, strict=True):
            clauses.setdefault(clause, Passage(text=text[start:end], view=view, claim=claim))
        for ((start, _), (_, end)), (first, second) in zip(pairwise(spans), pairwise(plain), strict=True):
            if end - start <= _CHARACTERS_A_PASSAGE:
                pairs.append((Passage(text=text[start:end], view=view, claim=claim), first, second))

    terms = {clause: frozenset(terms_of(clause)) for clause in clauses}
    columns = [*terms.values(), *(terms[first] | terms[second] for _, first, second in pairs)]
    shared = np.array(
        [
            [sum(feature[term] for term in column.intersection(feature)) for column in columns]
            for feature in features
        ],
        np.float32,
    )
    shared[:, len(clauses) :] *= _PAIR_HANDICAP
    passages = [*clauses.values(), *(passage for passage, _, _ in pairs)]
    return _Candidates(passages, list(clauses), shared, foreign=language_of(" ".join(clauses)) != language)


def _texts(hit: Event) -> Iterator[tuple[View, int | None, str]]:
    """Claim 1 comes first: it is drafted as the features are, and a cap must not cut it off."""
    claims: Iterator[tuple[View, int | None, str]] = (
        ("claims", claim_number(claim) or position, claim_body(claim))
        for position, claim in enumerate(hit.claims, start=1)
    )
    first = next(claims, None)
    head: list[tuple[View, int | None, str]] = [("abstract", None, hit.abstract), ("title", None, hit.title)]
    left = CHARACTERS_A_HIT
    for view, number, text in chain([first] if first else [], head, claims):
        if left <= 0:
            return
        text = text[: min(left, CHARACTERS_A_HIT * 3 // 4)]
        # A Chinese character carries, and costs, about three letters.
        left -= len(text.encode())
        yield view, number, text


def _most_promising(hit: _Candidates, features: Sequence[int]) -> list[int]:
    """Clauses that the encoder should read, best first."""
    if hit.foreign or not hit.clauses:
        return list(range(len(hit.clauses)))
    # Words alone settle a feature that shares most of them, or too few for any meaning to make up.
    near = [
        (-float(hit.shared[row, column]), int(column))
        for row in features
        if hit.shared[row].max() < DISCLOSED
        for column in np.argsort(-hit.shared[row, : len(hit.clauses)], kind="stable")[:2]
        if hit.shared[row, column] >= 2 * DISCLOSED - 1
    ]
    return list(dict.fromkeys(column for _, column in sorted(near)))


def _within(words: int, texts: Sequence[str], order: Sequence[int]) -> list[int]:
    chosen = []
    for position in order:
        # Each text also costs its start and end marks, and a formula is many tokens for few words.
        cost = max(size_of(texts[position]), len(texts[position]) // 8) + 1
        if cost <= words:
            chosen.append(position)
            words -= cost
    return chosen


def _finding(passages: Sequence[Passage], scores: Scores) -> Finding:
    if not passages or scores.max() < _WORTH_SHOWING:
        return Finding()
    best = int(scores.argmax())
    score = round(float(scores[best]), 2)
    return Finding(passage=passages[best], score=score, disclosed=score >= DISCLOSED)


def _plain(text: str) -> str:
    return _REFERENCE_SIGN.sub("", text)
