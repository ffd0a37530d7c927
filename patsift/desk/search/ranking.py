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
    good: float  # From this up, one in the other language gets a reserved place.


# A word or two lies further from any document than a text does. Measured in docs/measurements.md.
WORDS, STEERED_WORDS, PASSAGE = Cosines(0.55, 0.58), Cosines(0.72, 0.76), Cosines(0.0, 0.75)


class ByMeaning(NamedTuple):
    same_language: Sequence[DocumentSummary] = ()
    other_good: Sequence[DocumentSummary] = ()
    other_poor: Sequence[DocumentSummary] = ()

    @property
    def keys(self) -> set[str]:
        return {summary.key for ranking in self for summary in ranking}


def within(query: Query, *conditions: Filter) -> Query:
    return replace(query, where=AllOf([query.where, *conditions]))


def by_words(
    index: Index, holders: Query, terms: Mapping[str, float], preferred: Sequence[Filter], depth: int
) -> list[Ranking]:
    """The holders by BM25, and then the best of those that pass each preferred filter."""
    if not terms:
        return [[]]
    queries = [
        replace(holders, terms=terms, size=max(depth, BEST_BY_TERMS)),
        *(replace(within(holders, where), terms=terms, size=BEST_BY_TERMS) for where in preferred),
    ]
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
    cosines = PASSAGE if examples is None else WORDS
    found = index.get([summary.address for summary in examples[:_STEERING_DOCUMENTS]]) if examples else {}
    if vectors := [document.vector for document in found.values() if document.vector is not None]:
        vector, cosines = _unit(vector + _unit(np.sum(vectors, axis=0))), STEERED_WORDS
    same = OneOf("language", [language])
    queries = [
        replace(within(scope, where), vector=vector, size=BEST_BY_MEANING) for where in (same, Not(same))
    ]
    own, other = (_close_enough(matches, cosines.least) for matches in index.search(queries))
    return ByMeaning(
        [match.summary for match in own],
        [match.summary for match in other if match.score >= cosines.good],
        [match.summary for match in other if match.score < cosines.good],
    )


def _unit(vector: NDArray[np.float32]) -> NDArray[np.float32]:
    return (vector / np.linalg.norm(vector)).astype(np.float32)


def _close_enough(matches: Sequence[Match], least: float) -> list[Match]:
    near_the_best = [match for match in matches if match.score >= matches[0].score - MEANING_MARGIN]
    return [
        match for rank, match in enumerate(near_the_best) if rank < _ALWAYS_LISTED or match.score >= least
    ]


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
