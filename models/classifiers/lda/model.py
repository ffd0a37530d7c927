"""Hierarchical LDA (Liao, Le and Zhu): section and class by cosine to their mean topics, then kNN."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import rjieba
import torch
from scipy import sparse, special

from models.classifiers.checkpoints import file_in
from models.classifiers.examples import CLASS, SECTION, Example, Floats, Labels, Neighbour, Sample, SymbolPath
from models.classifiers.interface import ModelState, NeighbourCounts, Prediction
from models.classifiers.lda.gibbs import choose_topic_count, fold_in, sample_topics
from models.classifiers.vote import votes_of
from schemas.errors import InvalidInputError
from schemas.text.normalise import normalise
from schemas.text.terms import terms_of

VIEW_WEIGHTS = (0.4, 0.4, 0.2)
LEAST_TF_IDF, FEWEST_USES = 0.1, 2
NEIGHBOURS = 15
# The paper takes the best at each level. These turn its cosines into probabilities, for the runners-up.
LEVEL_TEMPERATURE, VOTE_TEMPERATURE = 0.05, 0.1
CLASSES_SEARCHED = 6
_MOST_CHARACTERS = 3000


@lru_cache(maxsize=100_000)
def _is_content(word: str) -> bool:
    return len(word) > 1 and not word.isdigit() and bool(terms_of(word))


def _words(sample: Sample) -> list[Counter[str]]:
    texts = [text[:_MOST_CHARACTERS] for text in sample.texts]
    if sample.language == "zh":
        return [Counter(filter(_is_content, rjieba.cut(normalise(text).lower()))) for text in texts]
    return [Counter(terms_of(text)) for text in texts]


def _counts(views: Sequence[Counter[str]], places: dict[str, int], idf: Floats) -> sparse.csr_array:
    """One row a view, without the words whose TF-IDF is low within it."""
    columns, values = [], []
    for view in views:
        pairs = [(places[word], count) for word, count in view.items() if word in places]
        known, counts = np.array(pairs, np.int32).reshape(-1, 2).T
        weights = counts * idf[known]
        telling = weights >= LEAST_TF_IDF * np.linalg.norm(weights)
        columns.append(known[telling])
        values.append(counts[telling].astype(np.float32))
    starts = np.cumsum([0, *map(len, columns)])
    return sparse.csr_array((np.concatenate(values), np.concatenate(columns), starts), (len(views), len(idf)))


def _unit(rows: Floats) -> Floats:
    unit: Floats = rows / np.linalg.norm(rows, axis=-1, keepdims=True).clip(min=1e-9)
    return unit


def _patent_vectors(counts: sparse.csr_array, word_topics: Floats) -> Floats:
    views = fold_in(counts, word_topics).reshape(-1, len(VIEW_WEIGHTS), word_topics.shape[1])
    vectors: Floats = np.array(VIEW_WEIGHTS, np.float32) @ views
    return vectors


class TopicSpace:
    """One language's topics, and its training patents among them."""

    def __init__(
        self,
        words: Sequence[str],
        labels: Sequence[Labels],
        *,
        idf: Floats,
        word_topics: Floats,
        vectors: Floats,
    ) -> None:
        self.places = {word: place for place, word in enumerate(words)}
        self.labels, self.idf, self.word_topics, self.vectors = labels, idf, word_topics, vectors
        members: dict[SymbolPath, list[int]] = defaultdict(list)
        for row, one in enumerate(labels):
            right = one.paths[: 1 if one.main_known else None]
            for branch in {path[: depth + 1] for path in right for depth in (SECTION, CLASS)}:
                members[branch].append(row)
        self.members = {branch: np.array(rows) for branch, rows in sorted(members.items())}
        self.centres = _unit(np.stack([vectors[rows].mean(0) for rows in self.members.values()]))
        self.directions = _unit(vectors)
        self.children: dict[SymbolPath, dict[SymbolPath, int]] = defaultdict(dict)
        for place, branch in enumerate(self.members):
            self.children[branch[:-1]][branch] = place

    def predict(self, sample: Sample) -> Prediction:
        counts = _counts(_words(sample), self.places, self.idf)
        vector = _unit(_patent_vectors(counts, self.word_topics)[0])
        closeness = self.centres @ vector / LEVEL_TEMPERATURE

        def split(parent: SymbolPath, probability: float) -> dict[SymbolPath, float]:
            children = self.children[parent]
            shares = special.softmax(closeness[list(children.values())]) * probability
            return dict(zip(children, shares.tolist(), strict=True))

        probabilities: dict[SymbolPath, float] = {}
        for section, probability in split((), 1.0).items():
            probabilities |= split(section, probability)
        for branch in sorted(probabilities, key=lambda branch: -probabilities[branch])[:CLASSES_SEARCHED]:
            probability = probabilities.pop(branch)
            votes = votes_of(self._nearest(vector, branch), VOTE_TEMPERATURE)
            probabilities |= {path: probability * vote for path, vote in votes.items()}
        return Prediction(probabilities)

    def _nearest(self, vector: Floats, branch: SymbolPath) -> list[Neighbour]:
        """The class's nearest members, with only their labels inside it."""
        rows = self.members[branch]
        cosines = self.directions[rows] @ vector
        neighbours = []
        for place in np.argsort(-cosines, kind="stable")[:NEIGHBOURS]:
            labels = self.labels[rows[place]]
            inside = tuple(path for path in labels.paths if path[: len(branch)] == branch)
            neighbours.append(Neighbour(Labels(inside, labels.main_known), float(cosines[place])))
        return neighbours


_ARRAYS = ("idf", "word_topics", "vectors")


class LdaClassifier:
    neighbour_counts = NeighbourCounts()

    def __init__(self, spaces: dict[str, TopicSpace]) -> None:
        self.spaces = spaces

    def predict(self, samples: Sequence[Sample]) -> list[Prediction]:
        """A language that training never saw gets no suggestion, and so goes to review."""
        return [
            self.spaces[sample.language].predict(sample) if sample.language in self.spaces else Prediction({})
            for sample in samples
        ]

    def stored(self) -> ModelState:
        tensors: dict[str, torch.Tensor] = {}
        for language, space in self.spaces.items():
            tensors |= {f"{language}.{name}": torch.from_numpy(getattr(space, name)) for name in _ARRAYS}
            # These grow with the training set, and a safetensors header is limited.
            lists = json.dumps([list(space.places), space.labels]).encode()
            tensors[f"{language}.lists"] = torch.frombuffer(bytearray(lists), dtype=torch.uint8)
        return ModelState(
            tensors, {"topics": {name: one.vectors.shape[1] for name, one in self.spaces.items()}}
        )


def restore(stored: ModelState) -> LdaClassifier:
    spaces = {}
    for language in stored.facts["topics"]:
        words, rows = json.loads(stored.tensors[f"{language}.lists"].numpy().tobytes())
        labels = [Labels(tuple(map(tuple, paths)), *flags) for paths, *flags in rows]
        arrays = {name: stored.tensors[f"{language}.{name}"].numpy() for name in _ARRAYS}
        spaces[language] = TopicSpace(words, labels, **arrays)
    return LdaClassifier(spaces)


def train_lda(
    examples: Sequence[Example], *, topics: int | None, sweeps: int, folder: Path | None = None
) -> LdaClassifier:
    """One topic model for each language. Without `topics`, their number is chosen by held-out perplexity."""
    spaces = {}
    for language in sorted({str(example.sample.language) for example in examples}):
        own = [example for example in examples if example.sample.language == language]
        views = [view for example in own for view in _words(example.sample)]
        uses = Counter(word for view in views for word in view)
        words = sorted(word for word, count in uses.items() if count >= FEWEST_USES)
        idf = np.log((len(views) + 1) / np.array([uses[word] for word in words])).astype(np.float32)
        counts = _counts(views, {word: place for place, word in enumerate(words)}, idf)
        if counts.nnz:
            chosen = topics or choose_topic_count(counts, sweeps)
            word_topics = sample_topics(counts, chosen, sweeps, file_in(folder, f"sampler-{language}.bin"))
            vectors = _patent_vectors(counts, word_topics)
            labels = [example.labels for example in own]
            spaces[language] = TopicSpace(words, labels, idf=idf, word_topics=word_topics, vectors=vectors)
    if not spaces:
        raise InvalidInputError("the texts have no word in common, so there are no topics to learn")
    return LdaClassifier(spaces)
