"""The files that queries read: tantivy indexes and the vectors. They can always be made again from SQLite."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import tantivy
from filelock import FileLock

from schemas.text.normalise import Language
from search.document import Document
from search.embedded.queries import one_of
from search.embedded.schema import CORPORA, LAYOUT, ROW, Corpus, open_tantivy, to_tantivy
from search.embedded.vectors import LANGUAGES, Vectors
from search.entries import make_entry

# The last sequence number in a page of changes, and each changed row with its document, unless it is deleted.
Changes = tuple[int, list[tuple[int, Document | None]]]

_WRITER_BYTES = 64_000_000


class SearchFiles:
    def __init__(self, database: Path, dimensions: int) -> None:
        self._folder = database.with_suffix(f".search-{LAYOUT}")
        self._dimensions = dimensions
        # One process at a time writes these files.
        self._lock = FileLock(database.with_suffix(".lock"), mode=0o600)
        with self._lock:
            for other in set(database.parent.glob(f"{database.stem}.search-*")) - {self._folder}:
                shutil.rmtree(other)
            self._folder.mkdir(mode=0o700, exist_ok=True)
            self._indexes = {corpus: open_tantivy(self._folder / corpus.name) for corpus in CORPORA}
            self.vectors = Vectors(self._folder / "vectors", dimensions)
        self.searchers: dict[Corpus, tantivy.Searcher] = {}
        self.sequence = -1  # The last write that `searchers` see.

    def catch_up(self, changes_since: Callable[[int], Iterator[Changes]]) -> None:
        """Index what no process has indexed yet. After a crash, the same changes are indexed again."""
        progress = self._folder / "sequence"
        with self._lock:
            sequence = int(progress.read_text() or 0) if progress.exists() else 0
            for last, changed in changes_since(sequence):
                self._write(changed)
                progress.write_text(str(sequence := last))
            self.searchers = {corpus: _latest(index) for corpus, index in self._indexes.items()}
            self.vectors.reload()
            self.sequence = sequence

    def bytes_used(self) -> int:
        with self._lock:
            return sum(path.stat().st_size for path in self._folder.rglob("*"))

    def _write(self, changed: list[tuple[int, Document | None]]) -> None:
        vectors: list[tuple[int, bytes | None, Language]] = []
        added: dict[Corpus, list[tantivy.Document]] = {corpus: [] for corpus in CORPORA}
        for row, document in changed:
            if document is None:
                vectors.append((row, None, LANGUAGES[0]))
                continue
            entry = make_entry(document, self._dimensions)
            vectors.append((row, entry.vector, document.event.language))
            for corpus, indexed in to_tantivy(row, document, entry):
                added[corpus].append(indexed)
        self.vectors.write(vectors)
        earlier_versions = one_of(ROW, [row for row, _ in changed])
        for corpus, index in self._indexes.items():
            if added[corpus] or _latest(index).search(earlier_versions, 1).hits:
                # Leaving the block commits, and waits for any merge.
                with index.writer(_WRITER_BYTES, num_threads=1) as writer:
                    writer.delete_documents_by_query(earlier_versions)
                    for indexed in added[corpus]:
                        writer.add_document(indexed)


def _latest(index: tantivy.Index) -> tantivy.Searcher:
    index.reload()
    return index.searcher()
