"""For each whole symbol that training met, the mean of its patents' vectors, in both languages at once."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import sparse

from models.classifiers.checkpoints import Arrays
from models.classifiers.ensemble.dense import DenseModel
from models.classifiers.ensemble.profiles import memberships
from models.classifiers.ensemble.subgroups import Subgroups
from models.classifiers.examples import Example, Floats, Sample

WIDTH = 96
# Six bits a number are as good as eight, and compress better.
_LARGEST = 31


def _projected(dense: DenseModel, samples: Sequence[Sample]) -> torch.Tensor:
    """In the directions that best tell main groups apart."""
    vectors, _ = dense.inputs(samples)
    return torch.nn.functional.normalize(vectors @ dense.projection[:, -WIDTH:])


class Prototypes:
    def __init__(self, arrays: Arrays, dense: DenseModel) -> None:
        self.dense, self.known = dense, arrays["known"]
        self.vectors = torch.nn.functional.normalize(torch.tensor(arrays["vectors"], dtype=torch.float32))

    def cosines(self, samples: Sequence[Sample]) -> Floats:
        """Samples by the places of `Subgroups`, with zero for a symbol that no patent had."""
        cosines = np.zeros((len(samples), len(self.known)), np.float32)
        cosines[:, self.known] = (_projected(self.dense, samples) @ self.vectors.T).clamp(min=0).numpy()
        return cosines


def train_prototypes(examples: Sequence[Example], subgroups: Subgroups, dense: DenseModel) -> Arrays:
    members: sparse.csr_array = memberships(examples, subgroups)
    known = np.diff(members.indptr) > 0
    sums = (members @ _projected(dense, [example.sample for example in examples]).numpy())[known]
    scaled = sums / np.abs(sums).max(1, keepdims=True).clip(min=1e-9) * _LARGEST
    return {"known": known, "vectors": scaled.round().astype(np.int8)}
