"""Makes any method's prediction one of current, whole symbols.

A model may have been trained under an earlier edition of the IPC, or may stop at main groups.
"""

import heapq
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache

from models.classifiers.examples import MAIN_GROUP, SUBGROUP, Sample, SymbolPath, current_path
from models.classifiers.interface import Prediction
from models.classifiers.suggestions import SHOWN
from models.classifiers.vote import votes_of
from schemas.patents import scheme

# Successors are learned and may be wrong, so they inherit too little probability to be routed.
_SUCCESSORS_SHARE = 0.7
# Of a main group's probability: what its neighbours' whole symbols share, and what the group itself gets.
_NEIGHBOURS_SHARE, _MAIN_GROUP_SHARE = 0.7, 0.15
_VOTE_TEMPERATURE, _VOTE_SMOOTHING = 0.05, 0.02


def complete(prediction: Prediction, sample: Sample) -> Prediction:
    current = Prediction(_in_current_scheme(prediction.probabilities), _in_current_scheme(prediction.listed))
    listed = {path: min(chance, 1) for path, chance in current.listed.items() if len(path) > MAIN_GROUP}
    return Prediction(_with_whole_symbols(current, sample), listed)


def _in_current_scheme(probabilities: Mapping[SymbolPath, float]) -> dict[SymbolPath, float]:
    moved: dict[SymbolPath, float] = defaultdict(float)
    for path, probability in probabilities.items():
        for current, share in _replacements(path):
            moved[current] += probability * share
    return moved


@lru_cache(maxsize=100_000)
def _replacements(path: SymbolPath) -> list[tuple[SymbolPath, float]]:
    """The current paths that take a path's probability, each with its share. None is longer than it."""
    if scheme.is_current(path[-1]):
        return [(path, 1.0)]
    symbols = scheme.successors(path[-1]) or (path[-1],)
    paths = [current for symbol in symbols if (current := current_path(symbol)[: len(path)])]
    return [(current, _SUCCESSORS_SHARE / len(paths)) for current in paths]


def _with_whole_symbols(prediction: Prediction, sample: Sample) -> Mapping[SymbolPath, float]:
    """If it has too few, the likeliest main groups are shared out by the neighbours' vote."""
    wanted = SHOWN[SUBGROUP]
    if sum(len(path) > SUBGROUP for path in prediction.probabilities) >= wanted:
        return prediction.probabilities
    probabilities = defaultdict(float, prediction.probabilities)
    groups, votes = prediction.levels()[MAIN_GROUP], votes_of(sample.by_vector, _VOTE_TEMPERATURE)
    for group in heapq.nlargest(wanted, groups, key=groups.__getitem__):
        inside = {path: vote for path, vote in votes.items() if path[:-1] == group}
        shares = {(*group, symbol): 0.0 for symbol in scheme.groups_of(group[-1])[:wanted]}
        shares[*group, group[-1]] = _MAIN_GROUP_SHARE
        for path, vote in inside.items():
            share_of_votes = vote / (sum(inside.values()) + _VOTE_SMOOTHING)
            shares[path] = shares.get(path, 0) + _NEIGHBOURS_SHARE * share_of_votes
        for path, share in shares.items():
            probabilities[path] += probabilities[group] * share
        probabilities[group] *= 1 - sum(shares.values())
    return probabilities
