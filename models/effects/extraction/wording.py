"""The words that name what an effect improves, as a vector that does not depend on the known kinds."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from models.effects.extraction.clauses import split_phrases, words_of
from models.effects.extraction.model import EffectModel
from models.effects.extraction.network import WORD_WIDTH
from models.effects.space import Vectors, unit
from schemas.effects import Effects
from schemas.event import Event

_MAX_WORDS = 60
_KEY_WORDS = 3
_LISTED_WEIGHT = 2
_DISTANCE_DECAY = 0.3
# Taking most of the mean away leaves what differs within the set, such as "hair" among damage to things.
_MEAN_REMOVED = 0.8

# Words that drafters put around any effect. "0" stands for any number.
FILLER = frozenset(Path(__file__).with_name("filler.txt").read_text(encoding="utf-8").split())


class EffectText(NamedTuple):
    text: str
    """One effect, as a clause or an item of a list."""
    cluster: str
    context: str
    """The patent's title and the rest of its abstract, in lower case."""


class Wording(NamedTuple):
    words: list[str]
    weights: Vectors
    """How far each word names the attribute. 0 for filler and for words of direction."""
    directions: list[int]
    """The places of words such as "improve" and "less"."""
    vector: Vectors
    """Zero if no word names an attribute."""


def effect_texts(event: Event, effects: Effects) -> list[EffectText]:
    """A patent's effects as the pipeline marked them, with each list cut into its items."""
    edges = [0, *(edge for span in effects.spans for edge in span), len(event.abstract)]
    between = [event.abstract[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    context = " ".join([event.title, *between]).lower()
    texts = []
    for effect in effects.all:
        for clause in effect.quotes(event):
            items = split_phrases(clause, (0, len(clause)))
            texts += [EffectText(clause[start:end], effect.cluster, context) for start, end in items]
    return texts


def wordings_of(model: EffectModel, effects: Sequence[EffectText]) -> list[Wording]:
    """Weigh the words of each effect against the whole set.

    A word names an attribute if patents use it in their effects and not when describing the invention. That
    needs no training, so it works for a kind that the model has never seen.
    """
    # The segmenter keeps 大大降低 ("greatly reduces") as one word, which would hide its direction.
    words_per_effect = [words_of(effect.text.replace("大大", ""))[:_MAX_WORDS] for effect in effects]
    uses: Counter[str] = Counter()
    only_in_effect: Counter[str] = Counter()
    for effect, words in zip(effects, words_per_effect, strict=True):
        uses.update(set(words))
        only_in_effect.update(word for word in set(words) if word not in effect.context)

    is_direction, vector_of = cache(model.words.is_direction), cache(model.word_vector)

    def is_listed(word: str) -> bool:
        return bool(model.words.find([word]).named)

    weight_of = {
        word: (only_in_effect[word] + 0.1) / (count + 2) * (_LISTED_WEIGHT if is_listed(word) else 1)
        for word, count in uses.items()
        if word not in FILLER and not is_direction(word) and vector_of(word).any()
    }
    wordings, vectors = [], np.zeros((len(effects), WORD_WIDTH), np.float32)
    for words, vector in zip(words_per_effect, vectors, strict=True):
        directions = [place for place, word in enumerate(words) if is_direction(word)]
        weights = np.array([weight_of.get(word, 0) for word in words], np.float32)
        if directions:
            distances = abs(np.arange(len(words))[:, None] - directions).min(1)
            weights /= 1 + _DISTANCE_DECAY * distances
        for place in np.argsort(-weights, kind="stable")[:_KEY_WORDS]:
            vector += weights[place] * vector_of(words[place])
        wordings.append(Wording(words, weights, directions, vector))

    vectors = unit(vectors)
    if (named := vectors.any(1)).any():
        vectors[named] = unit(vectors[named] - _MEAN_REMOVED * vectors[named].mean(0))
    return [wording._replace(vector=vector) for wording, vector in zip(wordings, vectors, strict=True)]
