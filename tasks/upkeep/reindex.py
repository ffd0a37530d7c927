"""Moves the index to a new encoder or mapping while filings keep flowing.

Changes are copied to a draft generation until few are left. Then writes are frozen for a moment, the
rest is copied, and the draft takes the live generation's place. Records belong to no generation.
"""

import json
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from models.encoder import embedding_text
from schemas.errors import PatsiftError
from search.document import Address, Document, view_terms
from search.generations import FORMAT, Backend, Generation
from search.index import Record
from search.live import LiveIndex

BATCH = 128
_NAMESPACE = "reindex"
_RIVAL = "Another `patsift reindex` is running. Let it finish; if it has stopped too, run this again."


class Embedder(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def dimensions(self) -> int: ...

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]: ...


class Reindex:
    """Resumes the draft for this encoder if there is one."""

    def __init__(self, backend: Backend, encoder: Embedder) -> None:
        live, drafts = backend.generations()
        if live is None:
            raise PatsiftError("There is no index yet, so nothing to reindex. `patsift load` creates one.")
        LiveIndex(backend, None, None).refresh()  # Opening it takes over what format 1 left undone.
        self.resumed = [draft[1:] for draft in drafts] == [(encoder.name, encoder.dimensions, FORMAT)]
        if drafts and not self.resumed:
            raise PatsiftError(
                f"A reindex to encoder {drafts[0].encoder} is unfinished, and this is {encoder.name}. "
                "Set PATSIFT_ENCODER to resume it, or run `patsift reindex --abandon` first."
            )
        name = f"{datetime.now(UTC):%Y%m%d}-{secrets.token_hex(3)}"
        self._draft = drafts[0] if self.resumed else Generation(name, encoder.name, encoder.dimensions)
        backend.create(self._draft, live=False)
        self._backend, self._encoder, self._live = backend, encoder, live
        self._source, self._target = backend.store(live), backend.store(self._draft)
        self._same_encoder = (live.encoder, live.dimensions) == (encoder.name, encoder.dimensions)

    def remaining(self) -> int:
        """How many documents the draft still lacks."""
        source, target = (
            sum(store.counts(tombstones=True).values()) for store in (self._source, self._target)
        )
        return source - target

    def run(self) -> Iterator[Address]:
        """Yields each document as it is copied. It may be stopped, or killed, at any point."""
        while True:
            copied = 0
            for addresses in self._copy_changes():
                copied += len(addresses)
                yield from addresses
            if copied <= BATCH:
                break
        self._source.set_frozen(True)
        last = [address for addresses in self._copy_changes() for address in addresses]
        # Counting also makes the draft searchable, as it must be from its first moment as the live index.
        if self._source.counts(tombstones=True) != self._target.counts(tombstones=True):
            abandon(self._backend)
            raise PatsiftError("The copy came out incomplete, so the old index stays. Run the reindex again.")
        self._backend.promote(self._draft, self._live)
        yield from last

    def _copy_changes(self) -> Iterator[list[Address]]:
        key = f"{self._live.name} to {self._draft.name}"

        def progress() -> Record:
            return self._backend.read_records(_NAMESPACE, [key]).get(key, Record("{}"))

        for addresses, cursor in self._source.changes(json.loads(progress().body), BATCH):
            self._copy(addresses)
            # Any cursor that was ever saved is safe to resume from, so losing this race is harmless.
            self._backend.write_record(_NAMESPACE, key, Record(json.dumps(cursor), progress().version))
            yield addresses

    def _copy(self, addresses: list[Address]) -> None:
        # The draft is read first. So if a rival copies something newer meanwhile, our write conflicts.
        earlier = self._target.get(addresses)
        copies = [
            self._convert(document, earlier.get(address))
            for address, document in self._source.get(addresses).items()
        ]
        if missing := [copy for copy in copies if copy.vector is None and not copy.tombstone]:
            vectors = self._encoder.embed([embedding_text(copy.event) for copy in missing])
            for copy, vector in zip(missing, vectors, strict=True):
                copy.vector = vector
        if not all(self._target.write(copies, refresh=False)):
            raise PatsiftError(_RIVAL)

    def _convert(self, document: Document, earlier: Document | None) -> Document:
        copy = replace(
            document, terms=view_terms(document.event), version=earlier.version if earlier else None
        )
        if not self._same_encoder:
            unchanged = earlier and embedding_text(earlier.event) == embedding_text(document.event)
            copy.vector = earlier.vector if earlier and unchanged else None
        return copy


def abandon(backend: Backend) -> int:
    """Delete unfinished drafts and let writes through again. Returns how many there were."""
    live, drafts = backend.generations()
    if live is None:
        return 0
    # In this order, so that a reindex that is still running cannot promote a draft that missed writes.
    for draft in drafts:
        backend.discard(draft, live)
    backend.store(live).set_frozen(False)
    return len(drafts)
