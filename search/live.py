"""The index as the rest of patsift sees it: whichever generation is live, and never a mix of encoders."""

import heapq
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, compress, islice
from operator import itemgetter
from typing import TypeVar

from schemas.errors import FormatError, InvalidInputError, UnavailableError
from search.document import SIDES, Address, Document, Side
from search.filters import EVERYTHING, AllOf, AnyOf, Filter, OneOf
from search.generations import FORMAT, Backend, Generation, GenerationClosedError, Store
from search.index import DEEPEST_MATCH, MOST_QUERY_TERMS, IndexStatus, Match, Page, Query, Record
from search.storage.upgrade import upgrade

T = TypeVar("T")

# A reindex freezes writes while it copies the last changes, which takes a moment.
FREEZE_PATIENCE_SECONDS = 20.0
_POLL_SECONDS = 0.1
# Processes that start together all ask for this generation, so only one of them creates it.
_FIRST = "1"


class LiveIndex:
    def __init__(self, backend: Backend, encoder: str | None, dimensions: int | None) -> None:
        self._backend = backend
        self._encoder, self._dimensions = encoder, dimensions
        self._store: Store | None = None
        if encoder is not None:
            try:
                self._connect()
            except BaseException:
                backend.close()
                raise

    def get(self, addresses: Sequence[Address]) -> dict[Address, Document]:
        return self._call(lambda store: store.get(addresses), {}) if addresses else {}

    def write(self, documents: Sequence[Document], *, refresh: bool = True) -> list[bool]:
        if self._encoder is None and any(document.version is None for document in documents):
            raise ValueError("Name the encoder in open_index to add documents.")

        def write_to(store: Store) -> list[bool]:
            # What was read from an earlier generation may hold another encoder's vector: a conflict.
            own = [store.generation.issued(document.version) for document in documents]
            stored = iter(store.write(list(compress(documents, own)), refresh=refresh))
            return [is_own and next(stored) for is_own in own]

        return self._call(write_to, [False] * len(documents)) if documents else []

    def delete(self, addresses: Sequence[Address]) -> None:
        self._call(lambda store: store.delete(addresses), None)
        # A reindex copies writes, not deletions. If it copies one of these meanwhile, its count fails it.
        for draft in self._backend.generations().drafts:
            self._backend.store(draft).delete(addresses)

    def refresh(self) -> None:
        self._call(lambda store: store.refresh(), None)

    def merge(self) -> None:
        self._call(lambda store: store.merge(), None)

    def search(self, queries: Sequence[Query]) -> list[list[Match]]:
        matches: list[list[Match]] = [[] for _ in queries]
        asked = {place: _bounded(query) for place, query in enumerate(queries) if query.sides and query.size}
        if asked:
            answers = self._call(lambda store: store.search(list(asked.values())), matches[: len(asked)])
            for place, answer in zip(asked, answers, strict=True):
                matches[place] = answer
        return matches

    def paragraph_terms(self, addresses: Sequence[Address]) -> dict[Address, bytes]:
        return self._call(lambda store: store.paragraph_terms(addresses), {}) if addresses else {}

    def citations(self, addresses: Sequence[Address]) -> dict[Address, list[str]]:
        return self._call(lambda store: store.citations(addresses), {}) if addresses else {}

    def browse(self, query: Query, *, offset: int = 0, facets: Sequence[str] = ()) -> Page:
        query = _bounded(query, offset)
        empty = Page([], 0, {name: {} for name in facets})
        if not query.sides:
            return empty
        if query.vector is not None:
            nearest, among = self._nearest(query, offset + query.size)
            documents = self.get(nearest[offset:])
            listed = [documents[address] for address in nearest[offset:] if address in documents]
            return replace(self.browse(among, facets=facets), documents=listed)
        return self._call(lambda store: store.browse(query, offset=offset, facets=facets), empty)

    def cross_count(self, rows: str, columns: str, query: Query) -> dict[tuple[str, str], int]:
        query = _bounded(query) if query.vector is None else self._nearest(query, query.size)[1]
        return self._call(lambda store: store.cross_count(rows, columns, query), {}) if query.sides else {}

    def scan(
        self, where: Filter = EVERYTHING, sides: Sequence[Side] = SIDES
    ) -> Generator[Document, None, None]:
        def begin(store: Store) -> Iterator[Document]:
            documents = store.scan(where, sides)
            return chain(list(islice(documents, 1)), documents)

        # Only the start can follow a swap: starting again midway would repeat documents.
        if sides:
            nothing: Iterator[Document] = iter(())
            yield from self._call(begin, nothing)

    def read_records(self, namespace: str, keys: Sequence[str] | None = None) -> dict[str, Record]:
        return self._backend.read_records(namespace, keys) if keys is None or keys else {}

    def write_record(self, namespace: str, key: str, record: Record) -> bool:
        return self._backend.write_record(namespace, key, record)

    def sample_records(self, namespace: str, size: int) -> dict[str, Record]:
        return self._backend.sample_records(namespace, size)

    def count_records(self, namespace: str) -> int:
        return self._backend.count_records(namespace)

    def put_records(self, namespace: str, bodies: Mapping[str, str]) -> None:
        if bodies:
            self._backend.put_records(namespace, bodies)

    def delete_records(self, namespace: str, versions: Mapping[str, str | None]) -> None:
        if versions:
            self._backend.delete_records(namespace, versions)

    def check_writable(self) -> None:
        self._backend.generations()  # It refuses aliases that are in disorder.
        # As a write would, this waits for a reindex to lift its freeze.
        self._call(lambda store: store.check_writable(), None)

    def status(self) -> IndexStatus:
        live, drafts = self._backend.generations()
        documents, used = self._call(
            lambda store: (store.counts(tombstones=False), store.bytes_used()), (dict.fromkeys(SIDES, 0), 0)
        )
        encoder, dimensions = (live.encoder, live.dimensions) if live else (None, None)
        next_encoder = drafts[0].encoder if drafts else None
        return IndexStatus(
            self._backend.kind,
            live.format if live else FORMAT,
            encoder,
            dimensions,
            documents,
            used,
            next_encoder,
        )

    def close(self) -> None:
        self._backend.close()

    def _nearest(self, query: Query, size: int) -> tuple[list[Address], Query]:
        """The addresses nearest to a vector, and a query that counts just those."""
        [matches] = self.search([replace(query, size=size)])
        addresses = [(match.summary.side, match.summary.key) for match in matches]
        by_side = [
            AllOf([OneOf("side", [side]), OneOf("key", [key for on, key in addresses if on == side])])
            for side in query.sides
        ]
        return addresses, Query(0, AnyOf(by_side), query.sides)

    def _connect(self) -> Store | None:
        live, drafts = self._backend.generations()
        if live is None and (strays := [draft.name for draft in drafts if draft.name != _FIRST]):
            # Beside a new, empty index these would pass for an unfinished copy, and might be deleted.
            raise UnavailableError(
                f"The indexes of generation {strays[0]} have lost their aliases. "
                "Restore them from a snapshot, with their aliases."
            )
        if live is None and self._encoder and self._dimensions:
            self._backend.create(Generation(_FIRST, self._encoder, self._dimensions), live=True)
            live = self._backend.generations().live
        if live is None:
            return None
        if self._encoder is not None and (live.encoder, live.dimensions) != (self._encoder, self._dimensions):
            raise FormatError(
                f"The index holds vectors from encoder {live.encoder}, not {self._encoder}. Start again with "
                "PATSIFT_ENCODER set to the index's encoder, or run `patsift reindex` to move to this one."
            )
        self._store = store = self._backend.store(live)
        try:
            upgrade(self, store)
        except BaseException:
            self._store = None  # The next call tries again.
            raise
        return store

    def _call(self, action: Callable[[Store], T], when_empty: T) -> T:
        deadline = time.monotonic() + FREEZE_PATIENCE_SECONDS
        store = self._store or self._connect()
        while store:
            try:
                return action(store)
            except GenerationClosedError:
                live, drafts = self._backend.generations()
                if live is None or (live == store.generation and not drafts):
                    raise
                if live != store.generation:
                    store = self._connect()
                elif time.monotonic() < deadline:
                    time.sleep(_POLL_SECONDS)
                else:
                    raise UnavailableError(
                        "The index refuses writes while a reindex is unfinished. If none is running, "
                        "run `patsift reindex` to finish it, or `patsift reindex --abandon`."
                    ) from None
        return when_empty


def _bounded(query: Query, offset: int = 0) -> Query:
    if query.terms is not None and query.vector is not None:
        raise ValueError("A query has terms or a vector, not both.")
    if min(offset, query.size) < 0 or offset + query.size > DEEPEST_MATCH:
        raise InvalidInputError(f"Only the first {DEEPEST_MATCH:,} matches can be listed. Narrow the search.")
    if query.terms and (len(query.terms) > MOST_QUERY_TERMS or min(query.terms.values()) <= 0):
        heaviest = heapq.nlargest(MOST_QUERY_TERMS, query.terms.items(), key=itemgetter(1))
        return replace(query, terms={term: weight for term, weight in heaviest if weight > 0})
    return query
