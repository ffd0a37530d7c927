"""Sets of keys that wait for background work. They are stored in the index, so they outlast a crash."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from search.index import Index

# Each key with the version that it had when it was read.
Entries = Mapping[str, str | None]


@dataclass(frozen=True)
class Backlog:
    """Read a key before doing its work, and remove it afterwards. One added again meanwhile stays."""

    index: Index
    namespace: str

    def add(self, keys: Iterable[str]) -> None:
        self.index.put_records(self.namespace, dict.fromkeys(keys, ""))

    def read(self, keys: Iterable[str]) -> Entries:
        """Those of the keys that wait."""
        return {
            key: record.version for key, record in self.index.read_records(self.namespace, list(keys)).items()
        }

    def sample(self, size: int) -> Entries:
        """A random choice, so that several workers seldom take the same keys."""
        return {
            key: record.version for key, record in self.index.sample_records(self.namespace, size).items()
        }

    def remove(self, entries: Entries) -> None:
        self.index.delete_records(self.namespace, entries)

    def size(self) -> int:
        return self.index.count_records(self.namespace)


def refresh_backlog(index: Index) -> Backlog:
    """Filings whose result is stale or missing, and what an interrupted `load` had just stored."""
    return Backlog(index, "refresh")


def cluster_backlog(index: Index) -> Backlog:
    """Filings with a text that the cluster map may not have learned from."""
    return Backlog(index, "unclustered")
