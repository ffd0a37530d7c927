"""FEI-Joint: from a title and an abstract to effect spans, and features for each effect."""

import json
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from cachetools import LRUCache
from scipy.special import expit, softmax

from models.effects.clustering.cluster_map import ClusterMap
from models.effects.extraction.clauses import join_clauses, split_clauses, split_phrases, words_of
from models.effects.extraction.linear import LinearModels
from models.effects.extraction.network import UNKNOWN, WORD_WIDTH, Clause, EffectNetwork
from models.effects.extraction.words import Attribute, WordList, unlisted_label
from models.effects.space import GENERAL, OTHER, EffectMention, FoundEffects, Vectors, direction, unit
from models.encoder import Encoder, load_encoder
from models.store import checksum, load_weights, save_weights, weights_id
from schemas.effects import Span
from schemas.settings import Settings

MAX_ABSTRACT_LENGTH = 20_000
_MAX_CLAUSE_LENGTH = 400
_CHARACTERS_PER_PASS = 12_000
# For calibrated probabilities, the threshold with the best F1 is half that F1.
_MIN_PROBABILITY = 0.43
# The word list overrides a "no" only where the classifier is in doubt. Chosen on held-out labels.
_MIN_PROBABILITY_IF_LISTED = 0.3
_MIN_PROBABILITY_IF_STRICT = 0.8
_WORDING_WEIGHT = 3.0


class PatentText(NamedTuple):
    title: str
    abstract: str
    strict: bool = False
    """Mark only the surest clauses, in text that is less like the training abstracts."""


class ParsedPatent(NamedTuple):
    title: Clause
    spans: list[Span]
    clauses: list[Clause]


class _Statement(NamedTuple):
    """An effect clause, or one item of a clause that lists several effects."""

    span: Span
    clause: Clause
    weight: float
    """How likely it is the patent's main effect, on any scale."""


def encoder_to_tune(settings: Settings, base: str, *, download: bool) -> Encoder:
    """A private copy for the clause classifier, in full precision."""
    wanted = settings.model_copy(update={"encoder": base, "precision": "fp32", "device": "cpu"})
    encoder = load_encoder(wanted, download=download)
    for name, weight in encoder.network.named_parameters():
        weight.requires_grad_("embeddings" not in name)
    return encoder


def _own(clause: Clause) -> Attribute | None:
    return next((attribute for attribute in clause.matches.stated if attribute.own), None)


class EffectModel:
    def __init__(self, network: EffectNetwork, vocabulary: Sequence[str], words: WordList) -> None:
        self.network = network.eval()
        self.linear = LinearModels.empty(len(network.kinds))
        self.words = words
        self.name = "effects"
        self.first_map = ClusterMap()
        """The cluster map that a new index starts with."""
        self._ids = {word: number for number, word in enumerate(vocabulary)}
        # In one process, the keeper asks for the texts that the pipeline has just read.
        self._recent: LRUCache[int, FoundEffects] = LRUCache(2048)

    def clause(self, text: str) -> Clause:
        words = words_of(text[:_MAX_CLAUSE_LENGTH])
        ids = [number for word in words for number in self._ids_of(word)]
        return Clause(text, words, ids or [self._ids[UNKNOWN]], self.words.find(words))

    def _ids_of(self, word: str) -> list[int]:
        """A Chinese word that the vocabulary lacks is read as its characters."""
        parts = (word,) if word in self._ids or word < "\u3400" else word
        return [self._ids.get(part, self._ids[UNKNOWN]) for part in parts]

    def word_vector(self, word: str) -> Vectors:
        """A unit vector, or zero for an unknown word."""
        known = [number for number in self._ids_of(word) if number != self._ids[UNKNOWN]]
        return unit(self.network.words.weight.detach().numpy()[known].sum(0))

    def parse(self, text: PatentText) -> ParsedPatent:
        spans = split_clauses(text.abstract[:MAX_ABSTRACT_LENGTH])
        return ParsedPatent(
            self.clause(text.title), spans, [self.clause(text.abstract[a:b]) for a, b in spans]
        )

    def read(self, texts: Sequence[PatentText]) -> list[FoundEffects]:
        readings = {text: self._recent.get(hash(text)) for text in texts}
        unread = [text for text, reading in readings.items() if reading is None]
        batch: list[PatentText] = []
        characters = 0
        for place, text in enumerate(unread, 1):
            batch.append(text)
            characters += len(text.title) + len(text.abstract)
            if characters > _CHARACTERS_PER_PASS or place == len(unread):
                for done, reading in zip(batch, self._read(batch), strict=True):
                    readings[done] = self._recent[hash(done)] = reading
                batch, characters = [], 0
        return [readings[text] or FoundEffects([], []) for text in texts]

    @torch.inference_mode()
    def _read(self, texts: Sequence[PatentText]) -> list[FoundEffects]:
        patents = [self.parse(text) for text in texts]
        scores = iter(self.score_clauses(patents))
        readings, statements = [], []
        for text, patent in zip(texts, patents, strict=True):
            chosen, stated = [], []
            for place, (probability, weight) in enumerate(islice(scores, len(patent.clauses))):
                clause = patent.clauses[place]
                needed = _MIN_PROBABILITY_IF_LISTED if clause.matches.stated else _MIN_PROBABILITY
                if text.strict:
                    needed = _MIN_PROBABILITY_IF_STRICT
                if probability > needed or _own(clause):
                    chosen.append(place)
                    whole = _Statement(patent.spans[place], clause, weight * probability)
                    stated += self._items(whole, text.abstract)
            readings.append(FoundEffects(join_clauses(patent.spans, chosen), []))
            statements.append(stated)
        if any(statements):
            self._add_mentions(readings, statements, [patent.title for patent in patents])
        return readings

    @torch.inference_mode()
    def score_clauses(self, patents: Sequence[ParsedPatent]) -> list[tuple[float, float]]:
        """For each clause: the probability that it states an effect, and its weight as the main one."""
        abstracts = [patent.clauses for patent in patents if patent.clauses]
        if not abstracts:
            return []
        effect, main = (self.linear.network_share * logits.numpy() for logits in self.network.mark(abstracts))
        effect += self.linear.effect_logits([clause for abstract in abstracts for clause in abstract])
        return list(zip(expit(effect).tolist(), np.exp(main.clip(-30, 30)).tolist(), strict=True))

    def _items(self, whole: _Statement, abstract: str) -> list[_Statement]:
        """A clause that lists effects of several kinds becomes one statement for each item."""
        if len({attribute.kind for attribute in whole.clause.matches.stated}) < 2:
            return [whole]
        return [
            _Statement((start, end), self.clause(abstract[start:end]), whole.weight / (place + 1))
            for place, (start, end) in enumerate(split_phrases(abstract, whole.span))
        ]

    def _add_mentions(
        self, readings: list[FoundEffects], statements: list[list[_Statement]], titles: list[Clause]
    ) -> None:
        clauses_of = [[statement.clause for statement in stated] for stated in statements]
        clauses = [clause for own in clauses_of for clause in own]
        owners = np.repeat(np.arange(len(titles)), [len(own) for own in clauses_of])
        features = self.network.features(clauses, titles, owners.tolist())
        logits = self.linear.network_share * self.network.kind_logits(features).numpy()
        probabilities = softmax(logits + self.linear.kind_logits(clauses), axis=1)
        patents = [[title, *own] for title, own in zip(titles, clauses_of, strict=True)]
        priors = np.exp(self.linear.main_logits(patents))
        for owner, reading in enumerate(readings):
            if stated := statements[owner]:
                rows = owners == owner
                mentions = self._mentions(stated, features.numpy()[rows], probabilities[rows], priors[owner])
                reading.mentions.extend(mentions)

    def _mentions(
        self, statements: list[_Statement], features: Vectors, probabilities: Vectors, prior: Vectors
    ) -> list[EffectMention]:
        """Group one patent's statements by kind, with the main kind first."""
        weights = np.array([statement.weight for statement in statements], np.float32) + 1e-20
        votes = dict(zip(self.network.kinds, (weights @ probabilities * prior).tolist(), strict=True))
        rows_of: dict[str, list[int]] = defaultdict(list)
        for row in np.argsort(-weights, kind="stable").tolist():
            clause = statements[row].clause
            kind = self.network.kinds[probabilities[row].argmax()]
            if own := _own(clause):
                kind = own.kind
            features[row] = self._place(clause, kind, features[row], probabilities[row].max())
            rows_of[kind].append(row)
        if len(rows_of) > 1:
            rows_of.pop(GENERAL, None)

        mentions = []
        # A kind from the office's word list that the networks do not know has no vote, and comes first.
        for kind in sorted(rows_of, key=lambda kind: -votes.get(kind, np.inf)):
            rows = rows_of[kind]
            clauses = [statements[row].clause for row in rows]
            listed = [found for clause in clauses for found in clause.matches.stated if found.kind == kind]
            label = listed[0].label if listed else unlisted_label(clauses[0].words)
            centre = unit(weights[rows] / weights[rows[0]] @ unit(features[rows]))
            mentions.append(EffectMention(centre, sorted(statements[row].span for row in rows), label))
        return mentions

    def _place(self, clause: Clause, kind: str, features: Vectors, probability: float) -> Vectors:
        """The CNN's features, moved towards the kind that all the models together chose."""
        if _own(clause):
            return direction(kind)
        if kind == GENERAL and not unlisted_label(clause.words):
            return direction(OTHER)
        named = kind not in (OTHER, GENERAL)
        placed = unit(features + direction(kind)) if named else features.copy()
        if not clause.matches.named:
            # Add the wording where the kind is uncertain, so that similar clauses can form a new cluster.
            doubt = (1 - probability) ** 2 if named else 1
            placed[:WORD_WIDTH] += _WORDING_WEIGHT * doubt * self._wording(clause)
        return placed

    def _wording(self, clause: Clause) -> Vectors:
        # The vocabulary is in order of frequency, and rare words say the most.
        idf = np.log1p(np.array(clause.ids, np.float32)) ** 3
        return unit(idf @ self.network.words.weight.detach().numpy()[clause.ids])

    def save(self, path: Path, *, base: str = "") -> None:
        """`base` names the encoder under the clause classifier, if there is one."""
        tensors = {
            name: weight.half() for name, weight in self.network.named_parameters() if weight.requires_grad
        }
        metadata = {
            "encoder": base,
            "vocabulary": "\n".join(self._ids),
            "kinds": json.dumps(self.network.kinds),
            "map": self.first_map.to_json(),
        }
        metadata["terms"] = "\n".join(self.linear.term_ids)
        save_weights(path, tensors | self.linear.tensors(), metadata)

    @classmethod
    def load(cls, path: Path, settings: Settings) -> "EffectModel":
        tensors, metadata = load_weights(path)
        vocabulary, base = metadata["vocabulary"].split("\n"), metadata["encoder"]
        encoder = encoder_to_tune(settings, base, download=False) if base else None
        network = EffectNetwork(len(vocabulary), json.loads(metadata["kinds"]), encoder)
        # An encoder's frozen weights are not stored.
        of_network = {name: tensor for name, tensor in tensors.items() if not name.startswith("linear.")}
        network.load_state_dict(of_network, strict=encoder is None)
        model = cls(network, vocabulary, WordList(settings.effect_words))
        # Models trained by the first release have only the networks.
        if terms := metadata.get("terms"):
            model.linear = LinearModels.from_tensors(terms.split("\n"), tensors)
        model.name = weights_id(path) + (
            f"+{checksum(settings.effect_words)[:6]}" if settings.effect_words else ""
        )
        model.first_map = ClusterMap.from_json(metadata["map"])
        return model
