"""Filters and BM25 as tantivy queries. Users' text only ever becomes a term, or an escaped pattern."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date

from tantivy import FieldType, Occur, Query

from search.embedded.schema import SCHEMA, words_field
from search.filters import TERMS, AllOf, AnyOf, Between, Filter, Followed, Not, OneOf, Phrase, Word

_FEW_VALUES = 4


def compile_filter(where: Filter) -> Query:
    match where:
        case OneOf(field, values):
            return one_of(field, values)
        case Between(field, first, last):
            days = (first or date.min).toordinal(), (last or date.max).toordinal()
            return Query.range_query(SCHEMA, field, FieldType.Unsigned, *days)
        case Phrase(field, words):
            return _phrase(words_field(field), list(enumerate(words)))
        case Followed(field, (one,), (other,), gap) if gap > 1:
            # Between two words, slop allows that many positions to either side of the offset.
            middle = _phrase(words_field(field), [(0, one), (1 + gap // 2, other)], slop=gap // 2)
            furthest = [_phrase(words_field(field), [(0, one), (1 + gap, other)])] if gap % 2 else []
            return _any([middle, *furthest])
        case Followed(field, first, second, gap):
            starts = range(len(first), len(first) + gap + 1)
            return _any(
                _phrase(words_field(field), [*enumerate(first), *enumerate(second, start)])
                for start in starts
            )
        case AnyOf(parts):
            return _any(map(compile_filter, parts))
        case AllOf() | Not():
            clauses = _clauses(where)
            if not any(occur == Occur.Must for occur, _ in clauses):
                clauses.append((Occur.Must, Query.all_query()))
            return Query.boolean_query(clauses)


def one_of(field: str, values: Sequence[str] | Sequence[int]) -> Query:
    # A set is read whole before the search, where single terms can skip.
    if len(values) > _FEW_VALUES:
        return Query.term_set_query(SCHEMA, field, list(values))
    return _any(Query.term_query(SCHEMA, field, value, "basic") for value in values)


def within(query: Query, where: Query) -> Query:
    """The query with its own scores, among the documents that pass the filter."""
    return Query.boolean_query([(Occur.Must, query), (Occur.Must, Query.const_score_query(where, 0))])


def bm25(terms: Mapping[str, float]) -> Query:
    return _any(
        Query.boost_query(Query.term_query(SCHEMA, TERMS, term, "freq"), weight)
        for term, weight in terms.items()
    )


def _any(queries: Iterable[Query]) -> Query:
    clauses = [(Occur.Should, query) for query in queries]
    return clauses[0][1] if len(clauses) == 1 else Query.boolean_query(clauses)


def _clauses(where: Filter) -> list[tuple[Occur, Query]]:
    """A filter as one flat level of required and of excluded clauses."""
    match where:
        case AllOf(parts):
            return [clause for part in parts for clause in _clauses(part)]
        case Not(part):
            return [(Occur.MustNot, compile_filter(part))]
        case _:
            return [(Occur.Must, compile_filter(where))]


def _phrase(field: str, words: Sequence[tuple[int, Word]], slop: int = 0) -> Query:
    """Each word at its offset from the first."""
    if len(words) == 1:
        [(_, word)] = words
        truncated = [Query.regex_query(SCHEMA, field, f"{re.escape(prefix)}.*") for prefix in word.prefixes]
        return _any([one_of(field, word.tokens), *truncated])
    if all(len(word.tokens) == 1 and not word.prefixes for _, word in words):
        return Query.phrase_query(SCHEMA, field, [(offset, word.tokens[0]) for offset, word in words], slop)
    return Query.regex_phrase_query(SCHEMA, field, [(offset, _pattern(word)) for offset, word in words], slop)


def _pattern(word: Word) -> str:
    return "|".join([*map(re.escape, word.tokens), *(f"{re.escape(prefix)}.*" for prefix in word.prefixes)])
