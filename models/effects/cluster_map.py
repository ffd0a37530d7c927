"""The cluster map: a bounded set of neurons, each in one cluster, that learns one filing at a time."""

import base64
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from models.effects.neurons import UNNAMED, Neuron, elect
from models.effects.som import (
    Indices,
    closest_pairs,
    dense_between,
    fit_som,
    grid,
    merge_classes,
    neighbourhood,
    winners_by_product,
)
from models.effects.space import FEATURES, Finding, Vectors, unit
from schemas.effects import Label
from schemas.errors import FormatError

FORMAT_VERSION = 1
SETTLED_NEURONS = 110
TRIAL_NEURONS = 30
MOST_CLUSTERS = 64
LEAST_MEMBERS = 10

_SIDE = 10
_RADIUS = 0.4
_SLOWEST_RATE = 1 / 200
# Cosines. The gap between splitting and merging keeps a pair of clusters from doing both by turns.
_FAMILIAR = 0.7
_SPLIT_BELOW = 0.5
_MERGE_ABOVE = 0.75
_MOVE_MARGIN = 0.15


class Lesson(NamedTuple):
    """What one document gives the map. Only a published one may vote on labels."""

    findings: Sequence[Finding]
    teaches: bool
    votes: bool


@dataclass
class ClusterMap:
    weights: Vectors = field(default_factory=lambda: np.zeros((0, FEATURES), np.float32))
    neurons: list[Neuron] = field(default_factory=list)
    labels: dict[str, Label] = field(default_factory=dict)
    """Of each live cluster, by id. An id is never used again."""
    successors: dict[str, str] = field(default_factory=dict)
    """For each retired id, the live cluster that took it in."""
    outdated: set[str] = field(default_factory=set)
    """Stamps of assignments that no longer hold."""
    filings: int = 0
    journal: list[tuple[str, str]] = field(default_factory=list)
    """For the keeper: the addresses of the latest lessons."""

    @classmethod
    def fitted(cls, findings: Sequence[Finding], count: int, *, seed: int = 0) -> "ClusterMap":
        """Cluster the effects of published patents at once, as the paper does."""
        points, places = np.stack([finding.features for finding in findings]), grid(_SIDE, _SIDE)
        weights = fit_som(points, places, seed=seed)
        used = np.unique(winners_by_product(weights, points))
        weights, places = weights[used], places[used]
        classes = merge_classes(weights, points, count).tolist()
        neurons = [
            Neuron(str(number + 1), *place) for number, place in zip(classes, places.tolist(), strict=True)
        ]
        fitted = cls(weights, neurons, dict.fromkeys((neuron.cluster for neuron in neurons), UNNAMED))
        for finding, winner in zip(findings, fitted.winners(points), strict=True):
            neurons[winner].mass += 1
            neurons[winner].vote(finding.label)
        fitted._move_strays()
        fitted._relabel()
        return fitted

    def winners(self, points: Vectors) -> Indices:
        return winners_by_product(self.weights, points)

    def stamps(self, number: int) -> tuple[str, str]:
        """For a document that this neuron wins. A merge or a new label outdates one, a split the other."""
        cluster = self.neurons[number].cluster
        return f"cluster:{cluster}:{self.labels[cluster].en}", f"neuron:{number}:{cluster}"

    def learn(self, lessons: Sequence[Lesson], recent: Sequence[Vectors] = ()) -> None:
        """Take in the lessons, then split, merge and relabel. Merges are judged on `recent` features."""
        before = self._all_stamps()
        for lesson in lessons:
            self.filings += lesson.teaches
            for finding in lesson.findings:
                winner = (
                    self._teach(finding.features)
                    if lesson.teaches
                    else self.winners(finding.features[None])[0]
                )
                if lesson.votes:
                    self.neurons[winner].vote(finding.label)
        self._move_strays()
        tried: list[str] = []
        while len(tried) < len(self.labels):
            tried = list(self.labels)
            for cluster in tried:
                self._split(cluster)
        self._merge(np.array(recent, np.float32).reshape(-1, FEATURES))
        self._relabel()
        self.outdated = (self.outdated | before) - self._all_stamps()

    def places(self) -> dict[str, tuple[float, float]]:
        """Each cluster's centre of mass on the grid, within 0..1."""
        places = np.clip((self._places() + 0.5) / _SIDE, 0, 1)
        shares = self._membership()
        centres = shares @ places / shares.sum(1, keepdims=True)
        return {cluster: (x, y) for cluster, (x, y) in zip(self.labels, centres.tolist(), strict=True)}

    def _all_stamps(self) -> set[str]:
        return {stamp for number in range(len(self.neurons)) for stamp in self.stamps(number)}

    def _places(self) -> Vectors:
        return np.array([(neuron.x, neuron.y) for neuron in self.neurons], np.float32)

    def _membership(self) -> Vectors:
        """A row for each cluster, holding the masses of its own neurons."""
        own = np.array(list(self.labels))[:, None] == np.array([neuron.cluster for neuron in self.neurons])
        membership: Vectors = own * np.array([neuron.mass for neuron in self.neurons], np.float32)
        return membership

    def _members(self, cluster: str) -> list[int]:
        return [number for number, neuron in enumerate(self.neurons) if neuron.cluster == cluster]

    def _new_cluster(self) -> str:
        cluster = str(len(self.labels) + len(self.successors) + 1)
        self.labels[cluster] = UNNAMED
        return cluster

    def _teach(self, point: Vectors) -> int:
        cosines = self.weights @ point
        if cosines.max(initial=-1) < _FAMILIAR:
            return self._recruit(point, cosines)
        number = int(cosines.argmax())
        winner = self.neurons[number]
        winner.mass += 1
        if winner.mass <= LEAST_MEMBERS:
            winner.since = self.filings
        # Only its own cluster follows the winner, or a common effect would wear away its rare neighbours.
        near = [
            (other, neuron)
            for other, neuron in enumerate(self.neurons)
            if neuron.cluster == winner.cluster and cosines[other] >= _FAMILIAR
        ]
        rows = [other for other, _ in near]
        places = np.array([(neuron.x, neuron.y) for _, neuron in near], np.float32)
        rates = np.array([max(1 / neuron.mass, _SLOWEST_RATE) for _, neuron in near], np.float32)
        pull = neighbourhood(places, places[[rows.index(number)]], _RADIUS)[0] * np.minimum(
            rates, rates[rows.index(number)]
        )
        self.weights[rows] = unit(self.weights[rows] + pull[:, None] * (point - self.weights[rows]))
        return number

    def _recruit(self, point: Vectors, cosines: Vectors) -> int:
        """Give an unfamiliar effect a neuron beside the nearest. With enough others, it founds a cluster."""
        if self.neurons:
            nearest = self.neurons[cosines.argmax()]
            aside = (0.7 * unit(point[:2])).tolist()
            neuron = Neuron(nearest.cluster, nearest.x + aside[0], nearest.y + aside[1], 1)
        else:
            neuron = Neuron(self._new_cluster(), _SIDE / 2, _SIDE / 2, 1)
        neuron.since = self.filings
        if len(self.neurons) < SETTLED_NEURONS + TRIAL_NEURONS + len(self.labels):
            self.neurons.append(neuron)
            self.weights = np.vstack([self.weights, point])
            return len(self.neurons) - 1
        # The oldest neuron on trial makes way, so a new kind always has time to gather members, however old
        # the map is. A cluster's heaviest neuron is never on trial.
        heaviest = self._membership().argmax(1)
        on_trial = np.setdiff1d(np.arange(SETTLED_NEURONS, len(self.neurons)), heaviest).tolist()
        number: int = min(on_trial, key=lambda other: self.neurons[other].since)
        self.neurons[number], self.weights[number] = neuron, point
        return number

    def _move_strays(self) -> None:
        """A neuron that has drifted clearly closer to another cluster joins it."""
        clusters = list(self.labels)
        cosines = self.weights @ unit(self._membership() @ self.weights).T
        for neuron, row in zip(self.neurons, cosines, strict=True):
            stray = row.max() > row[clusters.index(neuron.cluster)] + _MOVE_MARGIN
            if stray and len(self._members(neuron.cluster)) > 1:
                neuron.cluster = clusters[row.argmax()]

    def _split(self, cluster: str) -> None:
        """Part the neurons around the one farthest from the centre. The heavier part keeps the id."""
        members = self._members(cluster)
        weights = self.weights[members]
        masses = np.array([self.neurons[number].mass for number in members], np.float32)
        if len(self.labels) >= MOST_CLUSTERS or (masses >= LEAST_MEMBERS).sum() < 2:
            return
        to_centre = weights @ unit(masses @ weights)
        to_outlier = weights @ weights[np.where(masses >= LEAST_MEMBERS, to_centre, np.inf).argmin()]
        leaving = to_outlier > np.maximum(to_centre, _FAMILIAR)
        parts = np.stack([leaving, ~leaving]) * masses
        centres = unit(parts @ weights)
        if parts.sum(1).min() >= LEAST_MEMBERS and centres[0] @ centres[1] < _SPLIT_BELOW:
            founded = self._new_cluster()
            for number in np.array(members)[parts[parts.sum(1).argmin()] > 0]:
                self.neurons[number].cluster = founded

    def _merge(self, recent: Vectors) -> None:
        while len(self.labels) > 1:
            clusters, membership = list(self.labels), self._membership()
            centres = unit(membership @ self.weights)
            close = [
                (a, b)
                for a, b in closest_pairs(centres)[: len(clusters)]
                if centres[a] @ centres[b] > _MERGE_ABOVE
            ]
            pair = next(((a, b) for a, b in close if dense_between(centres[a], centres[b], recent)), None)
            if pair is None:
                return
            gone, kept = (clusters[row] for row in sorted(pair, key=lambda row: membership[row].sum()))
            for number in self._members(gone):
                self.neurons[number].cluster = kept
            del self.labels[gone]
            self.successors = {old: kept if new == gone else new for old, new in self.successors.items()}
            self.successors[gone] = kept

    def _relabel(self) -> None:
        for cluster, label in self.labels.items():
            self.labels[cluster] = elect([self.neurons[number] for number in self._members(cluster)], label)

    def to_json(self) -> str:
        stored = {
            "format_version": FORMAT_VERSION,
            "weights": base64.b64encode(self.weights.astype("<f2").tobytes()).decode(),
            "neurons": [vars(neuron) | {"votes": list(neuron.votes.items())} for neuron in self.neurons],
            "labels": list(self.labels.items()),
            "successors": self.successors,
            "outdated": sorted(self.outdated),
            "filings": self.filings,
            "journal": self.journal,
        }
        return json.dumps(stored, ensure_ascii=False)

    @classmethod
    def from_json(cls, body: str) -> "ClusterMap":
        stored = json.loads(body)
        if stored.get("format_version") != FORMAT_VERSION:
            raise FormatError(
                f"the cluster map has format {stored.get('format_version')}, and this patsift reads "
                f"{FORMAT_VERSION}: upgrade patsift"
            )
        weights = np.frombuffer(base64.b64decode(stored["weights"]), "<f2").reshape(-1, FEATURES)
        return cls(
            weights.astype(np.float32),
            [
                Neuron(
                    **neuron | {"votes": Counter({Label(*label): count for label, count in neuron["votes"]})}
                )
                for neuron in stored["neurons"]
            ],
            {cluster: Label(*label) for cluster, label in stored["labels"]},
            stored["successors"],
            set(stored["outdated"]),
            stored["filings"],
            [(side, key) for side, key in stored["journal"]],
        )
