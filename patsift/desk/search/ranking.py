"""The order of a search's documents: by their words, by meaning, and both together."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from schemas.patents.claims import claim_body
from schemas.text.normalise import Language
from schemas.text.tokens import tokens_of
from search.document import Document, DocumentSummary
from search.filters import AllOf, Filter, Not, OneOf
from search.index import Index, Match, Query

Ranking = list[DocumentSummary]

BEST_BY_TERMS = 200
BEST_BY_MEANING = 50
# A document matches by meaning if its cosine is within this of the best one in its language.
MEANING_MARGIN = 0.1
# The other language's documents would rank too low by their cosines. Good ones get every fourth place.
OTHER_LANGUAGE_EVERY = 4

_ALWAYS_LISTED = 3
_STEERING_DOCUMENTS = 5
_RANK_OFFSET = 20


class Cosines(NamedTuple):
    least: float  # Below this, only the nearest few are listed.
    good: float  # Below this, a document comes last.


# A word or two lies further from any document than it does once steered. See docs/measurements.md.
WORDS, STEERED_WORDS = Cosines(0.50, 0.56), Cosines(0.68, 0.74)
# A passage's cosines depend on its length, so the other language is compared with this rank of its own.
_RIVAL_RANK, _LANGUAGE_ALLOWANCE = 20, 0.06


class ByMeaning(NamedTuple):
    same_language: Sequence[DocumentSummary] = ()
    other_language: Sequence[DocumentSummary] = ()
    poor: Sequence[DocumentSummary] = ()  # In either.

    @property
    def keys(self) -> set[str]:
        return {summary.key for ranking in self for summary in ranking}


def within(query: Query, *conditions: Filter) -> Query:
    return replace(query, where=AllOf([query.where, *conditions]))


def by_words(
    index: Index, scope: Query, terms: Mapping[str, float], filters: Sequence[Filter], depth: int
) -> list[Ranking]:
    """For each filter, the best documents by BM25. Only the first list goes down to `depth`."""
    if not terms:
        return [[]]
    queries = [replace(within(scope, where), terms=terms, size=BEST_BY_TERMS) for where in filters]
    queries[0] = replace(queries[0], size=max(depth, BEST_BY_TERMS))
    return [[match.summary for match in matches] for matches in index.search(queries)]


def by_meaning(
    index: Index,
    scope: Query,
    vector: NDArray[np.float32],
    language: Language,
    examples: Ranking | None = None,
) -> ByMeaning:
    """The nearest documents in the query's language, and in the other. Without examples, it is a passage.

    The encoder was tuned on whole abstracts, and matches a word or two poorly. So the search for words
    starts halfway towards the best documents that hold them.
    """
    cosines = WORDS
    found = index.get([summary.address for summary in examples[:_STEERING_DOCUMENTS]]) if examples else {}
    if vectors := [document.vector for document in found.values() if document.vector is not None]:
        vector, cosines = _unit(vector + _unit(np.sum(vectors, axis=0))), STEERED_WORDS
    same = OneOf("language", [language])
    queries = [
        replace(within(scope, where), vector=vector, size=BEST_BY_MEANING) for where in (same, Not(same))
    ]
    own, other = index.search(queries)
    if examples is None:
        rival = own[:_RIVAL_RANK][-1].score if own else 0.0
        cosines = Cosines(-1.0, rival - _LANGUAGE_ALLOWANCE)
        own_good, own_poor = _close_enough(own, Cosines(-1.0, -1.0))
    else:
        # What is near and lacks the words is seldom of use, where other documents can hold them.
        own_good, own_poor = _close_enough(own, Cosines(cosines.good, cosines.good))
    other_good, other_poor = _close_enough(other, cosines)
    poor = sorted([*own_poor, *other_poor], key=lambda match: -match.score)
    return ByMeaning(*([match.summary for match in matches] for matches in (own_good, other_good, poor)))


def _unit(vector: NDArray[np.float32]) -> NDArray[np.float32]:
    return (vector / np.linalg.norm(vector)).astype(np.float32)


def _close_enough(matches: Sequence[Match], cosines: Cosines) -> tuple[list[Match], list[Match]]:
    """The good matches, and the poor ones that are still listed."""
    listed = [
        match
        for rank, match in enumerate(matches)
        if match.score >= matches[0].score - MEANING_MARGIN
        and (rank < _ALWAYS_LISTED or match.score >= cosines.least)
    ]
    good = [match for match in listed if match.score >= cosines.good]
    return good, listed[len(good) :]


def fuse(rankings: Sequence[Ranking]) -> Ranking:
    """Reciprocal rank fusion. Only the best of each take part, so that a deeper page reorders nothing."""
    totals: dict[DocumentSummary, float] = {}
    for ranking in rankings:
        for rank, summary in enumerate(ranking[:BEST_BY_TERMS]):
            totals[summary] = totals.get(summary, 0.0) + 1 / (_RANK_OFFSET + rank)
    best = sorted(totals, key=lambda summary: -totals[summary])
    return unique([*best, *(summary for ranking in rankings for summary in ranking)])


def interleave(ranking: Ranking, other_language: Ranking) -> Ranking:
    merged = list(ranking)
    for number, summary in enumerate(other_language, 1):
        merged.insert(number * OTHER_LANGUAGE_EVERY - 1, summary)
    return unique(merged)


def unique(summaries: Iterable[DocumentSummary]) -> Ranking:
    return list({summary.key: summary for summary in summaries}.values())


def sources_of(passage: str, documents: Iterable[Document]) -> Ranking:
    """The documents that a passage was copied from. One that has it as a whole claim comes first."""
    wanted = _spelling(claim_body(passage))
    whole, part = [], []
    for document in documents:
        event = document.event
        texts = [_spelling(text) for text in (*map(claim_body, event.claims), event.abstract, event.title)]
        if wanted in texts:
            whole.append(document.summary)
        elif any(wanted in text for text in texts):
            part.append(document.summary)
    return [*whole, *part]


def _spelling(text: str) -> str:
    return f" {' '.join(tokens_of(text))} "
