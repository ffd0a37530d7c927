"""Filters and queries in Elasticsearch's query language. Users' text only ever becomes a term."""

from datetime import date

from schemas.batches import batched
from search.elastic.connection import Json
from search.elastic.mapping import FIELDS, IS_TOMBSTONE
from search.entries import RECENCY, pack_vector
from search.filters import TERMS, AllOf, AnyOf, Between, Filter, Not, OneOf
from search.index import DEEPEST_MATCH, Query

NEWEST_FIRST = [{FIELDS[RECENCY]: {"order": "desc", "missing": "_last"}}, FIELDS["key"]]
_NOTHING: Json = {"match_none": {}}
_MOST_VALUES = 65_536  # index.max_terms_count
_FEWEST_CANDIDATES = 100


def search_body(query: Query, dimensions: int) -> Json:
    """The query and its order. Only a query with no score need leave out tombstones: they match no other."""
    if query.vector is not None:
        nearest = {
            "field": FIELDS["vector"],
            "query_vector": pack_vector(query.vector, dimensions).hex(),
            "k": query.size,
            "num_candidates": min(max(query.size * 3 // 2, _FEWEST_CANDIDATES), DEEPEST_MATCH),
            # Outside the clause, a filter would only thin out the list.
            "filter": compile_filter(query.where),
        }
        return {"query": {"knn": nearest}}
    if query.terms is None:
        live = {"bool": {"filter": compile_filter(query.where), "must_not": IS_TOMBSTONE}}
        return {"query": live, "sort": NEWEST_FIRST}
    if not query.terms:
        return {"query": _NOTHING}
    field = FIELDS[TERMS]
    terms = [
        {"term": {field: {"value": term, "boost": float(weight)}}} for term, weight in query.terms.items()
    ]
    required, excluded = _clauses(query.where)
    # Lucene scores many terms far faster when it has only exclusions to apply beside them.
    excluded += [{"bool": {"must_not": clause}} for clause in required]
    return {"query": {"bool": {"should": terms, "must_not": excluded}}}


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
