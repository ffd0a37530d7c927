"""Numbers for terms, so that a document's terms load straight into a sparse matrix."""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager

import numpy as np
import orjson

BAG = np.dtype([("term", "<i4"), ("count", "u1")])
_MOST_CACHED = 300_000


class Vocabulary:
    def __init__(self) -> None:
        # A term never changes its number, so no other process can make this stale.
        self._cache: dict[str, int] = {}

    def numbers(self, sql: sqlite3.Connection, terms: Set[str]) -> dict[str, int]:
        """A table that holds at least those of the terms that any document has used."""
        if len(self._cache) > _MOST_CACHED:
            self._cache = {}
        if missing := [term for term in terms if term not in self._cache]:
            select = "SELECT term, number FROM vocabulary WHERE term IN (SELECT value FROM json_each(?))"
            self._cache.update(sql.execute(select, [orjson.dumps(missing).decode()]))
        return self._cache

    def pack(self, sql: sqlite3.Connection, texts: Sequence[str]) -> list[bytes]:
        """Each text's terms as an array of `BAG`. Terms never seen before are added."""
        counted = [Counter(text.split()) for text in texts]
        terms: set[str] = set().union(*counted)
        numbers = self.numbers(sql, terms)
        if new := sorted(term for term in terms if term not in numbers):
            [(size,)] = sql.execute("UPDATE state SET terms = terms + ? RETURNING terms", [len(new)])
            numbered = list(zip(new, range(size - len(new), size), strict=True))
            sql.executemany("INSERT INTO vocabulary VALUES (?, ?)", numbered)
            numbers.update(numbered)
        bags = []
        for counts in counted:
            bag = np.empty(len(counts), BAG)
            bag["term"] = list(map(numbers.__getitem__, counts))
            # BM25 has long stopped caring by 255.
            bag["count"] = np.minimum(list(counts.values()), 255)
            bags.append(bag.tobytes())
        return bags

    @contextmanager
    def forgetting_on_error(self) -> Iterator[None]:
        """Numbers given out in a transaction that is rolled back will go to other terms."""
        try:
            yield
        except BaseException:
            self._cache = {}
            raise
