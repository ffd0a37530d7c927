"""A vector and an inverse document frequency (IDF) for each index term of the back file."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from models.store import to_int8


class TermVectors:
    """Row 0 stands for every unknown term: it has the highest IDF and a zero vector."""

    def __init__(self, terms: Sequence[str], idfs: Tensor, vectors: Tensor) -> None:
        self.rows = {term: row for row, term in enumerate(terms, 1)}
        self.idfs: list[float] = [float(idfs.max()), *idfs.tolist()]
        self.vectors = torch.cat([torch.zeros_like(vectors[:1]), vectors])

    def idf(self, term: str) -> float:
        return self.idfs[self.rows.get(term, 0)]

    def to_tensors(self) -> dict[str, Tensor]:
        # Stored models use these keys.
        vectors, scales = to_int8(self.vectors[1:])
        return {
            "lexicon.terms": torch.frombuffer(bytearray(" ".join(self.rows).encode()), dtype=torch.uint8),
            "lexicon.rarities": torch.tensor(self.idfs[1:]).half(),
            "lexicon.vectors": vectors,
            "lexicon.scales": scales.half(),
        }

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Tensor]) -> "TermVectors":
        terms = tensors["lexicon.terms"].numpy().tobytes().decode().split(" ")
        vectors = tensors["lexicon.vectors"] * tensors["lexicon.scales"].float()
        return cls(terms, tensors["lexicon.rarities"].float(), vectors)
