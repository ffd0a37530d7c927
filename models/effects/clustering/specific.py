"""Specific effects within a set of patents: ERCM-SOM on the wording of their effects."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from models.effects.clustering.neurons import UNNAMED
from models.effects.clustering.som import Indices, fit_som, grid, merge_similar, winners_by_product
from models.effects.extraction.wording import FILLER, Wording
from models.effects.space import Vectors, unit
from schemas.effects import Label, SpecificEffect

MIN_PATENTS = 2
_POINTS_PER_NEURON = 1.5
_MAX_SIDE = 24
_STEPS = 300
# Cosines: between two classes that merge, and between a member and the centre of its class.
_MERGE_ABOVE = 0.55
_MIN_COSINE_TO_CENTRE = 0.6
_LABEL_WORDS = 5
_LABEL_SOURCES = 80
# A label comes from members whose cosine to the centre is at least this share of the best.
_TYPICAL = 0.75
# Each word of a label should occur in at least this share of those members.
_SHARED_BY = 0.15
# "Solves the problem of high cost" would give the label "high cost".
_FAULT_WORDS = frozenset(
    ["问题", "缺点", "弊端", "不足", "problem", "problems", "drawbacks", "disadvantages"]
)


class StatedEffect(NamedTuple):
    patent: str
    published: bool
    cluster: str
    wording: Wording


def map_wordings(points: Vectors, *, seed: int = 0) -> tuple[Indices, Vectors]:
    """Each point's class, or -1 if it is like no class, and its neuron's place on the map within 0..1."""
    side = int(np.clip(np.ceil((len(points) / _POINTS_PER_NEURON) ** 0.5), 3, _MAX_SIDE))
    places = grid(side, side)
    winners = winners_by_product(fit_som(points, places, steps=_STEPS, seed=seed), points)
    sums = np.zeros((len(places), points.shape[1]), np.float32)
    np.add.at(sums, winners, points)
    classes, centres = merge_similar(sums, _MERGE_ABOVE)
    cosines = (points * centres[classes[winners]]).sum(1)
    return np.where(cosines >= _MIN_COSINE_TO_CENTRE, classes[winners], -1), (places[winners] + 0.5) / side


def find_specific_effects(stated: Sequence[StatedEffect]) -> list[SpecificEffect]:
    """Largest first. The same effects in the same order always give the same answer."""
    stated = [effect for effect in stated if effect.wording.vector.any()]
    if not stated:
        return []
    classes, places = map_wordings(np.stack([effect.wording.vector for effect in stated]))
    found = []
    for number in np.unique(classes[classes >= 0]):
        rows = np.flatnonzero(classes == number)
        members = [stated[row] for row in rows]
        patents = sorted({member.patent for member in members})
        if len(patents) >= MIN_PATENTS:
            cluster, _ = Counter(member.cluster for member in members).most_common(1)[0]
            x, y = places[rows].mean(0).tolist()
            label = _label([member for member in members if member.published])
            found.append(SpecificEffect(label, cluster, patents, x, y))
    return sorted(found, key=lambda effect: -len(effect.members))


def _label(published: Sequence[StatedEffect]) -> Label:
    """A phrase in each language. Where one language has no typical member, the other's stands for both."""
    if not published:
        return UNNAMED
    vectors = np.stack([member.wording.vector for member in published])
    cosines = (vectors @ unit(vectors.sum(0))).tolist()
    ranked = sorted(zip(published, cosines, strict=True), key=lambda pair: -pair[1])
    typical = [(member, cosine) for member, cosine in ranked if cosine >= _TYPICAL * ranked[0][1]]
    zh = _best_phrase([pair for pair in typical if _is_chinese(pair[0].wording.words)])
    en = _best_phrase([pair for pair in typical if not _is_chinese(pair[0].wording.words)])
    return Label(zh or en, en or zh)


def _is_chinese(words: Sequence[str]) -> bool:
    return max(words) >= "\u3400"


def _best_phrase(members: Sequence[tuple[StatedEffect, float]]) -> str:
    """The few words that the members share. Each member comes with its cosine to the centre."""
    merits: dict[tuple[str, ...], dict[str, float]] = defaultdict(dict)
    holders = Counter(word for member, _ in members for word in set(member.wording.words))
    for member, cosine in members[:_LABEL_SOURCES]:
        for phrase, merit in _phrases(member.wording):
            merits[phrase].setdefault(member.patent, merit * cosine**2)

    def score(phrase: tuple[str, ...]) -> float:
        # One member's subject, such as "pulse signal", must not name the whole group.
        rarest = min(holders[word] for word in phrase if word not in FILLER)
        shared = min(rarest / (_SHARED_BY * len(members)), 1)
        return max(merits[phrase].values()) * float(len(merits[phrase]) ** 0.3 * shared**0.5)

    if not merits:
        return ""
    best = max(merits, key=score)
    return "".join(best) if _is_chinese(best) else " ".join(best)


def _phrases(wording: Wording) -> Iterator[tuple[tuple[str, ...], float]]:
    """Every run of a few words around the key word, with how well it would read as a label."""
    words, weights = wording.words, wording.weights.tolist()
    key, total = weights.index(max(weights)), sum(weights)
    for start in range(max(key - _LABEL_WORDS + 1, 0), key + 1):
        for end in range(key + 1, min(start + _LABEL_WORDS, len(words)) + 1):
            phrase = tuple(words[start:end])
            if phrase[0] in FILLER or phrase[-1] in FILLER or "0" in phrase:
                continue
            merit = (1 + sum(weights[start:end]) / total) * 0.95 ** len(phrase)
            if any(start <= place < end for place in wording.directions):
                merit *= 2
            elif len(phrase) == 1:
                merit *= 0.4
            if not _FAULT_WORDS.isdisjoint(words):
                merit *= 0.3
            # A phrase that stops beside another content word probably cuts a term in half.
            cuts = sum(0 <= place < len(words) and weights[place] > 0 for place in (start - 1, end))
            yield phrase, merit * 0.7**cuts
