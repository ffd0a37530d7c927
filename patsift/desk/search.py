"""An examiner's search: by words, by a pasted claim or by number, within filters and with facets.

A few words match every document that holds them all. A longer text matches its best documents by BM25.
Either also matches the documents nearest in meaning, which is how art in the other language is found.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import rjieba
from numpy.typing import NDArray

from schemas.errors import InvalidInputError
from schemas.event import MAX_ID_LENGTH
from schemas.patents.ipc import LEVELS, normalise_symbol, symbol_path
from schemas.patents.numbers import application_key, invention_key
from schemas.search_request import SearchRequest
from schemas.text.normalise import Language, language_of, normalise
from schemas.text.terms import terms_of
from search.document import ONE_COPY, SIDES, Document, DocumentSummary
from search.filters import EVERYTHING, TERMS, AllOf, AnyOf, Between, Filter, Not, OneOf
from search.index import Index, Match, Query
from search.prior_art.retrieval import query_terms
from search.prior_art.rules import rules_for
from search.storage.revisions import current
from tasks.upkeep.effect_map import ClusterView

Embed = Callable[[str], NDArray[np.float32]]
Mode = Literal["all", "number", "symbol", "words", "passage"]

# A query of more words is a passage: a document need not hold every word of it.
MAX_WORDS = 8
BEST_BY_TERMS = 200
BEST_BY_MEANING = 50
# Every fourth rank is reserved for the other language, whose documents would otherwise rank too low.
OTHER_LANGUAGE_EVERY = 4
# A document matches by meaning if its cosine is within this of the best one in its language.
MEANING_MARGIN = 0.1
_STEERING_DOCUMENTS = 5
_MAX_REQUIRED_TERMS = 100
_RANK_OFFSET = 20
_LONE_CHARACTER = re.compile("[\u3400-\u9fff]")
_PARTICLES = "用和与及或在是"
_SYMBOL_ALONE = re.compile(r"[A-HY]\d\d[A-Z] *(\d+ */ *\d+)?", re.IGNORECASE)
_FACETS = ("side", "routing", "language", "year", "effect", "applicant")


@dataclass(frozen=True)
class SearchHit:
    document: Document
    by_meaning: bool = False


@dataclass(frozen=True)
class SearchResults:
    mode: Mode
    hits: list[SearchHit]
    total: int
    # Largest first. "ipc" counts the level below the symbol searched for, or else the sections.
    facets: dict[str, dict[str, int]]
    terms: frozenset[str] = field(default_factory=frozenset)


def search(
    index: Index, embed: Embed, clusters: ClusterView, request: SearchRequest, office: str | None = None
) -> SearchResults:
    scope = Query(
        size=request.size,
        where=_request_filter(index, clusters, request, office),
        sides=(request.status,) if request.status else SIDES,
    )
    if not request.q:
        return _browse(index, clusters, request, scope, "all")
    if len(request.q) <= MAX_ID_LENGTH:
        application = f"application:{application_key(request.q)}"
        number = AnyOf([OneOf("invention", [invention_key(request.q)]), OneOf("kin", [application])])
        by_number = _browse(index, clusters, request, _narrow(scope, number), "number")
        if by_number.total:
            return by_number
        if _SYMBOL_ALONE.fullmatch(request.q) and (symbol := normalise_symbol(request.q)):
            return _browse(index, clusters, request, _narrow(scope, ipc_filter(symbol)), "symbol")
    if not any(character.isalnum() for character in request.q):
        raise InvalidInputError("The query has no words to search for.")
    return _search_text(index, embed, clusters, request, scope)


def ipc_filter(ipc: str) -> Filter:
    """The documents classified under any of `SearchRequest.ipc`'s symbols, whatever their level."""
    return AnyOf([_symbol_filter(symbol) for symbol in ipc.split("; ")]) if ipc else EVERYTHING


def _symbol_filter(symbol: str) -> Filter:
    path = symbol_path(symbol)
    return OneOf(LEVELS[len(path) - 1] if path[-1] == symbol else "ipc_path", [symbol])


def count_by_current_cluster(clusters: ClusterView, counts: Mapping[str, int]) -> Counter[str]:
    """Counts of the "effect" field, with those of merged clusters added to their successors'."""
    totals: Counter[str] = Counter()
    for cluster, count in counts.items():
        if current_id := clusters.resolve(cluster):
            totals[current_id] += count
    return totals


def _request_filter(
    index: Index, clusters: ClusterView, request: SearchRequest, office: str | None
) -> Filter:
    parts: list[Filter] = [ONE_COPY, ipc_filter(request.ipc)]
    for name in ("applicant", "language", "routing", "year"):
        if value := getattr(request, name):
            parts.append(OneOf(name, [str(value)]))
    if request.since or request.until:
        parts.append(Between(f"{request.dated}_date", request.since, request.until))
    if request.effect:
        if clusters.resolve(request.effect) is None:
            raise InvalidInputError("No effect cluster has this id.")
        parts.append(clusters.filter(request.effect))
    if request.against:
        filing = current(index, request.against)
        if filing is None:
            raise InvalidInputError("No filing has this id.")
        parts.append(rules_for(index, [filing], office)[0].filter)
    return AllOf(parts)


def _narrow(query: Query, condition: Filter) -> Query:
    return replace(query, where=AllOf([query.where, condition]))


def _browse(
    index: Index, clusters: ClusterView, request: SearchRequest, query: Query, mode: Mode
) -> SearchResults:
    """One page of the documents that pass a filter, newest first, with their facets."""
    level, parent = _level_below(request.ipc)
    page = index.browse(query, offset=request.offset if query.size else 0, facets=(*_FACETS, level))
    counts = {name: Counter(page.facets.get(name, {})) for name in _FACETS}
    counts["status"] = counts.pop("side")
    counts["effect"] = count_by_current_cluster(clusters, counts["effect"])
    symbols = page.facets.get(level, {})
    counts["ipc"] = Counter({symbol: symbols[symbol] for symbol in symbols if symbol.startswith(parent)})
    facets = {name: dict(values.most_common()) for name, values in counts.items()}
    return SearchResults(mode, [SearchHit(document) for document in page.documents], page.total, facets)


def _level_below(ipc: str) -> tuple[str, str]:
    """The field that holds a symbol's children, and how their symbols begin."""
    if not ipc:
        return "section", ""
    if ";" in ipc:  # Several symbols have no common parent.
        return "subclass", ""
    depth = len(symbol_path(ipc))
    if depth < len(LEVELS):
        return LEVELS[depth], ipc
    return "ipc_path", ipc.partition("/")[0] + "/"


def _search_text(
    index: Index, embed: Embed, clusters: ClusterView, request: SearchRequest, scope: Query
) -> SearchResults:
    required = _required_terms(request)
    has_words = AllOf([OneOf(TERMS, choices) for choices in required])
    mode: Mode = "words" if required else "passage"
    terms = query_terms(request.q)

    by_terms: list[DocumentSummary] = []
    if terms:
        depth = max(BEST_BY_TERMS, request.offset + request.size) if required else BEST_BY_TERMS
        (matches,) = index.search([replace(_narrow(scope, has_words), terms=terms, size=depth)])
        by_terms = [match.summary for match in matches]
    same_language: list[DocumentSummary] = []
    other_language: list[DocumentSummary] = []
    if not request.exact:
        examples = by_terms[:_STEERING_DOCUMENTS] if required else []
        same_language, other_language = _search_by_meaning(
            index, scope, embed(request.q), language_of(request.q), examples
        )
    summaries = _interleave(_fuse(by_terms, same_language, terms_first=mode == "words"), other_language)

    matching: Filter = OneOf("key", [summary.key for summary in summaries])
    if mode == "words":
        matching = AnyOf([has_words, matching])
    counted = _browse(index, clusters, request, replace(_narrow(scope, matching), size=0), mode)
    if mode == "words":
        exact = index.browse(replace(_narrow(scope, has_words), size=0)).total
        counted.facets["exact"] = {"true": exact} if exact else {}
    addresses = [
        (summary.side, summary.key) for summary in summaries[request.offset : request.offset + request.size]
    ]
    documents = index.get(addresses)
    with_terms = {summary.key for summary in by_terms}
    hits = [
        SearchHit(
            document,
            by_meaning=document.key not in with_terms and not _has_required_terms(document, required),
        )
        for address in addresses
        if (document := documents.get(address)) and not document.tombstone
    ]
    return replace(counted, hits=hits, terms=frozenset(terms))


def _required_terms(request: SearchRequest) -> list[list[str]]:
    """A document holds the query's words if it has one term of each list. A passage requires none."""
    typed = [text for text in normalise(request.q).split() if terms_of(text)]
    words = [word for text in typed[: _MAX_REQUIRED_TERMS + 1] for word in _terms_by_word(text)]
    required = [choices for word in words for choices in word]
    if len(required) > _MAX_REQUIRED_TERMS:
        reason = "That is too many words to match exactly."
    elif not required or any(map(_LONE_CHARACTER.fullmatch, typed)):
        reason = "A very common word, or a single Chinese character, cannot be matched exactly."
    else:
        return required if request.exact or len(words) <= MAX_WORDS else []
    if request.exact:
        raise InvalidInputError(reason)
    return []


def _terms_by_word(text: str) -> Iterator[list[list[str]]]:
    """The required terms of each word. Chinese is segmented, so that no pair spans two words."""
    indexed, start = set(terms_of(text)), 0
    for word in [text] if text.isascii() else rjieba.cut(text):
        if _LONE_CHARACTER.fullmatch(word):
            # The index holds pairs, so a word of one character is found with either of its neighbours.
            with_previous, with_next = text[max(0, start - 1) : start + 1], text[start : start + 2]
            pairs = [pair for pair in (with_previous, with_next) if pair in indexed]
            terms = [pairs] if pairs and word not in _PARTICLES else []
        else:
            terms = [[term] for term in terms_of(word) if term in indexed]
        start += len(word)
        if terms:
            yield terms


def _has_required_terms(document: Document, required: Sequence[Sequence[str]]) -> bool:
    indexed = {term for view in document.terms for term in view.split()}
    return bool(required) and all(indexed.intersection(choices) for choices in required)


def _search_by_meaning(
    index: Index,
    scope: Query,
    vector: NDArray[np.float32],
    language: Language,
    examples: Sequence[DocumentSummary],
) -> tuple[list[DocumentSummary], list[DocumentSummary]]:
    """The nearest documents in the query's language, and in the other.

    The encoder was tuned on whole abstracts, and matches a word or two poorly across languages. So the
    search in the other language starts halfway towards the best documents that hold the words.
    """
    found = index.get([(summary.side, summary.key) for summary in examples]).values()
    vectors = [document.vector for document in found if document.vector is not None]
    steered = _unit_vector(vector + _unit_vector(np.sum(vectors, axis=0))) if vectors else vector
    same = OneOf("language", [language])
    same_language, other_language = index.search(
        [
            replace(_narrow(scope, same), vector=vector, size=BEST_BY_MEANING),
            replace(_narrow(scope, Not(same)), vector=steered, size=BEST_BY_MEANING),
        ]
    )
    return _close_enough(same_language), _close_enough(other_language)


def _unit_vector(vector: NDArray[np.float32]) -> NDArray[np.float32]:
    return (vector / np.linalg.norm(vector)).astype(np.float32)


def _close_enough(matches: Sequence[Match]) -> list[DocumentSummary]:
    return [match.summary for match in matches if match.score >= matches[0].score - MEANING_MARGIN]


def _fuse(
    by_terms: Sequence[DocumentSummary], by_meaning: Sequence[DocumentSummary], *, terms_first: bool
) -> list[DocumentSummary]:
    """Reciprocal rank fusion. Only the best by terms take part, so that a deeper page reorders nothing."""
    best, tail = by_terms[:BEST_BY_TERMS], by_terms[BEST_BY_TERMS:]
    totals = {summary.key: float(terms_first) for summary in best}
    for ranking in (best, by_meaning):
        for rank, summary in enumerate(ranking):
            totals[summary.key] = totals.get(summary.key, 0.0) + 1 / (_RANK_OFFSET + rank)
    return [*sorted([*best, *by_meaning], key=lambda summary: -totals[summary.key]), *tail]


def _interleave(
    same_language: Sequence[DocumentSummary], other_language: Sequence[DocumentSummary]
) -> list[DocumentSummary]:
    """Both lists as one, with each document once."""
    merged = _unique(same_language)
    for number, summary in enumerate(other_language, 1):
        merged.insert(number * OTHER_LANGUAGE_EVERY - 1, summary)
    return _unique(merged)


def _unique(summaries: Sequence[DocumentSummary]) -> list[DocumentSummary]:
    return list({summary.key: summary for summary in summaries}.values())
