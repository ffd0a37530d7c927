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

from models.effects.clustering.cluster_map import ClusterMap
from models.effects.extraction.clauses import join_clauses, split_clauses, split_phrases, words_of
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
_WORDING_WEIGHT = 3.0


class PatentText(NamedTuple):
    title: str
    abstract: str


class ParsedPatent(NamedTuple):
    title: Clause
    spans: list[Span]
    clauses: list[Clause]


class _Statement(NamedTuple):
    """An effect clause, or one item of a clause that lists several effects."""

    owner: int
    span: Span
    clause: Clause
    weight: float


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
        self.words = words
        self.name = "effects"
        self.first_map = ClusterMap()
        """The cluster map that a new index starts with."""
        self._ids = {word: number for number, word in enumerate(vocabulary)}
        # In one process, the keeper asks for the texts that the pipeline has just read.
        self._recent: LRUCache[int, FoundEffects] = LRUCache(2048)

    def clause(self, text: str) -> Clause:
        words, ids, unknown = words_of(text[:_MAX_CLAUSE_LENGTH]), [], self._ids[UNKNOWN]
        for word in words:
            parts = (word,) if word in self._ids or word < "\u3400" else word
            ids += [self._ids.get(part, unknown) for part in parts]
        return Clause(text, words, ids or [unknown], self.words.find(words))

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
        parsed = [self.parse(text) for text in texts]
        readings = [FoundEffects([], []) for _ in texts]
        if not (abstracts := [patent.clauses for patent in parsed if patent.clauses]):
            return readings
        effect, main = self.network.mark(abstracts)
        outputs = zip(effect.sigmoid().tolist(), main.clamp(-30, 30).exp().tolist(), strict=True)
        statements: list[_Statement] = []
        for owner, (text, patent) in enumerate(zip(texts, parsed, strict=True)):
            chosen = []
            for place, (probability, weight) in enumerate(islice(outputs, len(patent.clauses))):
                clause = patent.clauses[place]
                if probability > (
                    _MIN_PROBABILITY_IF_LISTED if clause.matches.stated else _MIN_PROBABILITY
                ) or _own(clause):
                    chosen.append(place)
                    whole = _Statement(owner, patent.spans[place], clause, weight * probability)
                    statements += self._items(whole, text.abstract)
            readings[owner].spans.extend(join_clauses(patent.spans, chosen))
        if statements:
            self._add_mentions(readings, statements, [patent.title for patent in parsed])
        return readings

    def _items(self, whole: _Statement, abstract: str) -> list[_Statement]:
        if len({attribute.kind for attribute in whole.clause.matches.stated}) < 2:
            return [whole]
        return [
            _Statement(
                whole.owner, (start, end), self.clause(abstract[start:end]), whole.weight / (place + 1)
            )
            for place, (start, end) in enumerate(split_phrases(abstract, whole.span))
        ]

    def _add_mentions(
        self, readings: list[FoundEffects], statements: list[_Statement], titles: list[Clause]
    ) -> None:
        """Gather each patent's statements by kind, and rank the kinds by the weight of their statements."""
        clauses = [statement.clause for statement in statements]
        raw = self.network.features(clauses, titles, [statement.owner for statement in statements])
        features, probabilities = raw.numpy(), self.network.kind_logits(raw).softmax(1).numpy()
        kinds: list[dict[str, list[int]]] = [defaultdict(list) for _ in readings]
        weights = np.array([statement.weight for statement in statements], np.float32) + 1e-20
        votes = np.zeros((len(readings), probabilities.shape[1]), np.float32)
        for row, statement in enumerate(statements):
            kind = self.network.kinds[probabilities[row].argmax()]
            if own := _own(statement.clause):
                kind, features[row] = own.kind, direction(own.kind)
            elif kind == GENERAL and not unlisted_label(statement.clause.words):
                features[row] = direction(OTHER)
            elif not statement.clause.matches.named:
                # Add the wording where the kind is uncertain, so that similar clauses can form a new cluster.
                doubt = 1 if kind in (OTHER, GENERAL) else (1 - probabilities[row].max()) ** 2
                features[row, :WORD_WIDTH] += _WORDING_WEIGHT * doubt * self._wording(statement.clause)
            kinds[statement.owner][kind].append(row)
            votes[statement.owner] += weights[row] * probabilities[row]
        for reading, found, vote in zip(readings, kinds, votes.tolist(), strict=True):
            if len(found) > 1:
                found.pop(GENERAL, None)
            vote_of = dict(zip(self.network.kinds, vote, strict=True))
            for kind, rows in sorted(found.items(), key=lambda item: -vote_of.get(item[0], np.inf)):
                rows.sort(key=lambda row: -weights[row])
                named = [a.label for row in rows for a in clauses[row].matches.stated if a.kind == kind]
                label = named[0] if named else unlisted_label(clauses[rows[0]].words)
                centre = unit(weights[rows] / weights[rows[0]] @ unit(features[rows]))
                reading.mentions.append(
                    EffectMention(centre, sorted(statements[row].span for row in rows), label)
                )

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
        save_weights(path, tensors, metadata)

    @classmethod
    def load(cls, path: Path, settings: Settings) -> "EffectModel":
        tensors, metadata = load_weights(path)
        vocabulary, base = metadata["vocabulary"].split("\n"), metadata["encoder"]
        encoder = encoder_to_tune(settings, base, download=False) if base else None
        network = EffectNetwork(len(vocabulary), json.loads(metadata["kinds"]), encoder)
        # An encoder's frozen weights are not stored.
        network.load_state_dict(tensors, strict=encoder is None)
        model = cls(network, vocabulary, WordList(settings.effect_words))
        model.name = weights_id(path) + (
            f"+{checksum(settings.effect_words)[:6]}" if settings.effect_words else ""
        )
        model.first_map = ClusterMap.from_json(metadata["map"])
        return model
