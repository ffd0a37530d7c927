"""Exact cosines, from vectors that stay one byte a dimension in memory."""

import sqlite3
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from search.embedded.columns import Mask, grown, pages_since

# Small enough that a block is still in the processor's cache after it is widened to floats.
_BLOCK = 1024


class Vectors:
    def __init__(self, dimensions: int) -> None:
        self._seen = 0
        self._matrix = np.zeros((0, dimensions), np.int8)
        self._norms = np.zeros(0, np.float32)

    @property
    def present(self) -> Mask:
        return self._norms > 0

    def catch_up(self, sql: sqlite3.Connection, length: int) -> None:
        if length > len(self._matrix):
            self._matrix = grown(self._matrix, length + length // 8)
        self._norms = grown(self._norms, length)
        absent = bytes(self._matrix.shape[1])
        for seen, rows, vectors in pages_since(sql, "features", "vector", self._seen):
            page = np.frombuffer(b"".join(vector or absent for vector in vectors), np.int8)
            self._matrix[rows] = page = page.reshape(len(rows), -1)
            self._norms[rows] = np.sqrt(np.einsum("ij,ij->i", page, page, dtype=np.int32))
            self._seen = seen

    def cosines(self, packed: Sequence[bytes], wanted: Mask) -> NDArray[np.float32]:
        """One line for each query vector, with a cosine at least for every wanted row."""
        # Whole numbers multiply exactly, so a score does not depend on the other queries in its batch.
        queries = np.frombuffer(b"".join(packed), np.int8).reshape(len(packed), -1).astype(np.float32)
        length = len(self._norms)
        cosines = np.zeros((len(packed), length), np.float32)
        for start in range(0, length, _BLOCK):
            block = slice(start, min(start + _BLOCK, length))
            if wanted[block].any():
                np.matmul(queries, self._matrix[block].astype(np.float32).T, out=cosines[:, block])
        cosines /= np.linalg.norm(queries, axis=1, keepdims=True)
        cosines /= np.maximum(self._norms, 1)
        return cosines
