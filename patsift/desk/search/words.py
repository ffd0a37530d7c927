"""Typed words as filters on tokens: inflections, truncation, phrases and proximity."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

import rjieba

from patsift.desk.search.syntax import TEXT_PREFIXES, Near, Term
from schemas.errors import InvalidInputError
from schemas.text.terms import stem, terms_of
from schemas.text.tokens import tokens_of
from search.filters import (
    MAX_PHRASE_WORDS,
    MIN_PREFIX_LENGTH,
    AllOf,
    AnyOf,
    Filter,
    Followed,
    Not,
    Phrase,
    Word,
)

WHOLE_TEXT = ("title", "abstract", "claims", "description")
# Elasticsearch allows a query 1,024 clauses on a small heap, and ranking adds its own.
MAX_COST = 900

_HAN = re.compile("[\u3400-\u9fff]")
_PARTICLES = frozenset([*"的用和与及或在是", "用于", "基于"])
_ENDING = re.compile("(.{2,}?)(ies|ied|es|ed|ing|s)")
_SHORT_SYLLABLE = re.compile(r"[^aeiou][aeiou][bdglmnprt]$|quip$")


@lru_cache(maxsize=10_000)
def inflections(word: str) -> tuple[str, ...]:
    """The word with its plural, -ed and -ing forms, and the word that it is such a form of."""
    if not (word.isascii() and word.isalpha() and len(word) > 2):
        return (word,)
    bases = [base for base in _bases(word) if stem(base) == stem(word)]
    forms = {form for base in bases or [word] for form in (base, *_forms(base)) if stem(form) == stem(word)}
    # The stemmer takes the end of "gas" or "lens" for a plural's, so it cannot vouch for these.
    if word.endswith("s") and not word.endswith("es"):
        forms.add(f"{word}es")
    elif word.endswith("ses"):
        forms.add(word[:-2])
    return tuple(sorted({word, *forms}))


def _bases(word: str) -> list[str]:
    match = _ENDING.fullmatch(word)
    if match is None:
        return []
    root, ending = match.groups()
    if ending in ("ies", "ied"):
        return [f"{root}y", f"{root}ie"]
    return [root] if ending == "s" else [root, f"{root}e", root[:-1]]


def _forms(base: str) -> list[str]:
    if re.search("[^aeiou]y$", base):
        return [f"{base[:-1]}ies", f"{base[:-1]}ied", f"{base}ing"]
    roots = [base.removesuffix("e"), *([base + base[-1]] if _SHORT_SYLLABLE.search(base) else [])]
    plural = f"{base}es" if base.endswith(("s", "x", "z", "ch", "sh")) else f"{base}s"
    return [plural, *(root + ending for root in roots for ending in ("ed", "ing"))]


def words_of(text: str) -> tuple[Word, ...]:
    """What must stand at each position, for a word or a phrase."""
    if re.search(r"(?<![^\W_])\*|\*[A-Za-z0-9]|[A-Za-z][?$]", text):
        raise InvalidInputError("The only wildcard is a star at the end of a word, as in dry*.")
    *truncated, rest = text.split("*")
    words: list[Word] = []
    for piece in truncated:
        *whole, last = tokens_of(piece)
        words += [Word(inflections(token)) for token in whole]
        if _HAN.fullmatch(last):
            words.append(Word((last,)))  # Anything may follow a Chinese word as it is.
        elif len(last) >= MIN_PREFIX_LENGTH:
            words.append(Word(prefixes=(last,)))
        else:
            raise InvalidInputError("A star needs at least three letters before it.")
    words += [Word(inflections(token)) for token in tokens_of(rest)]
    if not words:
        raise InvalidInputError("A part of the query has no words to search for.")
    if len(words) > MAX_PHRASE_WORDS:
        raise InvalidInputError("A phrase can have at most 64 words, or 64 Chinese characters.")
    return tuple(words)


def text_filter(node: Term | Near) -> AnyOf:
    """The texts that hold a word, a phrase or a pair, as a choice of `Phrase` or of `Followed` filters."""
    fields = [TEXT_PREFIXES[node.prefix]] if node.prefix else WHOLE_TEXT
    if isinstance(node, Term):
        return AnyOf([Phrase(field, words_of(node.text)) for field in fields])
    pairs = [(first, second) for first in _choices(node.first) for second in _choices(node.second)]
    if not node.ordered:
        pairs += [(second, first) for first, second in pairs]
    return AnyOf([Followed(field, *pair, node.gap) for field in fields for pair in pairs])


def _choices(terms: Sequence[Term]) -> list[tuple[Word, ...]]:
    """The phrases on one side of NEAR. All its single words share one position, which costs less."""
    phrases = [words_of(term.text) for term in terms]
    singles = [words[0] for words in phrases if len(words) == 1]
    tokens = tuple(sorted({token for word in singles for token in word.tokens}))
    prefixes = tuple(sorted({prefix for word in singles for prefix in word.prefixes}))
    return [
        *([(Word(tokens, prefixes),)] if singles else []),
        *(words for words in phrases if len(words) > 1),
    ]


def cost(where: Filter) -> int:
    """About how many clauses an index makes of the filter."""
    match where:
        case Phrase(_, words):
            return sum(len(word.tokens) + len(word.prefixes) for word in words)
        case Followed(field, first, second, gap):
            # Between longer phrases, the embedded index tries each distance in turn.
            return cost(Phrase(field, first + second)) + (gap // 8 if len(first + second) > 2 else 0)
        case AllOf(parts) | AnyOf(parts):
            return sum(map(cost, parts))
        case Not(part):
            return cost(part)
    return 1


def only_in(fields: Sequence[str], where: Filter) -> Filter:
    """The part of a filter's documents that hold its words in these fields."""
    match where:
        case AllOf(parts) | AnyOf(parts):
            return type(where)([only_in(fields, part) for part in parts])
        case Phrase(field) | Followed(field) if field in WHOLE_TEXT and field not in fields:
            return AnyOf([])
    return where


def plain_words(text: str) -> list[str]:
    """The words of a query without operators. Stop words are left out, unless it has no others."""
    chunks = [" ".join(tokens) if chunk.isascii() else chunk for chunk, tokens in _chunks(text)]
    words = [word for chunk in chunks for word in (chunk.split() if chunk.isascii() else _chinese(chunk))]
    return list(dict.fromkeys([word for word in words if terms_of(word)] or words or chunks))


def _chunks(text: str) -> Iterator[tuple[str, list[str]]]:
    for chunk in re.split(r"[\s,;:!?、。*$\"()]+", text):
        if tokens := tokens_of(chunk):
            yield chunk, tokens


def _chinese(text: str) -> list[str]:
    """A lone character or letter says little, so it joins its neighbour: L形, pH值, 电池壳, 目的基因."""
    words: list[str] = []
    waiting, may_join = "", False
    for segment in rjieba.cut(text):
        is_slight = len(segment) == 1 or "的" in segment or not _HAN.search(segment)
        if not tokens_of(segment):
            continue
        if segment in _PARTICLES or not (is_slight or terms_of(segment)):
            words += [waiting] if waiting else []
            waiting, may_join = "", False
        elif is_slight and may_join and _HAN.search(segment) and not waiting:
            words[-1] += segment
        elif is_slight and not waiting:
            waiting = segment
        else:
            words.append(f"{waiting} {segment}" if (waiting + segment).isascii() else waiting + segment)
            waiting, may_join = "", True
    return [*words, waiting] if waiting else words
