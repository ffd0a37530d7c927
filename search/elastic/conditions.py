"""Filters in Elasticsearch's query language. Users' text only ever becomes a term."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from schemas.batches import batched
from search.elastic.connection import Json
from search.elastic.mapping import FIELDS, TOKEN_FIELDS
from search.filters import AllOf, AnyOf, Between, Filter, Followed, Not, OneOf, Phrase, Word

_NOTHING: Json = {"match_none": {}}
_NO_SUCH_TOKEN = "-"
_MAX_VALUES = 65_536  # index.max_terms_count


def compile_filter(where: Filter) -> Json:
    match where:
        case OneOf(field, values):
            return any_clause([{"terms": {FIELDS[field]: some}} for some in batched(values, _MAX_VALUES)])
        case Between(field, first, last):
            days = {"gte": (first or date.min).toordinal(), "lte": (last or date.max).toordinal()}
            return {"range": {FIELDS[field]: days}}
        case Phrase(field, words):
            return _phrase(TOKEN_FIELDS[field], words)
        case Followed(field, first, second, gap):
            # Lucene lets two equal phrases overlap, and miscounts their gap. So these are never equal.
            distinct = (replace(second[0], tokens=(*second[0].tokens, _NO_SUCH_TOKEN)), *second[1:])
            pair = [_adjacent(first), _adjacent(distinct)]
            return {"intervals": {TOKEN_FIELDS[field]: _in_order(pair, gap)}}
        case AnyOf(parts):
            return any_clause([compile_filter(part) for part in parts])
        case AllOf() | Not():
            parts = required_parts(where)
            required = [compile_filter(part) for part in parts if not isinstance(part, Not)]
            excluded = [compile_filter(part.part) for part in parts if isinstance(part, Not)]
            return {"bool": {"filter": required, "must_not": excluded}}


def any_clause(clauses: list[Json]) -> Json:
    if len(clauses) > 1:
        return {"bool": {"should": clauses}}
    return clauses[0] if clauses else _NOTHING


def required_parts(where: Filter) -> list[Filter]:
    """The filter as one flat list of conditions that must all hold."""
    if isinstance(where, AllOf):
        return [inner for part in where.parts for inner in required_parts(part)]
    return [where]


def _phrase(field: str, words: Sequence[Word]) -> Json:
    """An interval query can match any phrase. The other two forms are cheaper, where they serve."""
    if len(words) == 1:
        [word] = words
        whole: list[Json] = [{"term": {field: token}} for token in word.tokens]
        return any_clause(whole + [{"prefix": {field: prefix}} for prefix in word.prefixes])
    if all(len(word.tokens) == 1 and not word.prefixes for word in words):
        return {"match_phrase": {field: " ".join(word.tokens[0] for word in words)}}
    return {"intervals": {field: _adjacent(words)}}


def _adjacent(words: Sequence[Word]) -> Json:
    return _in_order(list(map(_any_form, words)), 0) if len(words) > 1 else _any_form(words[0])


def _in_order(intervals: list[Json], gap: int) -> Json:
    return {"all_of": {"intervals": intervals, "ordered": True, "max_gaps": gap}}


def _any_form(word: Word) -> Json:
    forms: list[Json] = [{"match": {"query": token}} for token in word.tokens]
    forms += [{"prefix": {"prefix": prefix}} for prefix in word.prefixes]
    return {"any_of": {"intervals": forms}} if forms else {"match": {"query": ""}}
