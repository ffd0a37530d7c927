"""The fields of the tantivy index, and a document's form in it."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import tantivy

from schemas.text.tokens import tokens_of
from search.document import KEYWORD_FIELDS, TEXT_FIELDS, Document
from search.entries import INDEXED_DATES, Entry
from search.filters import MAX_GAP, TERMS
from search.index import Sort

ROW = "row"  # The document's row in SQLite.
IS_LIVE = "live"  # False for a tombstone.

_ROW_BITS = 32
_LAST_ROW = (1 << _ROW_BITS) - 1
_PAST_LAST_DAY = 2**24
# Nobody counts these, and they have a value for nearly every document.
_NO_FACET = ("key", "invention", "kin", "flags", "rests_on", "cites")
# The analyzer drops this token and keeps its position, which holds two texts of one field apart.
_FILLER = "_"
_BETWEEN_TEXTS = f" {_FILLER}" * (MAX_GAP + 1) + " "
_ANALYZER = "tokens"


class Corpus(NamedTuple):
    """The documents that give a query its BM25 statistics. Each needs a tantivy index of its own for that."""

    terms_field: str
    published_only: bool

    @property
    def name(self) -> str:
        return f"{self.terms_field}-{'published' if self.published_only else 'all'}"


CORPORA = [Corpus(field, only) for field in (TERMS, "description_terms") for only in (False, True)]
# This one has every document, and the positions of their words.
WHOLE = Corpus(TERMS, published_only=False)


def words_field(name: str) -> str:
    return f"words_{name}"


def order_field(sort: Sort) -> str:
    """Its highest value comes first, and holds the row too, so that no two documents tie."""
    return f"{sort.field}_{'newest' if sort.newest_first else 'oldest'}"


def row_in(order: int) -> int:
    return _LAST_ROW - (order & _LAST_ROW)


_SORTS = [Sort(name, newest_first) for name in INDEXED_DATES for newest_first in (True, False)]
# An index with other fields is built again. Raise the number if only their content changes.
LAYOUT = f"{zlib.crc32(repr((1, KEYWORD_FIELDS, TEXT_FIELDS, CORPORA, INDEXED_DATES)).encode()):08x}"


def _build_schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_unsigned_field(ROW, indexed=True, fast=True)
    builder.add_boolean_field(IS_LIVE, indexed=True)
    for name in KEYWORD_FIELDS:
        builder.add_text_field(name, fast=name not in _NO_FACET, tokenizer_name="raw", index_option="basic")
    for name in (*INDEXED_DATES, *map(order_field, _SORTS)):
        builder.add_unsigned_field(name, fast=True)
    builder.add_text_field(TERMS, tokenizer_name="whitespace", index_option="freq")
    for name in TEXT_FIELDS:
        builder.add_text_field(words_field(name), tokenizer_name=_ANALYZER)
    return builder.build()


SCHEMA = _build_schema()


def open_tantivy(folder: Path) -> tantivy.Index:
    folder.mkdir(exist_ok=True)
    index = tantivy.Index(SCHEMA, str(folder))
    index.config_reader("manual")
    analyzer = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.whitespace())
    index.register_tokenizer(_ANALYZER, analyzer.filter(tantivy.Filter.custom_stopword([_FILLER])).build())
    return index


def to_tantivy(row: int, document: Document, entry: Entry) -> Iterator[tuple[Corpus, tantivy.Document]]:
    """The document for each corpus that it belongs to."""
    terms = {TERMS: " ".join(entry.source["terms"].values()), "description_terms": entry.description_terms}
    for corpus in CORPORA:
        is_on_its_sides = document.side == "published" or not corpus.published_only
        if corpus != WHOLE and not (is_on_its_sides and terms[corpus.terms_field].strip()):
            continue
        indexed = _filter_fields(row, entry)
        indexed.add_boolean(IS_LIVE, not document.tombstone)
        indexed.add_text(TERMS, terms[corpus.terms_field])
        if corpus == WHOLE and not document.tombstone:
            for name, texts in document.texts().items():
                tokens = (" ".join(tokens_of(text)) for text in texts)
                indexed.add_text(words_field(name), _BETWEEN_TEXTS.join(tokens))
        yield corpus, indexed


def _filter_fields(row: int, entry: Entry) -> tantivy.Document:
    indexed = tantivy.Document.from_dict(entry.keywords)
    indexed.add_unsigned(ROW, row)
    for name, day in entry.days.items():
        indexed.add_unsigned(name, day)
    for sort in _SORTS:
        rank = entry.days.get(sort.field, 0)
        if rank and not sort.newest_first:
            rank = _PAST_LAST_DAY - rank
        indexed.add_unsigned(order_field(sort), rank << _ROW_BITS | _LAST_ROW - row)
    return indexed
