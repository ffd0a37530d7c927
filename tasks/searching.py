"""An examiner's search: by words, by a pasted claim or by number, within filters and with facets.

A few words match every document that holds them all. A longer text matches its best documents by BM25.
Either also matches the documents nearest in meaning, which is how art in the other language is found.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

import numpy as np
import rjieba
from numpy.typing import NDArray

from schemas.errors import InvalidInputError
from schemas.event import MAX_ID_LENGTH
from schemas.inquiry import DEEPEST, Inquiry
from schemas.ipc import LEVELS, symbol_path
from schemas.numbers import invention_key
from schemas.terms import terms_of
from schemas.text import Language, language_of, normalise
from search.document import ONE_COPY, SIDES, Card, Document
from search.filters import EVERYTHING, TERMS, AllOf, AnyOf, Between, Filter, Not, OneOf
from search.index import Index, Match, Query
from search.retrieval import query_terms
from search.rules import citable_against
from tasks.effect_map import ClusterView
from tasks.lifecycle import current

Embed = Callable[[str], NDArray[np.float32]]
Mode = Literal["all", "number", "words", "passage"]

# More words than this are a passage, of which no document is expected to hold every word.
MOST_WORDS = 8
BEST_BY_TERMS = 200
NEAREST = 50
# Every fourth place goes to the other language, which would otherwise never surface.
FOREIGN_EVERY = 4
# A document matches by meaning if its cosine is within this of the best one in its language.
MEANING_MARGIN = 0.2
_RANK_OFFSET = 20
_FACETS = ("side", "routing", "language", "year", "effect", "applicant")


@dataclass(frozen=True)
class Found:
    document: Document
    by_meaning: bool = False


@dataclass(frozen=True)
class Findings:
    mode: Mode
    found: list[Found]
    total: int
    # Largest first. "ipc" counts the level below the symbol searched for, or else the sections.
    facets: dict[str, dict[str, int]]
    terms: frozenset[str] = field(default_factory=frozenset)


def search(index: Index, embed: Embed, clusters: ClusterView, inquiry: Inquiry) -> Findings:
    scope = Query(
        size=inquiry.size,
        where=_conditions(index, clusters, inquiry),
        sides=(inquiry.status,) if inquiry.status else SIDES,
    )
    if not inquiry.q:
        return _list(index, clusters, inquiry, scope, "all")
    if len(inquiry.q) <= MAX_ID_LENGTH:
        number = OneOf("invention", [invention_key(inquiry.q)])
        numbered = _list(index, clusters, inquiry, _within(scope, number), "number")
        if numbered.total:
            return numbered
    if not any(character.isalnum() for character in inquiry.q):
        raise InvalidInputError("The query has no words to search for.")
    return _rank(index, embed, clusters, inquiry, scope)


def in_fields(ipc: str) -> Filter:
    """The documents classified under any of `Inquiry.ipc`'s symbols, whatever their level."""
    return AnyOf([_in_field(symbol) for symbol in ipc.split("; ")]) if ipc else EVERYTHING


def _in_field(symbol: str) -> Filter:
    path = symbol_path(symbol)
    return OneOf(LEVELS[len(path) - 1] if path[-1] == symbol else "ipc_path", [symbol])


def by_live_cluster(clusters: ClusterView, counts: Mapping[str, int]) -> Counter[str]:
    """Counts of the "effect" field, with those of merged clusters added to their successors'."""
    totals: Counter[str] = Counter()
    for cluster, count in counts.items():
        if live := clusters.resolve(cluster):
            totals[live] += count
    return totals


def _conditions(index: Index, clusters: ClusterView, inquiry: Inquiry) -> Filter:
    parts: list[Filter] = [ONE_COPY, in_fields(inquiry.ipc)]
    for name in ("applicant", "language", "routing", "year"):
        if value := getattr(inquiry, name):
            parts.append(OneOf(name, [str(value)]))
    if inquiry.since or inquiry.until:
        parts.append(Between(f"{inquiry.dated}_date", inquiry.since, inquiry.until))
    if inquiry.effect:
        if clusters.resolve(inquiry.effect) is None:
            raise InvalidInputError("No effect cluster has this id.")
        parts.append(clusters.filter(inquiry.effect))
    if inquiry.against:
        filing = current(index, inquiry.against)
        if filing is None:
            raise InvalidInputError("No filing has this id.")
        parts += [citable_against(filing.event.dates), Not(OneOf("kin", filing.event.kin))]
    return AllOf(parts)


def _within(query: Query, condition: Filter) -> Query:
    return replace(query, where=AllOf([query.where, condition]))


def _list(index: Index, clusters: ClusterView, inquiry: Inquiry, query: Query, mode: Mode) -> Findings:
    """One page of the documents that pass a filter, newest first, with their facets."""
    level, parent = _level_below(inquiry.ipc)
    page = index.browse(query, offset=inquiry.offset if query.size else 0, facets=(*_FACETS, level))
    counts = {name: Counter(page.facets.get(name, {})) for name in _FACETS}
    counts["status"] = counts.pop("side")
    counts["effect"] = by_live_cluster(clusters, counts["effect"])
    symbols = page.facets.get(level, {})
    counts["ipc"] = Counter({symbol: symbols[symbol] for symbol in symbols if symbol.startswith(parent)})
    facets = {name: dict(values.most_common()) for name, values in counts.items()}
    return Findings(mode, [Found(document) for document in page.documents], page.total, facets)


def _level_below(ipc: str) -> tuple[str, str]:
    """The field that holds a symbol's children, and how their symbols begin."""
    if not ipc or ";" in ipc:
        return "subclass" if ipc else "section", ""
    depth = len(symbol_path(ipc))
    return (LEVELS[depth], ipc) if depth < len(LEVELS) else ("ipc_path", ipc.partition("/")[0] + "/")


def _rank(index: Index, embed: Embed, clusters: ClusterView, inquiry: Inquiry, scope: Query) -> Findings:
    language = language_of(inquiry.q)
    words = _words(inquiry.q)
    has_words = AllOf([OneOf(TERMS, [term]) for word in words for term in word])
    mode: Mode = "words" if words and (len(words) <= MOST_WORDS or inquiry.exact) else "passage"
    if mode == "words" and len(has_words.parts) > 100:
        raise InvalidInputError("That is too many words to match exactly.")
    terms = query_terms(inquiry.q)

    queries: dict[str, Query] = {}
    if terms and mode == "words":
        depth = max(BEST_BY_TERMS, inquiry.offset + inquiry.size)
        queries["terms"] = replace(_within(scope, has_words), terms=terms, size=min(depth, DEEPEST))
    elif terms:
        queries["terms"] = replace(scope, terms=terms, size=BEST_BY_TERMS)
    if not inquiry.exact:
        vector = embed(inquiry.q)
        for each in get_args(Language):
            queries[each] = replace(_within(scope, OneOf("language", [each])), vector=vector, size=NEAREST)
    answers = dict(zip(queries, index.search(list(queries.values())), strict=True))

    by_terms = [match.card for match in answers.pop("terms", [])]
    nearest = {each: _close_enough(matches) for each, matches in answers.items()}
    own = nearest.pop(language, [])
    cards = _interleave(
        _fuse(by_terms, own, terms_first=mode == "words"),
        [card for rest in nearest.values() for card in rest],
    )

    matching: Filter = OneOf("key", [card.key for card in cards])
    if mode == "words":
        matching = AnyOf([has_words, matching])
    counted = _list(index, clusters, inquiry, replace(_within(scope, matching), size=0), mode)
    addresses = [(card.side, card.key) for card in cards[inquiry.offset : inquiry.offset + inquiry.size]]
    documents = index.get(addresses)
    with_terms = {card.key for card in by_terms}
    found = [
        Found(document, by_meaning=document.key not in with_terms and not (words and _holds(document, words)))
        for address in addresses
        if (document := documents.get(address)) and not document.tombstone
    ]
    return replace(counted, found=found, terms=frozenset(terms))


def _words(text: str) -> list[list[str]]:
    """The index terms of each word. Chinese is segmented first, as no pair across two words is required."""
    words: list[list[str]] = []
    for typed in normalise(text).split():
        pieces = [typed] if typed.isascii() else rjieba.cut(typed)
        # The index holds pairs, so a lone character inside a longer run cannot be looked up.
        whole = set(terms_of(typed))
        words += [terms for piece in pieces if (terms := [t for t in terms_of(piece) if t in whole])]
    return words


def _holds(document: Document, words: Sequence[Sequence[str]]) -> bool:
    held = {term for view in document.terms for term in view.split()}
    return all(held.issuperset(word) for word in words)


def _close_enough(matches: Sequence[Match]) -> list[Card]:
    return [match.card for match in matches if match.score >= matches[0].score - MEANING_MARGIN]


def _fuse(by_terms: Sequence[Card], by_meaning: Sequence[Card], *, terms_first: bool) -> list[Card]:
    """Reciprocal rank fusion. Only the best by terms take part, so that a deeper page reorders nothing."""
    best, tail = by_terms[:BEST_BY_TERMS], by_terms[BEST_BY_TERMS:]
    totals = {card.key: float(terms_first) for card in best}
    for ranking in (best, by_meaning):
        for rank, card in enumerate(ranking):
            totals[card.key] = totals.get(card.key, 0.0) + 1 / (_RANK_OFFSET + rank)
    return [*sorted([*best, *by_meaning], key=lambda card: -totals[card.key]), *tail]


def _interleave(own: Sequence[Card], foreign: Sequence[Card]) -> list[Card]:
    """Both lists as one, with each document once."""
    unique = {card.key: card for card in own}.values()
    places = [(float(rank), card) for rank, card in enumerate(unique)]
    places += [((rank + 1) * (FOREIGN_EVERY - 1) - 0.5, card) for rank, card in enumerate(foreign)]
    return list({card.key: card for _, card in sorted(places, key=lambda place: place[0])}.values())
