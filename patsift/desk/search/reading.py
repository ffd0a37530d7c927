"""What a query means: which kind it is, and the filter that its own words make."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from patsift.desk.search.numbers import look_up, may_be_a_word, numbers_typed, publication_keys, symbols_typed
from patsift.desk.search.request_filters import ipc_filter
from patsift.desk.search.results import Mode, Notice, Sought
from patsift.desk.search.syntax import (
    TEXT_PREFIXES,
    And,
    Near,
    Node,
    Or,
    Term,
    Without,
    has_marks,
    is_sentence,
    is_syntax,
    parse,
    plain,
    written,
)
from patsift.desk.search.words import WHOLE_TEXT, only_in, plain_words, text_filter
from schemas.errors import InvalidInputError
from schemas.event import MAX_ID_LENGTH
from schemas.patents.claims import claim_body
from schemas.patents.ipc import is_ipc
from schemas.patents.numbers import invention_key
from schemas.patents.typed_symbols import read_symbols
from schemas.text.terms import terms_of
from schemas.text.tokens import tokens_of
from search.document import DocumentSummary
from search.filters import EVERYTHING, MAX_PHRASE_WORDS, TERMS, AllOf, AnyOf, Filter, Not, OneOf, Phrase, Word
from search.index import Index, Query
from search.prior_art.query_terms import query_terms

# A query of more words is a passage: a document need not hold every word of it.
MAX_WORDS = 8
MAX_EXACT_WORDS = 30

_MAX_LOOK_UPS = 200
_MISSING_NAMED = 20
_QUOTED_TOKENS = 24
_LOWER_CASE_OPERATOR = re.compile(r"\S (?:(?:or|not|(?:near|adj)/?\d+|\|+|&&) |-[^\W\d])")


@dataclass
class Reading:
    mode: Mode
    where: Filter = EVERYTHING  # For a passage, the documents that hold it word for word or nearly.
    written: str = ""
    terms: dict[str, float] = field(default_factory=dict)  # For BM25.
    preferred: list[Filter] = field(default_factory=list)  # Parts of `where` that rank higher.
    named: dict[str, list[DocumentSummary]] = field(default_factory=dict)  # For each typed number.
    sought: Sought = field(default_factory=Sought)
    notices: list[Notice] = field(default_factory=list)
    uses: list[int] = field(default_factory=list)  # Saved searches.


@dataclass
class Reader:
    index: Index
    office: str | None
    positions: bool  # False for an index of format 1, which has only the terms of BM25.
    read_saved: Callable[[int], Reading]
    _look_ups: int = 0

    def read(self, query: str, *, exact: bool) -> Reading:
        text = plain(query)
        if not query:
            return Reading("all")
        if not any(map(str.isalnum, text)):
            raise InvalidInputError("The query has no words to search for.")
        # An office's own ids may look like anything.
        if len(query) <= MAX_ID_LENGTH and (named := look_up(self.index, [query], self.office))[query]:
            return self._numbers(named)
        if symbols := symbols_typed(text):
            reading = Reading("symbol", written="; ".join(symbols), sought=Sought(symbols=set(symbols)))
            reading.where = AnyOf([self._symbol(symbol) for symbol in symbols])
            return reading
        if not re.fullmatch(r"#\d{1,4}(?: OR #\d{1,4})*", text) and (numbers := numbers_typed(text)):
            named = look_up(self.index, numbers, self.office)
            if any(named.values()) or not all(map(may_be_a_word, numbers)) or not self._is_held(numbers[0]):
                return self._numbers(named)
        if is_syntax(text):
            return self._syntax(parse(text))
        words = plain_words(text)
        is_short = self._are_required(text, words, MAX_EXACT_WORDS if exact else MAX_WORDS)
        reading = self._words(text, words) if is_short else self._passage(text, exact=exact)
        if has_marks(text):
            reading.notices.append(
                Notice("This reads like a patent's text, so nothing in it is an operator.")
            )
        elif is_short and _LOWER_CASE_OPERATOR.search(text):
            reading.notices.append(Notice("Operators are written in capitals: AND, OR, NOT, NEAR/3, ADJ/3."))
        return reading

    def _is_held(self, word: str) -> bool:
        where = text_filter(Term(word)) if self.positions else OneOf(TERMS, terms_of(word)[:1])
        return bool(self.index.browse(Query(0, where)).total)

    def _are_required(self, text: str, words: list[str], max_words: int) -> bool:
        """Whether a document must hold every word. If not, the text is a passage."""
        length = len(tokens_of(text))
        if len(words) > max_words or length > MAX_PHRASE_WORDS or (length > 5 and is_sentence(text)):
            return False
        # The terms of format 1 hold neither a stop word nor a Chinese character by itself.
        return self.positions or all(terms_of(word) and (word.isascii() or len(word) > 1) for word in words)

    def _numbers(self, named: dict[str, list[DocumentSummary]]) -> Reading:
        keys = [summary.key for summaries in named.values() for summary in summaries]
        notices = [_not_indexed(number) for number, summaries in named.items() if not summaries]
        return Reading("number", OneOf("key", keys), "; ".join(named), named=named, notices=notices)

    def _symbol(self, symbol: str) -> Filter:
        """A symbol that only the CPC has is looked for there."""
        return ipc_filter(symbol) if is_ipc(symbol) or not self.positions else OneOf("cpc_path", [symbol])

    def _words(self, text: str, words: list[str]) -> Reading:
        tree = And(tuple(map(Term, words)))
        reading = Reading("words", written=written(tree), terms=query_terms(text))
        # Their stems also find "connection" for "connect". Pairs of characters would find too much.
        stems = [terms_of(word) if word.isascii() or not self.positions else [] for word in words]
        by_stem = [[AllOf([OneOf(TERMS, [term]) for term in terms])] if terms else [] for terms in stems]
        reading.sought.terms = {term for terms in stems for term in terms}
        reading.sought.texts = [text_filter(Term(word)) for word in words]
        if not self.positions:
            reading.where = AllOf([AnyOf(choices) for choices in by_stem])
            return reading
        reading.where = AllOf(
            [AnyOf([*stem, where]) for stem, where in zip(by_stem, reading.sought.texts, strict=True)]
        )
        reading.preferred = [only_in(["title"], AllOf(reading.sought.texts))]
        if 1 < len(words) <= MAX_WORDS and len(tokens := tokens_of(text)) <= 2 * MAX_WORDS:
            side_by_side = AllOf([text_filter(Term(" ".join(tokens))), reading.where])
            reading.preferred.append(only_in(["title", "abstract", "claims"], side_by_side))
        return reading

    def _passage(self, text: str, *, exact: bool) -> Reading:
        body = claim_body(text)
        terms = query_terms(body)
        tokens = tokens_of(body)
        ends = (
            tokens[:_QUOTED_TOKENS],
            tokens[len(tokens) // 2 :][:_QUOTED_TOKENS],
            tokens[-_QUOTED_TOKENS:],
        )
        quoted = [
            AnyOf([Phrase(name, tuple(Word((token,)) for token in end)) for name in WHOLE_TEXT])
            for end in ends
        ]
        choices: list[Filter] = [AllOf(quoted)] if self.positions and tokens else []
        if exact and terms:
            choices.append(AllOf([OneOf(TERMS, [term]) for term in terms]))
        return Reading("passage", AnyOf(choices), terms=terms, sought=Sought(quoted[:1], set(terms)))

    def _syntax(self, tree: Node) -> Reading:
        if not self.positions:
            raise InvalidInputError(
                "This index is too old for operators, phrases and fields: run patsift reindex once."
            )
        reading = Reading("syntax", written=written(tree))
        ranked: list[Term | Near] = []
        reading.where = self._filter(tree, reading, ranked)
        terms = [
            term
            for node in ranked
            for term in ((node,) if isinstance(node, Term) else node.first + node.second)
        ]
        reading.terms |= query_terms(" ".join(term.text for term in terms))
        reading.preferred = [only_in(["title"], reading.where)]
        return reading

    def _filter(self, node: Node, reading: Reading, ranked: list[Term | Near]) -> Filter:
        match node:
            case And(parts):
                return AllOf([self._filter(part, reading, ranked) for part in parts])
            case Or(parts):
                return AnyOf([self._filter(part, reading, ranked) for part in parts])
            case Without(part):
                # What is excluded is neither ranked by nor highlighted.
                return Not(
                    self._filter(part, Reading("syntax", notices=reading.notices, uses=reading.uses), [])
                )
            case Term(text, "#"):
                reading.uses.append(int(text))
                saved = self.read_saved(int(text))
                reading.sought += saved.sought
                reading.terms |= saved.terms
                return saved.where
            case Term(text, "ipc" | "cpc" as prefix):
                symbols = read_symbols([text.removesuffix("*") or "?"])
                reading.sought.symbols.update(symbols)
                return OneOf("cpc_path", symbols) if prefix == "cpc" else AnyOf([*map(self._symbol, symbols)])
            case Term(text, prefix) if prefix and prefix not in TEXT_PREFIXES:
                return self._citation_filter(prefix, text, reading)
        where = text_filter(node)
        reading.sought.texts.append(where)
        if node.prefix != "pa":
            ranked.append(node)
        return where

    def _citation_filter(self, prefix: str, text: str, reading: Reading) -> Filter:
        self._look_ups += 1
        if not text or len(text) > MAX_ID_LENGTH or self._look_ups > _MAX_LOOK_UPS:
            raise InvalidInputError("Write one number after pn:, cites: or citedby:, at most 200 times.")
        number = next(iter(numbers_typed(text)), text)
        summaries = look_up(self.index, [number], self.office)[number]
        if not summaries:
            reading.notices.append(_not_indexed(number))
        if prefix == "pn":
            return OneOf("key", [summary.key for summary in summaries])
        events = [found.event for found in self.index.get([each.address for each in summaries]).values()]
        if prefix == "cites":
            # A document that is not indexed can still be cited by some that are.
            own = [(each.id, each.application_number, each.first_publication_number) for each in events]
            keys = {invention_key(each) for numbers in own for each in numbers if each}
            reading.sought.cites |= keys.union(publication_keys(number, self.office))
            return OneOf("cites", sorted(keys.union(publication_keys(number, self.office))))
        cited = list(dict.fromkeys(each for event in events for each in event.cited))
        found = look_up(self.index, cited, self.office)
        if missing := [each for each in cited if not found[each]]:
            listed = "; ".join(missing[:_MISSING_NAMED]) + ("; …" if len(missing) > _MISSING_NAMED else "")
            reading.notices.append(
                Notice(
                    "Cited by %(number)s, but not in the index (%(count)s): %(missing)s",
                    {"number": number, "count": len(missing), "missing": listed},
                )
            )
        return OneOf("key", [summary.key for summaries in found.values() for summary in summaries])


def _not_indexed(number: str) -> Notice:
    return Notice("%(number)s is not in the index.", {"number": number})
