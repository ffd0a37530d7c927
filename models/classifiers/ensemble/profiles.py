"""For one language, two term vectors for each whole symbol: its title, and the centroid of its patents.

Most subgroups have too few patents for an SVM, and many have none.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from models.classifiers.checkpoints import Arrays
from models.classifiers.ensemble.subgroups import Subgroups
from models.classifiers.ensemble.terms import TermCounts, Vocabulary, count_terms, hash_terms
from models.classifiers.examples import SUBGROUP, Example, Floats

MOST_FEATURES = 2**16  # So that a feature's number fits two bytes.
TITLE_TERMS, CENTROID_TERMS = 12, 32
SECONDARY = 0.3


class ProfileScores(NamedTuple):
    """For one filing, over the places of `Subgroups`."""

    title: Floats  # Cosines.
    centroid: Floats
    uses: Floats  # How many training records had the symbol as a right answer, and how many listed it.


class Profiles:
    def __init__(self, arrays: Arrays) -> None:
        self.vocabulary = Vocabulary.from_arrays(arrays)
        self.uses = np.zeros((len(arrays["title_sizes"]), 2), np.float32)
        self.uses[arrays["centroid_sizes"] > 0] = arrays["uses"]
        self.titles = self._matrix(arrays, "title", self.vocabulary.idf[arrays["title_terms"]])
        self.centroids = self._matrix(arrays, "centroid", arrays["centroid_weights"].astype(np.float32))

    def _matrix(self, arrays: Arrays, kind: str, weights: Floats) -> sparse.csr_array:
        """Features by symbols, with columns of length one."""
        sizes = arrays[f"{kind}_sizes"]
        symbols = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        lengths = np.sqrt(np.bincount(symbols, weights**2)).astype(np.float32)
        cells = (arrays[f"{kind}_terms"].astype(np.int32), symbols)
        return sparse.csr_array((weights / lengths[symbols], cells), (len(self.vocabulary.idf), len(sizes)))

    def scores(self, counts: Sequence[TermCounts]) -> list[ProfileScores]:
        rows = self.vocabulary.rows(counts)
        titles, centroids = (rows @ self.titles).toarray(), (rows @ self.centroids).toarray()
        return [ProfileScores(*cosines, self.uses) for cosines in zip(titles, centroids, strict=True)]


def _heaviest(matrix: sparse.csr_array, count: int) -> tuple[Floats, Floats, Floats]:
    """Of each row's heaviest cells: how many there are, their columns, and their shares of the first."""
    sizes, columns, shares = [], [], []
    for start, end in zip(matrix.indptr[:-1], matrix.indptr[1:], strict=True):
        best = start + np.argsort(-matrix.data[start:end], kind="stable")[:count]
        sizes.append(len(best))
        columns.append(matrix.indices[best])
        shares.append(matrix.data[best] / matrix.data[best[:1]])
    return np.array(sizes), np.concatenate(columns), np.concatenate(shares)


def memberships(examples: Sequence[Example], subgroups: Subgroups) -> sparse.csr_array:
    """The places of `Subgroups` by examples: how much each example counts for a symbol."""
    members = sparse.dok_array((len(subgroups.names) + 1, len(examples)), dtype=np.float32)
    for row, (_, labels) in enumerate(examples):
        right = labels.right(SUBGROUP)
        for symbol in labels.listed(SUBGROUP):
            members[subgroups.places[symbol], row] = 1 if symbol in right else SECONDARY
    return members.tocsr()


def train_profiles(examples: Sequence[Example], titles: Mapping[str, str], subgroups: Subgroups) -> Arrays:
    """The arrays of `Profiles`; none if the texts share no word. `titles` holds terms, by symbol."""
    patents = [count_terms(example.sample).without_derived() for example in examples]
    title_counts = []
    for symbol in (*subgroups.names, ""):
        features = np.unique(hash_terms(titles.get(symbol, "")) << np.uint32(1))
        title_counts.append(TermCounts(features, np.ones(len(features), np.float32)))
    vocabulary, _ = Vocabulary.fit([*patents, *title_counts], MOST_FEATURES)
    if not len(vocabulary.idf):
        return {}

    members = memberships(examples, subgroups)
    centroids = members @ vocabulary.rows(patents) if patents else members
    uses = np.zeros((len(title_counts), 2))
    for _, labels in examples:
        right = labels.right(SUBGROUP)
        for symbol in labels.listed(SUBGROUP):
            uses[subgroups.places[symbol]] += (1 / len(right) if symbol in right else 0, 1)

    title_sizes, title_terms, _ = _heaviest(vocabulary.rows(title_counts), TITLE_TERMS)
    centroid_sizes, centroid_terms, weights = _heaviest(centroids, CENTROID_TERMS)
    return {
        **vocabulary.to_arrays(),
        "title_sizes": title_sizes.astype(np.uint8),
        "title_terms": title_terms.astype(np.uint16),
        "centroid_sizes": centroid_sizes.astype(np.uint8),
        "centroid_terms": centroid_terms.astype(np.uint16),
        "centroid_weights": np.ceil(weights * 255).astype(np.uint8),
        "uses": uses[centroid_sizes > 0].clip(max=60_000).astype(np.float16),
    }
