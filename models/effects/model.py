"""FEI-Joint at work: from a title and an abstract to effect spans, and features for each effect."""

import json
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from cachetools import LRUCache

from models.effects.clauses import join_clauses, split_clauses, split_phrases, words_of
from models.effects.cluster_map import ClusterMap
from models.effects.network import UNKNOWN, WORD_WIDTH, Clause, EffectNetwork
from models.effects.space import GENERAL, OTHER, Finding, Reading, Vectors, direction, unit
from models.effects.words import Attribute, WordList, unlisted_label
from models.encoder import Encoder, load_encoder
from models.store import checksum, load_weights, save_weights, weights_id
from schemas.effects import Span
from schemas.settings import Settings

LONGEST_ABSTRACT = 20_000
_LONGEST_CLAUSE = 400
_CHARACTERS_A_PASS = 12_000
# For calibrated chances, the threshold with the best F1 is half that F1.
_LEAST_CHANCE = 0.43
# The word list overrides a "no" only where the classifier is in doubt. Chosen on held-out labels.
_LISTED_CHANCE = 0.3
_WORDING_WEIGHT = 3.0


class Text(NamedTuple):
    title: str
    abstract: str


class Parsed(NamedTuple):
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
    return next((attribute for attribute in clause.mentions.stated if attribute.own), None)


class EffectModel:
    def __init__(self, network: EffectNetwork, vocabulary: Sequence[str], words: WordList) -> None:
        self.network = network.eval()
        self.words = words
        self.name = "effects"
        self.first_map = ClusterMap()
        """Where an index with no map of its own starts."""
        self._ids = {word: number for number, word in enumerate(vocabulary)}
        # In one process, the keeper asks for the texts that the pipeline has just read.
        self._recent: LRUCache[int, Reading] = LRUCache(2048)

    def clause(self, text: str) -> Clause:
        words, ids, unknown = words_of(text[:_LONGEST_CLAUSE]), [], self._ids[UNKNOWN]
        for word in words:
            parts = (word,) if word in self._ids or word < "\u3400" else word
            ids += [self._ids.get(part, unknown) for part in parts]
        return Clause(text, words, ids or [unknown], self.words.find(words))

    def parse(self, text: Text) -> Parsed:
        spans = split_clauses(text.abstract[:LONGEST_ABSTRACT])
        return Parsed(self.clause(text.title), spans, [self.clause(text.abstract[a:b]) for a, b in spans])

    def read(self, texts: Sequence[Text]) -> list[Reading]:
        readings = {text: self._recent.get(hash(text)) for text in texts}
        unread = [text for text, reading in readings.items() if reading is None]
        batch: list[Text] = []
        characters = 0
        for place, text in enumerate(unread, 1):
            batch.append(text)
            characters += len(text.title) + len(text.abstract)
            if characters > _CHARACTERS_A_PASS or place == len(unread):
                for done, reading in zip(batch, self._read(batch), strict=True):
                    readings[done] = self._recent[hash(done)] = reading
                batch, characters = [], 0
        return [readings[text] or Reading([], []) for text in texts]

    @torch.inference_mode()
    def _read(self, texts: Sequence[Text]) -> list[Reading]:
        parsed = [self.parse(text) for text in texts]
        readings = [Reading([], []) for _ in texts]
        if not (abstracts := [patent.clauses for patent in parsed if patent.clauses]):
            return readings
        effect, main = self.network.mark(abstracts)
        verdicts = zip(effect.sigmoid().tolist(), main.clamp(-30, 30).exp().tolist(), strict=True)
        statements: list[_Statement] = []
        for owner, (text, patent) in enumerate(zip(texts, parsed, strict=True)):
            chosen = []
            for place, (chance, weight) in enumerate(islice(verdicts, len(patent.clauses))):
                clause = patent.clauses[place]
                if chance > (_LISTED_CHANCE if clause.mentions.stated else _LEAST_CHANCE) or _own(clause):
                    chosen.append(place)
                    whole = _Statement(owner, patent.spans[place], clause, weight * chance)
                    statements += self._items(whole, text.abstract)
            readings[owner].spans.extend(join_clauses(patent.spans, chosen))
        if statements:
            self._add_findings(readings, statements, [patent.title for patent in parsed])
        return readings

    def _items(self, whole: _Statement, abstract: str) -> list[_Statement]:
        if len({attribute.kind for attribute in whole.clause.mentions.stated}) < 2:
            return [whole]
        return [
            _Statement(
                whole.owner, (start, end), self.clause(abstract[start:end]), whole.weight / (place + 1)
            )
            for place, (start, end) in enumerate(split_phrases(abstract, whole.span))
        ]

    def _add_findings(
        self, readings: list[Reading], statements: list[_Statement], titles: list[Clause]
    ) -> None:
        """Gather each patent's statements by kind, and rank the kinds by the weight of their statements."""
        clauses = [statement.clause for statement in statements]
        raw = self.network.features(clauses, titles, [statement.owner for statement in statements])
        features, chances = raw.numpy(), self.network.kind_logits(raw).softmax(1).numpy()
        kinds: list[dict[str, list[int]]] = [defaultdict(list) for _ in readings]
        weights = np.array([statement.weight for statement in statements], np.float32) + 1e-20
        votes = np.zeros((len(readings), chances.shape[1]), np.float32)
        for row, statement in enumerate(statements):
            kind = self.network.kinds[chances[row].argmax()]
            if own := _own(statement.clause):
                kind, features[row] = own.kind, direction(own.kind)
            elif kind == GENERAL and not unlisted_label(statement.clause.words):
                features[row] = direction(OTHER)
            elif not statement.clause.mentions.named:
                # What the network cannot place lies by its wording, so that its like can found a cluster.
                doubt = 1 if kind in (OTHER, GENERAL) else (1 - chances[row].max()) ** 2
                features[row, :WORD_WIDTH] += _WORDING_WEIGHT * doubt * self._wording(statement.clause)
            kinds[statement.owner][kind].append(row)
            votes[statement.owner] += weights[row] * chances[row]
        for reading, found, vote in zip(readings, kinds, votes.tolist(), strict=True):
            if len(found) > 1:
                found.pop(GENERAL, None)
            state = dict(zip(self.network.kinds, vote, strict=True))
            for kind, rows in sorted(found.items(), key=lambda item: -state.get(item[0], np.inf)):
                rows.sort(key=lambda row: -weights[row])
                named = [a.label for row in rows for a in clauses[row].mentions.stated if a.kind == kind]
                label = named[0] if named else unlisted_label(clauses[rows[0]].words)
                centre = unit(weights[rows] / weights[rows[0]] @ unit(features[rows]))
                reading.findings.append(Finding(centre, sorted(statements[row].span for row in rows), label))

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
