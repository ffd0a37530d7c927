"""Effect spans and clusters against the paper's alternatives. Times are CPU seconds.

python -m benchmarks.effects ../shared/data [spans] [descriptions] [clusters] [methods] [winners] [streams]
"""

import argparse
import random
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import tomotopy
import torch
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from torch.nn import functional

from models.effects.clustering import som
from models.effects.clustering.cluster_map import ClusterMap, MapUpdate
from models.effects.extraction.clauses import join_clauses
from models.effects.extraction.labels import (
    ENGLISH_DEV_LABELS,
    SHIPPED_LABELS,
    LabelledPatent,
    ReferencePatent,
    read_labels,
)
from models.effects.extraction.model import PatentText
from models.effects.extraction.network import Clause, EffectNetwork
from models.effects.extraction.training import best_kind
from models.effects.scores import cluster_f, first_kind, span_score
from models.effects.space import FEATURES, GENERAL, OTHER, FoundEffects, Vectors, unit
from models.training import fit
from patsift.commands.options import training_events
from patsift.readers import read_rows
from schemas.batches import batched
from schemas.effects import Span
from schemas.event import Event
from schemas.settings import Settings
from schemas.text.terms import terms_of
from search.document import Document, ViewTerms
from tasks.stages.effects import effects_of, load_effects, read_effects

Value = TypeVar("Value")
CLUSTERS = 18
SEEDS = range(3)


def timed(work: Callable[[], Value]) -> tuple[Value, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def row(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def text_of(patent: Event | ReferencePatent) -> PatentText:
    return PatentText(patent.title, patent.abstract)


def whole_text(text: PatentText) -> str:
    return f"{text.title} {text.abstract}"


class Study:
    def __init__(self, data: Path) -> None:
        self.data = data
        self.model = load_effects(Settings())
        self.dev = [
            ReferencePatent.model_validate(record) for record in read_rows(data / "effects/zh_dev.jsonl")
        ]
        self.scored = [answer for answer in self.dev if first_kind(answer.effects)]
        self.kinds = [answer.effects[0] for answer in self.scored]

    @cached_property
    def back_file(self) -> list[Event]:
        held_out = [self.data / "effects/zh_dev.jsonl", self.data / "effects/zh_incoming.jsonl"]
        return training_events([self.data / "zh/backfile.jsonl.gz"], held_out)

    @cached_property
    def texts(self) -> list[PatentText]:
        """The scored patents, then 4,000 others."""
        return [*map(text_of, self.scored), *map(text_of, random.Random(0).sample(self.back_file, 4000))]

    def spans(self) -> None:
        labels = read_labels(ENGLISH_DEV_LABELS)
        dev = training_events([self.data / "en/dev.jsonl.gz"])
        phrases, clauses = [], []
        for record in read_rows(self.data / "effects/en_spans.jsonl.gz"):
            event = Event(id=record["patent"], abstract=record["abstract"])
            spans = [(span["start"], span["end"]) for span in record["spans"] if span["label"] == "Effect"]
            phrases.append(ReferencePatent(id=event.id, abstract=event.abstract, spans=spans))
            labelled = LabelledPatent(id=event.id, spans=[(*span, [OTHER]) for span in spans])
            clauses.append(labelled.reference(event))
        sets = {
            "Chinese": self.dev,
            "English": [labels[event.key].reference(event) for event in dev if event.key in labels],
            "TFH phrases": phrases,
            "TFH clauses": clauses,
        }
        row("spans", "method", "precision", "recall", "F1", "ms a patent")
        for name, answers in sets.items():
            self.model = load_effects(Settings())  # It remembers what it has read.
            for method in (self._word_list, self._fei_joint):
                found, seconds = timed(partial(method, [text_of(answer) for answer in answers]))
                score = span_score(zip((answer.spans for answer in answers), found, strict=True))
                row(name, method.__name__.strip("_"), *score, 1000 * seconds / len(answers))

    def _word_list(self, texts: Sequence[PatentText]) -> list[list[Span]]:
        return [
            join_clauses(
                patent.spans, [n for n, clause in enumerate(patent.clauses) if clause.matches.stated]
            )
            for patent in map(self.model.parse, texts)
        ]

    def _fei_joint(self, texts: Sequence[PatentText]) -> list[list[Span]]:
        return [reading.spans for reading in self.model.read(texts)]

    def descriptions(self) -> None:
        row("full texts", "patents", "with an effect in the abstract", "with the description", "ms a patent")
        for language in ("zh", "en"):
            events = training_events([self.data / f"fulltext/{language}.jsonl.gz"])
            documents = [Document("published", event, ViewTerms("", "", ""), None) for event in events]
            found, seconds = timed(partial(read_effects, self.model, documents))
            in_abstract = sum(bool(one.spans) for one in found)
            anywhere = sum(bool(one.mentions) for one in found)
            row(language, len(events), in_abstract, anywhere, 1000 * seconds / len(events))

    def clusters(self) -> None:
        """The map must do at least as well as taking each patent's best kind."""
        found = self.model.read([text_of(answer) for answer in self.scored])
        kinds = [best_kind(self.model, one.mentions[0]) if one.mentions else None for one in found]
        row("the best kind alone", cluster_f(self.kinds, kinds))
        clusters = [effects_of(self.model.first_map, one)[0].cluster for one in found]
        row("the shipped map", cluster_f(self.kinds, clusters))

    def methods(self) -> None:
        row("features", "s", "k-means F", "s", "SOM F", "s", "ERCM-SOM F", "s")
        for name, extract in (
            ("TF-IDF", self._tf_idf),
            ("LDA", self._lda),
            ("whole-text CNN", self._whole_text_cnn()),
            ("FEI-Joint", self._main_effects),
        ):
            features, seconds = timed(extract)
            cells = []
            for cluster in (k_means, plain_som, ercm_som):
                runs = [timed(partial(cluster, unit(features), seed)) for seed in SEEDS]
                scores = [cluster_f(self.kinds, found[: len(self.kinds)].tolist()) for found, _ in runs]
                cells += [float(np.mean(scores)), float(np.mean([spent for _, spent in runs]))]
            row(name, seconds, *cells)

    def _tf_idf(self) -> Vectors:
        weigh = TfidfVectorizer(analyzer=terms_of, sublinear_tf=True, max_features=2000, dtype=np.float32)
        return np.asarray(weigh.fit_transform(whole_text(text) for text in self.texts).toarray())

    def _lda(self) -> Vectors:
        topics = tomotopy.LDAModel(k=50, min_cf=5, seed=0)
        for text in self.texts:
            topics.add_doc(terms_of(whole_text(text)))
        topics.train(100, workers=1)
        return np.array([document.get_topic_dist() for document in topics.docs], np.float32)

    def _whole_text_cnn(self) -> Callable[[], Vectors]:
        """The same CNN and word vectors, trained on the labelled patents' whole text and main kind."""
        torch.manual_seed(0)
        shipped, labels = self.model.network, read_labels(SHIPPED_LABELS)
        network = EffectNetwork(shipped.words.num_embeddings, shipped.kinds)
        network.words.load_state_dict(shipped.words.state_dict())
        network.words.requires_grad_(False)

        def whole(text: PatentText) -> Clause:
            return self.model.clause(whole_text(text))._replace(matches=self.model.words.find([]))

        def features(clauses: Sequence[Clause]) -> torch.Tensor:
            return network.features(clauses, [self.model.clause("")], [0] * len(clauses))

        examples = []
        for event in self.back_file:
            spans = labels[event.key].spans if event.key in labels and labels[event.key].complete else []
            if kinds := [kind for *_, listed in spans for kind in listed if kind != GENERAL]:
                examples.append((whole(text_of(event)), shipped.kinds.index(kinds[0])))

        def loss_at(step: int) -> torch.Tensor:
            clauses, kinds = zip(*random.Random(step).sample(examples, 16), strict=True)
            return functional.cross_entropy(network.kind_logits(features(clauses)), torch.tensor(kinds))

        fit(
            network, torch.optim.AdamW(network.parameters(), 2e-3), loss_at, steps=400, label="whole-text CNN"
        )
        network.requires_grad_(False)
        return lambda: torch.cat(
            [features([*map(whole, texts)]) for texts in batched(self.texts, 32)]
        ).numpy()

    def _main_effects(self) -> Vectors:
        nothing = np.zeros(FEATURES, np.float32)
        return np.stack(
            [one.mentions[0].features if one.mentions else nothing for one in self.model.read(self.texts)]
        )

    def winners(self) -> None:
        points = self._main_effects()
        points = points[points.any(1)]
        row("neurons", "matrix product, ms", "early rejection, ms", "same winner")
        for side in (10, 30):
            neurons = som.fit_som(points, som.grid(side, side))
            plain, seconds = timed(partial(som.winners_by_product, neurons, points))
            early, early_seconds = timed(partial(som.winners_by_early_rejection, neurons, points))
            row(side**2, 1000 * seconds, 1000 * early_seconds, float((plain == early).mean()))

    def streams(self) -> None:
        events = random.Random(0).sample(self.back_file, 10_000)
        readings = self.model.read([text_of(event) for event in events])
        patents = [(event, one) for event, one in zip(events, readings, strict=True) if one.mentions]
        dev = self.model.read([text_of(answer) for answer in self.scored])

        def report(name: str, clusters: ClusterMap, seconds: float) -> None:
            score = cluster_f(self.kinds, [effects_of(clusters, reading)[0].cluster for reading in dev])
            row(name, score, len(clusters.labels), len(clusters.successors), 1000 * seconds / len(patents))

        row(f"{len(patents):,} patents", "F", "clusters", "merges", "ms a patent")
        mentions = [mention for _, reading in patents for mention in reading.mentions]
        report("at once", *timed(partial(ClusterMap.fitted, mentions, len(self.model.first_map.labels))))
        orders = {
            "shuffled": random.Random(0).sample(patents, len(patents)),
            "by IPC": sorted(patents, key=lambda patent: patent[0].ipc),
            "by main effect": sorted(
                patents, key=lambda p: effects_of(self.model.first_map, p[1])[0].cluster or ""
            ),
        }
        for start, first in (("shipped map", self.model.first_map), ("empty map", ClusterMap())):
            for order, ordered in orders.items():
                report(
                    f"{order}, {start}", *timed(partial(stream, first, [reading for _, reading in ordered]))
                )


def stream(first: ClusterMap, readings: Sequence[FoundEffects]) -> ClusterMap:
    """As the keeper does, storing the map after each batch."""
    clusters = first
    recent: deque[Vectors] = deque(maxlen=1024)
    for batch in batched(readings, 256):
        clusters = ClusterMap.from_json(clusters.to_json())
        recent.extend(mention.features for reading in batch for mention in reading.mentions)
        clusters.learn(
            [MapUpdate(reading.mentions, moves_neurons=True, votes=True) for reading in batch], recent
        )
    return clusters


def k_means(points: Vectors, seed: int) -> som.Indices:
    return np.asarray(KMeans(CLUSTERS, random_state=seed).fit_predict(points))


def plain_som(points: Vectors, seed: int) -> som.Indices:
    """One neuron for each cluster."""
    return som.winners_by_product(som.fit_som(points, som.grid(3, CLUSTERS // 3), seed=seed), points)


def ercm_som(points: Vectors, seed: int) -> som.Indices:
    neurons = som.fit_som(points, som.grid(10, 10), seed=seed)
    return som.merge_classes(neurons, points, CLUSTERS)[som.winners_by_product(neurons, points)]


def main() -> None:
    parts = ["spans", "descriptions", "clusters", "methods", "winners", "streams"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=parts, help=", ".join(parts))
    options = parser.parse_args()
    study = Study(options.data)
    for part in options.parts:
        getattr(study, part)()
        print()


if __name__ == "__main__":
    main()
