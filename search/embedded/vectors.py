"""Exact cosines, from a file that holds each row's vector at one byte a dimension."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from schemas.text.normalise import Language

LANGUAGES: tuple[Language, ...] = get_args(Language)
# Small enough that a block is still in the processor's cache after it is widened to floats.
_BLOCK = 1024


class Vectors:
    def __init__(self, path: Path, dimensions: int) -> None:
        self._path = path
        # A row with no vector has length 0.
        self._record = np.dtype([("vector", "i1", dimensions), ("length", "<f4"), ("language", "u1")])
        self._records: NDArray[Any] = np.zeros(0, self._record)
        self._rows: dict[Language, NDArray[np.intp]] = {}
        path.touch(mode=0o600)

    def write(self, vectors: Iterable[tuple[int, bytes | None, Language]]) -> None:
        """Set each row's vector, or clear it."""
        with self._path.open("r+b") as file:
            for row, packed, language in vectors:
                record = np.zeros((), self._record)
                if packed:
                    vector = np.frombuffer(packed, np.int8)
                    record[()] = vector, np.linalg.norm(vector), LANGUAGES.index(language)
                file.seek(row * self._record.itemsize)
                file.write(record.tobytes())
            file.flush()
            os.fsync(file.fileno())

    def reload(self) -> None:
        if self._path.stat().st_size:
            self._records = np.asarray(np.memmap(self._path, self._record, mode="r"))
        self._rows = {}

    def rows_in(self, languages: Sequence[Language]) -> NDArray[np.intp]:
        """The rows that have a vector, of a text in one of these languages."""
        for language in set(languages) - self._rows.keys():
            is_in = self._records["language"] == LANGUAGES.index(language)
            self._rows[language] = np.flatnonzero(is_in & (self._records["length"] > 0))
        return np.concatenate([np.zeros(0, np.intp), *(self._rows[language] for language in languages)])

    def cosines(self, packed: Sequence[bytes], rows: NDArray[np.intp] | None = None) -> NDArray[np.float32]:
        """One line for each query vector, with its cosine to these rows or to all. No vector gives NaN."""
        # Whole numbers multiply exactly, so a score does not depend on the other queries in its batch.
        queries = np.frombuffer(b"".join(packed), np.int8).reshape(len(packed), -1).astype(np.float32)
        records = self._records if rows is None else self._records[rows]
        cosines = np.empty((len(packed), len(records)), np.float32)
        for start in range(0, len(records), _BLOCK):
            block = slice(start, start + _BLOCK)
            np.matmul(queries, records["vector"][block].astype(np.float32).T, out=cosines[:, block])
        cosines /= np.linalg.norm(queries, axis=1, keepdims=True)
        cosines /= np.where(records["length"] > 0, records["length"], np.nan)
        return cosines

    def __len__(self) -> int:
        return len(self._records)
