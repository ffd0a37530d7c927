"""What an index must provide so that it can be rebuilt while in use.

A generation is one complete set of documents, whose vectors all come from one encoder. One generation is
live. A reindex fills a draft beside it, and then promotes the draft.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Protocol

from schemas.errors import FormatError, UnavailableError
from search.document import Address, Document, Side
from search.index import Documents, Records

FORMAT = 2
READABLE_FORMATS = (1, 2)

# How far a copy has come: the last change seen in each part of a store.
Cursor = Mapping[str, int]


class Generation(NamedTuple):
    name: str
    encoder: str
    dimensions: int
    format: int = FORMAT  # With 1, it has no whole texts to search until a reindex.

    def version(self, position: object) -> str:
        """A document's version, which names the generation that it was read from."""
        return f"{self.name}:{position}"

    def issued(self, version: str | None) -> bool:
        """Whether a document with this version may be written here. A new one has none."""
        return version is None or version.startswith(self.version(""))


class Generations(NamedTuple):
    live: Generation | None
    drafts: list[Generation]


class Format1Document(NamedTuple):
    """A document with what format 1 stored beside it."""

    document: Document
    stored_key: str
    state: Mapping[str, Any]


class GenerationClosedError(UnavailableError):
    """The generation is frozen or gone. Another may have taken its place."""


class Store(Documents, Protocol):
    """The documents of one generation. Only `search` is ever given a vector.

    There are two: `search.elastic.store.ElasticStore` and `search.embedded.store.EmbeddedStore`.
    """

    generation: Generation

    def changes(self, cursor: Cursor, size: int) -> Iterator[tuple[list[Address], Cursor]]:
        """What was written between the cursor and now, in batches, each with the cursor that follows it."""

    def format_1_documents(self) -> Iterator[Format1Document]:
        """What `search.storage.upgrade` must look at. Nothing, once `mark_upgraded` has been called."""

    def mark_upgraded(self) -> None: ...

    def set_frozen(self, frozen: bool) -> None:
        """Refuse writes, or accept them again. Once frozen, `changes` lists every write ever accepted."""

    def check_writable(self) -> None:
        """Raise GenerationClosedError if it is frozen or blocked."""

    def counts(self, *, tombstones: bool) -> dict[Side, int]: ...

    def bytes_used(self) -> int: ...


class Backend(Records, Protocol):
    kind: str

    def generations(self) -> Generations: ...

    def create(self, generation: Generation, *, live: bool) -> None:
        """Add an empty generation, unless one of that name exists."""

    def store(self, generation: Generation) -> Store: ...

    def promote(self, draft: Generation, live: Generation) -> None:
        """In one step, make the draft live and delete what was live."""

    def discard(self, draft: Generation, live: Generation) -> None:
        """Delete the draft, unless it has been promoted meanwhile."""

    def close(self) -> None: ...


def check_format(found: object, what: str) -> None:
    if found not in READABLE_FORMATS:
        raise FormatError(
            f"{what} has format {found or 'unknown'}, and this patsift reads formats up to {FORMAT}. "
            "Use the patsift release that wrote it, or move it away."
        )
