"""A logical clock in the index. It orders arrivals and rankings without trusting any machine's time."""

from collections.abc import Callable

from search.index import Index, Record

_NAMESPACE = "clock"


class Clock:
    def __init__(self, index: Index) -> None:
        self._index = index

    def now(self) -> int:
        """A search that starts after this call finds every document that was stored by this tick."""
        return self._read("tick")

    def tick(self) -> int:
        """A new tick. Call it after the documents that it dates have become searchable."""
        return self._change("tick", lambda tick: tick + 1)

    def announced(self) -> int:
        """The latest arrival that any refresh has begun to check the stored results against."""
        return self._read("announced")

    def announce(self, arrival: int) -> None:
        self._change("announced", lambda latest: max(latest, arrival))

    def _note(self, key: str) -> Record:
        return self._index.read_records(_NAMESPACE, [key]).get(key, Record("0"))

    def _read(self, key: str) -> int:
        return int(self._note(key).body)

    def _change(self, key: str, change: Callable[[int], int]) -> int:
        while True:
            note = self._note(key)
            value = change(int(note.body))
            if value == int(note.body) or self._index.write_record(
                _NAMESPACE, key, Record(str(value), note.version)
            ):
                return value
