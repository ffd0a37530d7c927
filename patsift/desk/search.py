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

# More words than this are a passage, of which no document is expected to hold every word.
MOST_WORDS = 8
BEST_BY_TERMS = 200
NEAREST = 50
# Every fourth place goes to the other language, which would otherwise never surface.
FOREIGN_EVERY = 4
# A document matches by meaning if its cosine is within this of the best one in its language.
MEANING_MARGIN = 0.1
_EXAMPLES = 5
_MOST_REQUIRED_TERMS = 100
_RANK_OFFSET = 20
_LONE_CHARACTER = re.compile("[\u3400-\u9fff]")
_PARTICLES = "用和与及或在是"
_SYMBOL_ALONE = re.compile(r"[A-HY]\d\d[A-Z] *(\d+ */ *\d+)?", re.IGNORECASE)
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


def search(
    index: Index, embed: Embed, clusters: ClusterView, inquiry: SearchRequest, office: str | None = None
) -> Findings:
    scope = Query(
        size=inquiry.size,
        where=_conditions(index, clusters, inquiry, office),
        sides=(inquiry.status,) if inquiry.status else SIDES,
    )
    if not inquiry.q:
        return _list(index, clusters, inquiry, scope, "all")
    if len(inquiry.q) <= MAX_ID_LENGTH:
        application = f"application:{application_key(inquiry.q)}"
        number = AnyOf([OneOf("invention", [invention_key(inquiry.q)]), OneOf("kin", [application])])
        numbered = _list(index, clusters, inquiry, _within(scope, number), "number")
        if numbered.total:
            return numbered
        if _SYMBOL_ALONE.fullmatch(inquiry.q) and (symbol := normalise_symbol(inquiry.q)):
            return _list(index, clusters, inquiry, _within(scope, in_fields(symbol)), "symbol")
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


def _conditions(index: Index, clusters: ClusterView, inquiry: SearchRequest, office: str | None) -> Filter:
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
        parts.append(rules_for(index, [filing], office)[0].filter)
    return AllOf(parts)


def _within(query: Query, condition: Filter) -> Query:
    return replace(query, where=AllOf([query.where, condition]))


def _list(index: Index, clusters: ClusterView, inquiry: SearchRequest, query: Query, mode: Mode) -> Findings:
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


def _rank(
    index: Index, embed: Embed, clusters: ClusterView, inquiry: SearchRequest, scope: Query
) -> Findings:
    required = _required_terms(inquiry)
    has_words = AllOf([OneOf(TERMS, choices) for choices in required])
    mode: Mode = "words" if required else "passage"
    terms = query_terms(inquiry.q)

    by_terms: list[DocumentSummary] = []
    if terms:
        depth = max(BEST_BY_TERMS, inquiry.offset + inquiry.size) if required else BEST_BY_TERMS
        (matches,) = index.search([replace(_within(scope, has_words), terms=terms, size=depth)])
        by_terms = [match.summary for match in matches]
    own: list[DocumentSummary] = []
    foreign: list[DocumentSummary] = []
    if not inquiry.exact:
        examples = by_terms[:_EXAMPLES] if required else []
        own, foreign = _by_meaning(index, scope, embed(inquiry.q), language_of(inquiry.q), examples)
    summaries = _interleave(_fuse(by_terms, own, terms_first=mode == "words"), foreign)

    matching: Filter = OneOf("key", [summary.key for summary in summaries])
    if mode == "words":
        matching = AnyOf([has_words, matching])
    counted = _list(index, clusters, inquiry, replace(_within(scope, matching), size=0), mode)
    if mode == "words":
        exact = index.browse(replace(_within(scope, has_words), size=0)).total
        counted.facets["exact"] = {"true": exact} if exact else {}
    addresses = [
        (summary.side, summary.key) for summary in summaries[inquiry.offset : inquiry.offset + inquiry.size]
    ]
    documents = index.get(addresses)
    with_terms = {summary.key for summary in by_terms}
    found = [
        Found(document, by_meaning=document.key not in with_terms and not _holds(document, required))
        for address in addresses
        if (document := documents.get(address)) and not document.tombstone
    ]
    return replace(counted, found=found, terms=frozenset(terms))


def _required_terms(inquiry: SearchRequest) -> list[list[str]]:
    """A document holds the query's words if it has one term of each list. A passage requires none."""
    typed = [text for text in normalise(inquiry.q).split() if terms_of(text)]
    words = [word for text in typed[: _MOST_REQUIRED_TERMS + 1] for word in _words(text)]
    required = [choices for word in words for choices in word]
    if len(required) > _MOST_REQUIRED_TERMS:
        obstacle = "That is too many words to match exactly."
    elif not required or any(map(_LONE_CHARACTER.fullmatch, typed)):
        obstacle = "A very common word, or a single Chinese character, cannot be matched exactly."
    else:
        return required if inquiry.exact or len(words) <= MOST_WORDS else []
    if inquiry.exact:
        raise InvalidInputError(obstacle)
    return []


def _words(text: str) -> Iterator[list[list[str]]]:
    """Chinese is segmented, so that no pair of characters across two words is required."""
    held, start = set(terms_of(text)), 0
    for word in [text] if text.isascii() else rjieba.cut(text):
        if _LONE_CHARACTER.fullmatch(word):
            # The index holds pairs, so a word of one character is found with either of its neighbours.
            pairs = [
                pair
                for pair in (text[max(0, start - 1) : start + 1], text[start : start + 2])
                if pair in held
            ]
            terms = [pairs] if pairs and word not in _PARTICLES else []
        else:
            terms = [[term] for term in terms_of(word) if term in held]
        start += len(word)
        if terms:
            yield terms


def _holds(document: Document, required: Sequence[Sequence[str]]) -> bool:
    held = {term for view in document.terms for term in view.split()}
    return bool(required) and not any(map(held.isdisjoint, required))


def _by_meaning(
    index: Index,
    scope: Query,
    vector: NDArray[np.float32],
    language: Language,
    examples: Sequence[DocumentSummary],
) -> tuple[list[DocumentSummary], list[DocumentSummary]]:
    """The nearest documents in the query's language, and in the other.

    The encoder was tuned on whole abstracts, and a word or two cross languages badly. So the search in
    the other language starts halfway towards the best documents that hold the words.
    """
    found = index.get([(summary.side, summary.key) for summary in examples]).values()
    vectors = [document.vector for document in found if document.vector is not None]
    steered = _unit(vector + _unit(np.sum(vectors, axis=0))) if vectors else vector
    same = OneOf("language", [language])
    own, foreign = index.search(
        [
            replace(_within(scope, same), vector=vector, size=NEAREST),
            replace(_within(scope, Not(same)), vector=steered, size=NEAREST),
        ]
    )
    return _close_enough(own), _close_enough(foreign)


def _unit(vector: NDArray[np.float32]) -> NDArray[np.float32]:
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


def _interleave(own: Sequence[DocumentSummary], foreign: Sequence[DocumentSummary]) -> list[DocumentSummary]:
    """Both lists as one, with each document once."""
    unique = {summary.key: summary for summary in own}.values()
    places = [(float(rank), summary) for rank, summary in enumerate(unique)]
    places += [((rank + 1) * (FOREIGN_EVERY - 1) - 0.5, summary) for rank, summary in enumerate(foreign)]
    return list({summary.key: summary for _, summary in sorted(places, key=lambda place: place[0])}.values())
