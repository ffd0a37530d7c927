"""Index names and mappings, and a document's form in `_source`.

The event's and the result's fields stand at the top, for people. What patsift itself searches is
under `search`.
"""

import base64
import hashlib
from functools import lru_cache
from typing import get_args

from schemas.event import Event
from schemas.text.normalise import Language
from schemas.text.tokens import tokens_of
from search.document import (
    DATE_FIELDS,
    KEYWORD_FIELDS,
    LEVEL_FIELDS,
    TEXT_FIELDS,
    Document,
    DocumentSummary,
    Side,
    ViewTerms,
)
from search.elastic.connection import Json
from search.entries import CACHED_SUMMARIES, INDEXED_DATES, LONGEST_KEYWORD, make_entry, unpack_vector
from search.filters import MAX_GAP, TERMS
from search.generations import Generation

_DERIVED = ("card", "description_terms", "paragraph_terms")
FIELDS = {name: f"search.{name}" for name in (*KEYWORD_FIELDS, *INDEXED_DATES, TERMS, *_DERIVED)}
TOKEN_FIELDS = {name: f"search.tokens_{name}" for name in TEXT_FIELDS}
# A graph for each language. In one shared graph, a search for foreign art wades through the filing's own.
VECTOR_FIELDS = {language: f"search.vector_{language}" for language in get_args(Language)}
IS_TOMBSTONE = {"term": {"state.tombstone": True}}

_KEYWORD = {"type": "keyword", "ignore_above": LONGEST_KEYWORD}
_TEXT = {"type": "text", "analyzer": "standard"}
_DATE = {"type": "date", "format": "strict_date"}
_INTEGER = {"type": "integer"}
_FLOAT = {"type": "float"}
STORED_ONLY = {"type": "keyword", "index": False, "doc_values": False}
_UNSEARCHED = {"type": "object", "enabled": False}
_BOOLEAN = {"type": "boolean"}
_TERMS = {"type": "text", "analyzer": "whitespace", "index_options": "freqs"}
_TOKENS = {"type": "text", "analyzer": "whitespace", "norms": False, "position_increment_gap": MAX_GAP + 1}
# Binary doc values are not compressed, which makes them the cheapest thing to fetch.
_BYTES = {"type": "binary", "doc_values": True}
_LONGEST_ID_BYTES = 512


def public_alias(side: Side) -> str:
    return f"patsift-{side}"


def index_name(side: Side, generation: Generation) -> str:
    return f"{public_alias(side)}-{generation.name}"


def own_alias(side: Side, generation: Generation) -> str:
    """The name that patsift itself uses. It ends with its generation, so no vector can reach another."""
    return f"{index_name(side, generation)}-{digest(generation.encoder)[:8]}"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def document_id(key: str) -> str:
    return key if len(key.encode()) <= _LONGEST_ID_BYTES else digest(key)


def _open_object(**properties: Json) -> Json:
    """An object whose other members are kept, but not searchable."""
    return {"dynamic": False, "properties": properties}


def document_mapping(generation: Generation) -> Json:
    """Its properties are also put on an index of format 1, so those of that format must never change."""
    suggestion = _open_object(symbol=_KEYWORD, confidence=_FLOAT)
    view = STORED_ONLY | {"copy_to": FIELDS[TERMS]}
    vector = {
        "type": "dense_vector",
        "element_type": "byte",
        "dims": generation.dimensions,
        "index": True,
        "similarity": "cosine",
        "index_options": {"type": "hnsw", "m": 16, "ef_construction": 100},
    }
    keywords = (
        *("type", "id", "application_number", "first_publication_number", "priority_numbers"),
        *("family_id", "ipc", "cpc", "applicants", "cited"),
    )
    return {
        "_meta": {"format": generation.format, "generation": generation._asdict()},
        # Every write makes these again from the text.
        "_source": {"excludes": [*(FIELDS[name] for name in _DERIVED), *TOKEN_FIELDS.values()]},
        "dynamic": "strict",
        "properties": {
            **dict.fromkeys(Event.model_fields, _UNSEARCHED),
            **dict.fromkeys(keywords, _KEYWORD),
            **dict.fromkeys(("title", "abstract", "claims"), _TEXT),
            "description": _open_object(text=_TEXT),
            **dict.fromkeys((*DATE_FIELDS, "first_publication_date"), _DATE),
            "revision": {"type": "long"},
            "classification": _open_object(
                **dict.fromkeys((*LEVEL_FIELDS, "subgroup", "secondary"), suggestion), routing=_KEYWORD
            ),
            "prior_art": _open_object(
                id=_KEYWORD, timing=_KEYWORD, family=_KEYWORD, score=_FLOAT, same_office=_BOOLEAN
            ),
            "effects": _open_object(cluster=_KEYWORD, label=_KEYWORD, all=_open_object(cluster=_KEYWORD)),
            "models": {"type": "flattened", "ignore_above": LONGEST_KEYWORD},
            "state": _open_object(tombstone=_BOOLEAN, shadow=_BOOLEAN),
            "terms": {"properties": dict.fromkeys(ViewTerms._fields, view)},
            "search": {
                "properties": {
                    **dict.fromkeys(KEYWORD_FIELDS, _KEYWORD),
                    **dict.fromkeys(INDEXED_DATES, _INTEGER),
                    **dict.fromkeys((TERMS, "description_terms"), _TERMS),
                    **dict.fromkeys(("card", "paragraph_terms"), _BYTES),
                    **{f"tokens_{name}": _TOKENS for name in TEXT_FIELDS},
                    # From version 9.2 a vector field is left out of `_source`, and a rewrite would lose it.
                    **{f"hex_{name}": STORED_ONLY | {"copy_to": to} for name, to in VECTOR_FIELDS.items()},
                    **{f"vector_{name}": vector for name in VECTOR_FIELDS},
                }
            },
        },
    }


def to_source(document: Document, generation: Generation) -> Json:
    entry = make_entry(document, generation.dimensions)
    derived: Json = {
        "card": base64.b64encode(document.summary.pack().encode()).decode(),
        f"hex_{document.event.language}": entry.vector and entry.vector.hex(),
        "description_terms": entry.description_terms,
        "paragraph_terms": base64.b64encode(entry.paragraph_terms).decode(),
    }
    # Format 1 would keep the tokens in `_source`, and its older documents have none to search.
    if generation.format > 1 and not document.tombstone:
        derived |= {
            f"tokens_{name}": list(map(joined_tokens, texts)) for name, texts in document.texts().items()
        }
    present = {name: value for name, value in derived.items() if value}
    return entry.source | {"search": entry.keywords | entry.days | present}


def joined_tokens(text: str) -> str:
    return " ".join(tokens_of(text))


def from_source(side: Side, source: Json, version: str) -> Document:
    [language] = source["search"]["language"]
    vector = source["search"].get(f"hex_{language}")
    return Document.from_source(
        side, source, unpack_vector(bytes.fromhex(vector)) if vector else None, version
    )


@lru_cache(maxsize=CACHED_SUMMARIES)
def read_summary(encoded: str) -> DocumentSummary:
    return DocumentSummary.unpack(read_bytes(encoded).decode())


def read_bytes(encoded: str) -> bytes:
    # Doc values come back without padding.
    return base64.b64decode(encoded + "==")
