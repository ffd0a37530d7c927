"""The cluster map: a bounded set of neurons, each in one cluster, that learns one filing at a time."""

import base64
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from models.effects.clustering.neurons import UNNAMED, Neuron, choose_label
from models.effects.clustering.som import (
    Indices,
    closest_pairs,
    dense_between,
    fit_som,
    grid,
    merge_classes,
    neighbourhood,
    winners_by_product,
)
from models.effects.space import FEATURES, EffectMention, Vectors, unit
from schemas.effects import Label
from schemas.errors import FormatError

FORMAT_VERSION = 1
SETTLED_NEURONS = 110
TRIAL_NEURONS = 30
MAX_CLUSTERS = 64
MIN_MEMBERS = 10
_MAX_TRIAL_MASS = 10 * MIN_MEMBERS

_SIDE = 10
_RADIUS = 0.4
_MIN_RATE = 1 / 200
# These four are cosines. The gap between splitting and merging keeps clusters from alternating.
_MIN_COSINE_TO_NEURON = 0.7
_SPLIT_BELOW = 0.5
_MERGE_ABOVE = 0.75
_MOVE_MARGIN = 0.15


class MapUpdate(NamedTuple):
    """The effects of one document. It moves neurons once, and votes on labels only if it is published."""

    mentions: Sequence[EffectMention]
    moves_neurons: bool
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
    """Versions of assignments that no longer hold."""
    filings: int = 0
    journal: list[tuple[str, str]] = field(default_factory=list)
    """The addresses of the documents in the latest update, so that the keeper applies none twice."""

    @classmethod
    def fitted(cls, mentions: Sequence[EffectMention], count: int, *, seed: int = 0) -> "ClusterMap":
        """Cluster the effects of published patents at once, as the paper does."""
        points, places = np.stack([mention.features for mention in mentions]), grid(_SIDE, _SIDE)
        weights = fit_som(points, places, seed=seed)
        used = np.unique(winners_by_product(weights, points))
        weights, places = weights[used], places[used]
        classes = merge_classes(weights, points, count).tolist()
        neurons = [
            Neuron(str(number + 1), *place) for number, place in zip(classes, places.tolist(), strict=True)
        ]
        fitted = cls(weights, neurons, dict.fromkeys((neuron.cluster for neuron in neurons), UNNAMED))
        for mention, winner in zip(mentions, fitted.winners(points), strict=True):
            neurons[winner].mass += 1
            neurons[winner].vote(mention.label)
        fitted._reassign_drifted_neurons()
        fitted._relabel()
        return fitted

    def winners(self, points: Vectors) -> Indices:
        return winners_by_product(self.weights, points)

    def assignment_versions(self, number: int) -> tuple[str, str]:
        """What a document stores when this neuron wins it, so that the keeper can find it after a change.

        A merge or a new label outdates the first version, and a split the second.
        """
        cluster = self.neurons[number].cluster
        return f"cluster:{cluster}:{self.labels[cluster].en}", f"neuron:{number}:{cluster}"

    def outdated_by_moves(self) -> set[str]:
        """The outdated versions whose documents now belong to another cluster, not just to a new label."""
        return {version for version in self.outdated if version.startswith("neuron:")}

    def assign(self, point: Vectors) -> tuple[str, tuple[str, str]]:
        """The point's cluster, and the versions that its document stores.

        A point that no settled neuron is near may come to belong to a new cluster. Its version lasts until
        one is founded, so its document is not rewritten each time a neuron on trial comes or goes.
        """
        number = int(self.winners(point[None])[0])
        neuron = self.neurons[number]
        by_label, by_neuron = self.assignment_versions(number)
        # The first map's neurons have no `since`, and are settled however few patents they were fitted to.
        on_trial = neuron.since > 0 and neuron.mass <= _MAX_TRIAL_MASS
        if on_trial or self.weights[number] @ point < _MIN_COSINE_TO_NEURON:
            by_neuron = self._unsettled_version(neuron.cluster)
        return neuron.cluster, (by_label, by_neuron)

    def _unsettled_version(self, cluster: str) -> str:
        founded = len(self.labels) + len(self.successors)
        return f"neuron:unsettled:{cluster}:{founded}"

    def learn(self, updates: Sequence[MapUpdate], recent: Sequence[Vectors] = ()) -> None:
        """Apply the updates, then split, merge and relabel. Merges are judged on `recent` features."""
        before = self._all_versions()
        for update in updates:
            self.filings += update.moves_neurons
            for mention in update.mentions:
                if update.moves_neurons:
                    winner = self._move_neurons(mention.features)
                else:
                    winner = self.winners(mention.features[None])[0]
                if update.votes:
                    self.neurons[winner].vote(mention.label)
        self._reassign_drifted_neurons()
        tried: list[str] = []
        while len(tried) < len(self.labels):
            tried = list(self.labels)
            for cluster in tried:
                self._split(cluster)
        self._merge(np.array(recent, np.float32).reshape(-1, FEATURES))
        self._relabel()
        self.outdated = (self.outdated | before) - self._all_versions()

    def places(self) -> dict[str, tuple[float, float]]:
        """Each cluster's centre of mass on the grid, within 0..1."""
        places = np.clip((self._places() + 0.5) / _SIDE, 0, 1)
        shares = self._membership()
        centres = shares @ places / shares.sum(1, keepdims=True)
        return {cluster: (x, y) for cluster, (x, y) in zip(self.labels, centres.tolist(), strict=True)}

    def _all_versions(self) -> set[str]:
        versions = {self._unsettled_version(cluster) for cluster in self.labels}
        for number in range(len(self.neurons)):
            versions.update(self.assignment_versions(number))
        return versions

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

    def _move_neurons(self, point: Vectors) -> int:
        cosines = self.weights @ point
        if cosines.max(initial=-1) < _MIN_COSINE_TO_NEURON:
            return self._add_neuron(point, cosines)
        number = int(cosines.argmax())
        winner = self.neurons[number]
        winner.mass += 1
        if winner.mass <= MIN_MEMBERS:
            winner.since = self.filings
        # Only neurons of the winner's cluster move, or a common effect would pull its rare neighbours in.
        near = [
            (other, neuron)
            for other, neuron in enumerate(self.neurons)
            if neuron.cluster == winner.cluster and cosines[other] >= _MIN_COSINE_TO_NEURON
        ]
        rows = [other for other, _ in near]
        places = np.array([(neuron.x, neuron.y) for _, neuron in near], np.float32)
        rates = np.array([max(1 / neuron.mass, _MIN_RATE) for _, neuron in near], np.float32)
        winner_row = rows.index(number)
        closeness = neighbourhood(places, places[[winner_row]], _RADIUS)[0]
        pull = closeness * np.minimum(rates, rates[winner_row])
        self.weights[rows] = unit(self.weights[rows] + pull[:, None] * (point - self.weights[rows]))
        return number

    def _add_neuron(self, point: Vectors, cosines: Vectors) -> int:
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
        # The map is full, so replace the added neuron that grew longest ago. A new kind then has time to
        # gather members, however old the map is. A cluster's heaviest neuron is never replaced.
        heaviest = self._membership().argmax(1)
        on_trial = np.setdiff1d(np.arange(SETTLED_NEURONS, len(self.neurons)), heaviest).tolist()
        number: int = min(on_trial, key=lambda other: self.neurons[other].since)
        self.neurons[number], self.weights[number] = neuron, point
        return number

    def _reassign_drifted_neurons(self) -> None:
        """A neuron that has drifted clearly closer to another cluster joins it."""
        clusters = list(self.labels)
        cosines = self.weights @ unit(self._membership() @ self.weights).T
        for neuron, row in zip(self.neurons, cosines, strict=True):
            stray = row.max() > row[clusters.index(neuron.cluster)] + _MOVE_MARGIN
            if stray and len(self._members(neuron.cluster)) > 1:
                neuron.cluster = clusters[row.argmax()]

    def _split(self, cluster: str) -> None:
        """Split off the neurons near the one farthest from the centre. The larger part keeps the id."""
        members = self._members(cluster)
        weights = self.weights[members]
        masses = np.array([self.neurons[number].mass for number in members], np.float32)
        if len(self.labels) >= MAX_CLUSTERS or (masses >= MIN_MEMBERS).sum() < 2:
            return
        to_centre = weights @ unit(masses @ weights)
        to_outlier = weights @ weights[np.where(masses >= MIN_MEMBERS, to_centre, np.inf).argmin()]
        leaving = to_outlier > np.maximum(to_centre, _MIN_COSINE_TO_NEURON)
        parts = np.stack([leaving, ~leaving]) * masses
        centres = unit(parts @ weights)
        if parts.sum(1).min() >= MIN_MEMBERS and centres[0] @ centres[1] < _SPLIT_BELOW:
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
            self.labels[cluster] = choose_label(
                [self.neurons[number] for number in self._members(cluster)], label
            )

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
