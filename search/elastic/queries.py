"""The bodies of searches, each in the form that costs the server least."""

from collections.abc import Iterable
from datetime import date, timedelta

from search.elastic.conditions import any_clause, compile_filter, required_parts
from search.elastic.connection import Json
from search.elastic.mapping import FIELDS, IS_TOMBSTONE, VECTOR_FIELDS
from search.entries import pack_vector
from search.filters import CITABLE_FROM, Between, Filter, Not, OneOf, possible_values
from search.index import DEEPEST_MATCH, Query

_SPARE_CANDIDATES = 40
_RESCORED = 1000
# Against a filing older than this, too many of the nearest documents are too late.
_RECENT = timedelta(days=730)


def counting_body(query: Query) -> Json:
    """The query with its filter inside, so that totals and aggregations obey it, and its order."""
    where = compile_filter(query.where)
    if query.terms is not None:
        return {"query": {"bool": {"must": _bm25(query, query.terms), "filter": where}}}
    by_date = {"order": "desc" if query.sort.newest_first else "asc", "missing": "_last"}
    return {
        # A tombstone has no terms and no vector, so only this kind of query could match one.
        "query": {"bool": {"filter": where, "must_not": IS_TOMBSTONE}},
        "sort": [{FIELDS[query.sort.field]: by_date}, FIELDS["key"]],
    }


def search_body(query: Query, dimensions: int) -> Json:
    """The best matches alone."""
    body: Json = {"size": query.size, "track_total_hits": False}
    if query.vector is not None:
        # Outside the clause, a filter would only thin out the list.
        return body | {"query": _nearest(query, dimensions, query.size, filter=compile_filter(query.where))}
    if query.terms is None or not _passes_most(query.where):
        return body | counting_body(query)
    terms = list(query.terms)
    leading, others = terms[: query.leading_terms], terms[query.leading_terms or len(terms) :]
    # Dozens of terms leave Lucene little to skip. Asked to count, with no filter among the terms, it scores
    # in bulk instead, in about half the time. A post filter is still applied before the best are chosen.
    body |= {"query": _bm25(query, leading), "post_filter": compile_filter(query.where)}
    if others:
        window = max(_RESCORED, 2 * query.size)
        body["rescore"] = {"window_size": window, "query": {"rescore_query": _bm25(query, others)}}
    return body | {"track_total_hits": True}


def can_filter_afterwards(query: Query) -> bool:
    """Whether most of a vector's nearest documents are likely to pass its filter."""
    if query.vector is None or not _passes_most(query.where):
        return False
    cutoffs = [part.last for part in required_parts(query.where) if isinstance(part, Between) and part.last]
    return min(cutoffs, default=date.max) > date.today() - _RECENT


def unfiltered_body(query: Query, dimensions: int) -> Json:
    """Some more than the nearest documents, whether they pass or not. Those that do have `matched_queries`.

    A filter inside the clause is first run over the whole index. A post filter could leave out all of one
    side's nearest, and the other side would fill the list with no sign of the loss.
    """
    size = min(query.size + _SPARE_CANDIDATES, DEEPEST_MATCH)
    passes = {"constant_score": {"filter": compile_filter(query.where), "boost": 0, "_name": "passes"}}
    nearest = _nearest(query, dimensions, size, num_candidates=size)
    return {"query": {"bool": {"must": nearest, "should": passes}}, "size": size, "track_total_hits": False}


def _nearest(query: Query, dimensions: int, size: int, **options: object) -> Json:
    assert query.vector is not None
    nearest = {
        "query_vector": pack_vector(query.vector, dimensions).hex(),
        "k": size,
        "num_candidates": min(size + _SPARE_CANDIDATES, DEEPEST_MATCH),
        **options,
    }
    languages = possible_values(query.where, "language", list(VECTOR_FIELDS))
    return any_clause([{"knn": nearest | {"field": VECTOR_FIELDS[name]}} for name in languages])


def _passes_most(where: Filter) -> bool:
    """True of prior art's filters, which only leave out what is related, too late or in another language."""
    return all(
        isinstance(part, Not)
        or (isinstance(part, OneOf | Between) and part.field in ("language", "side", CITABLE_FROM))
        for part in required_parts(where)
    )


def _bm25(query: Query, terms: Iterable[str]) -> Json:
    field, weights = FIELDS[query.terms_field], query.terms or {}
    return any_clause([{"term": {field: {"value": term, "boost": float(weights[term])}}} for term in terms])
