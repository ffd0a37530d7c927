"""Filters and queries in Elasticsearch's query language. Users' text only ever becomes a term."""

from collections.abc import Mapping
from datetime import date

from schemas.batches import batched
from search.elastic.connection import Json
from search.elastic.mapping import FIELDS, IS_TOMBSTONE, VECTOR_FIELDS
from search.entries import pack_vector
from search.filters import RECENCY, TERMS, AllOf, AnyOf, Between, Filter, Not, OneOf
from search.index import DEEPEST_MATCH, Query

NEWEST_FIRST = [{FIELDS[RECENCY]: {"order": "desc", "missing": "_last"}}, FIELDS["key"]]
_NOTHING: Json = {"match_none": {}}
_MOST_VALUES = 65_536  # index.max_terms_count
_SPARE_CANDIDATES = 40


def counting_body(query: Query) -> Json:
    """The query with its filter inside, so that totals and aggregations obey it, and its order."""
    where = compile_filter(query.where)
    if query.terms is None:
        # A tombstone has no terms and no vector, so only this kind of query could match one.
        return {"query": {"bool": {"filter": where, "must_not": IS_TOMBSTONE}}, "sort": NEWEST_FIRST}
    return {"query": {"bool": {"must": _bm25(query.terms), "filter": where}}}


def search_body(query: Query, dimensions: int) -> Json:
    """The fastest way to the best matches alone."""
    if query.vector is not None:
        nearest = {
            "query_vector": pack_vector(query.vector, dimensions).hex(),
            "k": query.size,
            "num_candidates": min(query.size + _SPARE_CANDIDATES, DEEPEST_MATCH),
            # Outside the clause, a filter would only thin out the list.
            "filter": compile_filter(query.where),
        }
        graphs = [{"knn": nearest | {"field": VECTOR_FIELDS[name]}} for name in _languages(query.where)]
        return {"query": _any(graphs), "track_total_hits": False}
    if query.terms is None or _names_documents(query.where):
        return counting_body(query) | {"track_total_hits": False}
    # Dozens of terms leave Lucene little to skip. Asked to count, with no filter among the terms, it scores
    # in bulk instead, in about half the time. A post filter is still applied before the best are chosen.
    return {"query": _bm25(query.terms), "post_filter": compile_filter(query.where), "track_total_hits": True}


def _names_documents(where: Filter) -> bool:
    match where:
        case OneOf("key", _):
            return True
        case AllOf(parts):
            return any(map(_names_documents, parts))
        case _:
            return False


def _languages(where: Filter) -> list[str]:
    """Those that the filter does not plainly rule out."""
    match where:
        case OneOf("language", values):
            return [name for name in VECTOR_FIELDS if name in values]
        case Not(OneOf("language", values)):
            return [name for name in VECTOR_FIELDS if name not in values]
        case AllOf(parts):
            return [name for name in VECTOR_FIELDS if all(name in _languages(part) for part in parts)]
        case _:
            return list(VECTOR_FIELDS)


def _bm25(terms: Mapping[str, float]) -> Json:
    return _any([{"term": {FIELDS[TERMS]: {"value": term, "boost": float(terms[term])}}} for term in terms])


def compile_filter(where: Filter) -> Json:
    match where:
        case OneOf(field, values):
            return _any([{"terms": {FIELDS[field]: some}} for some in batched(values, _MOST_VALUES)])
        case Between(field, first, last):
            days = {"gte": (first or date.min).toordinal(), "lte": (last or date.max).toordinal()}
            return {"range": {FIELDS[field]: days}}
        case AnyOf(parts):
            return _any([compile_filter(part) for part in parts])
        case AllOf() | Not():
            required, excluded = _clauses(where)
            return {"bool": {"filter": required, "must_not": excluded}}
        case _:
            raise NotImplementedError(type(where).__name__)


def _any(clauses: list[Json]) -> Json:
    if len(clauses) > 1:
        return {"bool": {"should": clauses}}
    return clauses[0] if clauses else _NOTHING


def _clauses(where: Filter) -> tuple[list[Json], list[Json]]:
    """A filter as one flat level of required and of excluded clauses."""
    match where:
        case AllOf(parts):
            split = [_clauses(part) for part in parts]
            return [c for required, _ in split for c in required], [
                c for _, excluded in split for c in excluded
            ]
        case Not(part):
            return [], [compile_filter(part)]
        case _:
            return [compile_filter(where)], []
