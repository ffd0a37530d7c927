"""Trains the networks and the linear models on labelled clauses, then fits the first map."""

import hashlib
import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from models.effects.clustering.cluster_map import MIN_MEMBERS, ClusterMap
from models.effects.extraction.clauses import words_of
from models.effects.extraction.labels import LabelledPatent
from models.effects.extraction.linear import LinearModels
from models.effects.extraction.model import EffectModel, ParsedPatent, PatentText
from models.effects.extraction.network import PADDING, UNKNOWN, WORD_WIDTH, Clause, EffectNetwork
from models.effects.extraction.teacher import Teacher
from models.effects.extraction.words import WordList
from models.effects.space import GENERAL, OTHER, EffectMention, direction
from models.encoder import Encoder
from models.training import fit
from schemas.batches import batched
from schemas.errors import InvalidInputError
from schemas.text.normalise import language_of

Item = TypeVar("Item")

VOCABULARY = 18_000
_PATENTS_PER_STEP = 32
_PARTLY_LABELLED_PER_STEP = 6
_TEACHER_LABELLED_PER_STEP = 20
# The teacher reads only this share of the clauses: those that the linear model finds likeliest to be effects.
_CANDIDATE_SHARE = 0.13
_TEXTS_FOR_TEACHER = 25_000
_LISTED_PER_STEP = 48
_LISTED_PER_KIND = 600
_MAPPED_PER_KIND = 400
_TEXTS_MINED = 20_000
_TEXTS_MAPPED = 8000
_MIN_COSINE_TO_KIND = 0.7


class Example(NamedTuple):
    patent: ParsedPatent
    kinds: list[list[str] | None]
    """For each clause. Empty: it is no effect. None: the labels do not say."""
    targets: list[float | None]
    """For each clause, the probability that it states an effect, from the labels or the teacher."""
    main: str | None


class LabelledClause(NamedTuple):
    title: Clause
    clause: Clause
    kinds: list[str]


def predicted_labels(model: EffectModel, texts: Mapping[str, PatentText]) -> dict[str, LabelledPatent]:
    """A trained model's readings, to stand in for labels that an office lacks."""
    labels = {}
    for key, reading in zip(texts, model.read(list(texts.values())), strict=True):
        spans = [
            (*span, [best_kind(model, mention)]) for mention in reading.mentions for span in mention.spans
        ]
        labels[key] = LabelledPatent(id=key, spans=[*spans, *((*span, [GENERAL]) for span in reading.spans)])
    return labels


def best_kind(model: EffectModel, mention: EffectMention) -> str:
    return max(model.network.kinds, key=lambda kind: float(direction(kind) @ mention.features))


def _vocabulary(texts: Sequence[PatentText]) -> list[str]:
    """Commonest first. Characters are counted too, since a rare Chinese word is read as its characters."""
    counts: Counter[str] = Counter()
    for text in tqdm(texts, "effects: counting words", mininterval=2):
        counts.update(set(words_of(f"{text.title}. {text.abstract}")))
    for word, count in list(counts.items()):
        if word >= "\u3400" and len(word) > 1:
            counts.update(dict.fromkeys(word, min(count, 3)))
    return [PADDING, UNKNOWN, *sorted(counts, key=lambda word: (-counts[word], word))[: VOCABULARY - 2]]


def _first_vectors(vocabulary: Sequence[str], encoder: Encoder) -> Tensor:
    """The encoder's view of each word, which puts both languages in one space, cut to its main components."""
    vectors = torch.from_numpy(encoder.embed(vocabulary[2:]))
    chinese = torch.tensor([word >= "\u3400" for word in vocabulary[2:]])
    for language in (chinese, ~chinese):
        vectors[language] -= vectors[language].mean(0)
    strengths, axes = torch.linalg.eigh(vectors.T @ vectors)
    reduced = (vectors @ axes / strengths.clamp(min=1e-6) ** 0.25)[:, -WORD_WIDTH:]
    return functional.pad(
        functional.normalize(reduced) * 0.5 * WORD_WIDTH**0.5, (0, WORD_WIDTH - reduced.shape[1], 2, 0)
    )


def _listed(model: EffectModel, texts: Sequence[PatentText]) -> list[LabelledClause]:
    """Closing clauses in which the word list finds exactly one kind, evenly over kinds and languages."""
    found: dict[tuple[str, bool], list[LabelledClause]] = defaultdict(list)
    for text in tqdm(texts, "effects: applying the word list", mininterval=2):
        patent = model.parse(
            PatentText(text.title, text.abstract[-250:] if text.abstract.isascii() else text.abstract[-80:])
        )
        for clause in patent.clauses[1:]:
            kinds = {attribute.kind for attribute in clause.matches.named}
            if clause.matches.stated and len(kinds) == 1:
                kind = kinds.pop()
                found[kind, clause.text.isascii()].append(LabelledClause(patent.title, clause, [kind]))
    return [stated for group in found.values() for stated in group[:_LISTED_PER_KIND]]


def _loss(network: EffectNetwork, examples: Sequence[Example], extra: Sequence[LabelledClause]) -> Tensor:
    effect, main = network.mark([example.patent.clauses for example in examples])
    judged = [
        (owner, clause, kinds)
        for owner, example in enumerate(examples)
        for clause, kinds in zip(example.patent.clauses, example.kinds, strict=True)
    ]
    known = [target for example in examples for target in example.targets]
    # Longer clauses count for more, as they do in a score over characters.
    weights = torch.tensor([len(clause.ids) ** 0.5 / 3 for _, clause, _ in judged])
    weights *= torch.tensor([target is not None for target in known])
    truth = torch.tensor([target or 0.0 for target in known])
    loss = 4 * functional.binary_cross_entropy_with_logits(effect, truth, weights)

    rows = [row for row, (*_, kinds) in enumerate(judged) if kinds]
    stated = [judged[row] for row in rows] + [
        (len(examples) + n, one.clause, one.kinds) for n, one in enumerate(extra)
    ]
    if not stated:
        return loss
    titles = [example.patent.title for example in examples] + [one.title for one in extra]
    features = network.features([clause for _, clause, _ in stated], titles, [owner for owner, *_ in stated])
    targets = np.zeros((len(stated), len(network.kinds)), np.float32)
    for target, (*_, kinds) in zip(targets, stated, strict=True):
        for place, kind in enumerate(kinds or ()):
            target[network.kinds.index(kind)] += 2 if place == 0 else 1
    shares = functional.normalize(torch.from_numpy(targets), 1)
    probabilities = network.kind_logits(features).log_softmax(1)
    off_target = 1 - functional.cosine_similarity(features, shares @ network.directions)
    loss = loss + (off_target - (shares * probabilities).sum(1)).mean()

    # The main kind, as the attention-weighted vote of a patent's effect clauses.
    for owner, example in enumerate(examples):
        if example.main:
            own = [place for place, row in enumerate(rows) if judged[row][0] == owner]
            attention = main[[rows[place] for place in own]].log_softmax(0)
            vote = (attention + probabilities[own, network.kinds.index(example.main)]).logsumexp(0)
            loss = loss - 0.5 * vote / len(examples)
    return loss


def _example(model: EffectModel, text: PatentText, labelled: LabelledPatent) -> Example:
    patent = model.parse(text)
    kinds = labelled.kinds_of(patent.spans)
    named = [kind for *_, listed in labelled.spans for kind in listed if kind != GENERAL]
    targets = [None if found is None else float(bool(found)) for found in kinds]
    return Example(patent, kinds, targets, named[0] if named and labelled.complete and any(kinds) else None)


def _is_english(example: Example) -> bool:
    return language_of(" ".join(clause.text for clause in example.patent.clauses)) == "en"


def _unlabelled_english(model: EffectModel, texts: Sequence[PatentText]) -> list[Example]:
    english = [text for text in texts if language_of(text.abstract) == "en"]
    chosen = random.Random(0).sample(english, min(len(english), _TEXTS_FOR_TEACHER))
    nothing_judged = LabelledPatent(id="", spans=[], complete=False)
    return [_example(model, text, nothing_judged) for text in chosen]


def _candidates(linear: LinearModels, clauses: Sequence[Clause]) -> list[bool]:
    logits = np.concatenate([linear.effect_logits(batch) for batch in batched(clauses, 5000)])
    likely: list[bool] = (logits >= np.quantile(logits, 1 - _CANDIDATE_SHARE)).tolist()
    return likely


def _label_with_teacher(
    teacher: Teacher, linear: LinearModels, english: Sequence[Example], checkpoint: Path | None
) -> None:
    """Tune the teacher on the targets that the examples have, and fill in the others."""
    slots = [(example, place) for example in english for place in range(len(example.targets))]
    clauses = [example.patent.clauses[place] for example, place in slots]
    labelled, unlabelled = [], []
    for (example, place), clause, likely in zip(slots, clauses, _candidates(linear, clauses), strict=True):
        target = example.targets[place]
        if target is None:
            example.targets[place] = 0.0
            if likely:
                unlabelled.append((example, place, clause.text))
        elif target or likely:
            labelled.append((clause.text, bool(target)))
    teacher.tune(labelled, checkpoint)
    probabilities = teacher.probabilities([text for *_, text in unlabelled])
    for example, place, text in unlabelled:
        example.targets[place] = probabilities[text]


def _fit_linear(
    examples: Sequence[Example], listed: Sequence[LabelledClause], kinds: list[str]
) -> LinearModels:
    effects, stated, mains = [], [], []
    for example in examples:
        judged = list(zip(example.patent.clauses, example.kinds, strict=True))
        targets = zip(example.patent.clauses, example.targets, strict=True)
        effects += [(clause, target > 0.5) for clause, target in targets if target is not None]
        own = [(clause, kinds.index(found[0])) for clause, found in judged if found]
        stated += own
        if example.main:
            mains.append(([example.patent.title, *(clause for clause, _ in own)], kinds.index(example.main)))
    stated += [(one.clause, kinds.index(one.kinds[0])) for one in listed]
    return LinearModels.fitted(effects, stated, mains, len(kinds))


def fit_first_map(model: EffectModel, texts: Sequence[PatentText]) -> ClusterMap:
    """From clear cases, with common kinds thinned, so that each rare kind gets neurons of its own."""
    by_kind = defaultdict(list)
    for start in tqdm(range(0, len(texts), 500), "effects: mapping", mininterval=2):
        for reading in model.read(texts[start : start + 500]):
            for mention in reading.mentions:
                kind = best_kind(model, mention)
                if direction(kind) @ mention.features > _MIN_COSINE_TO_KIND:
                    by_kind[kind].append(mention)
    mentions = [mention for group in by_kind.values() for mention in group[:_MAPPED_PER_KIND]]
    count = sum(len(group) >= MIN_MEMBERS for group in by_kind.values())
    if not count:
        raise InvalidInputError("these patents state too few effects to map: train on a larger back file")
    return ClusterMap.fitted(mentions, count)


def train_effects(
    texts: Mapping[str, PatentText],
    labels: Mapping[str, LabelledPatent],
    words: WordList,
    encoder: Encoder,
    *,
    epochs: int,
    tune_encoder: bool = False,
    teacher_folder: Path | None = None,
    checkpoint: Path | None = None,
) -> EffectModel:
    """`texts` and `labels` go by document key. The encoder gives the first word vectors."""
    torch.manual_seed(0)
    sample = random.Random(0).sample(list(texts.values()), min(len(texts), _TEXTS_MINED))
    labelled = [(texts[key], label) for key, label in labels.items() if key in texts]
    kinds = {kind for _, label in labelled for *_, listed in label.spans for kind in listed}
    kinds |= {attribute.kind for attribute in words.attributes} | {OTHER, GENERAL}
    vocabulary = _vocabulary(sample)
    network = EffectNetwork(len(vocabulary), sorted(kinds), encoder if tune_encoder else None)
    network.words.weight.data = _first_vectors(vocabulary, encoder)
    model = EffectModel(network, vocabulary, words)

    examples = [example for pair in labelled if (example := _example(model, *pair)).patent.clauses]
    whole = [example for example in examples if None not in example.kinds]
    partial = [example for example in examples if None in example.kinds]
    listed = _listed(model, sample)
    from_teacher: list[Example] = []
    if teacher_folder:
        unlabelled = _unlabelled_english(model, [text for key, text in texts.items() if key not in labels])
        english = [*filter(_is_english, examples), *unlabelled]
        if not any(any(example.targets) for example in english):
            raise InvalidInputError("a teacher needs English patents whose effects are labelled")
        linear = _fit_linear(examples, listed, network.kinds)
        teacher_checkpoint = checkpoint and checkpoint.with_suffix(".teacher")
        _label_with_teacher(Teacher(teacher_folder), linear, english, teacher_checkpoint)
        # An abstract with no clause near an effect would teach little.
        from_teacher = [one for one in unlabelled if any(target and target > 0.1 for target in one.targets)]

    def loss_at(step: int) -> Tensor:
        def some(items: Sequence[Item], count: int) -> list[Item]:
            return random.Random(step).sample(items, min(count, len(items)))

        batch = some(whole, _PATENTS_PER_STEP) + some(partial, _PARTLY_LABELLED_PER_STEP)
        batch += some(from_teacher, _TEACHER_LABELLED_PER_STEP)
        return _loss(network, batch, some(listed, _LISTED_PER_STEP))

    tuned = {id(weight) for weight in network.reader.parameters()} if tune_encoder else set()
    trained = [weight for weight in network.parameters() if weight.requires_grad]
    groups = [
        {"params": [weight for weight in trained if id(weight) not in tuned], "lr": 3e-3},
        {"params": [weight for weight in trained if id(weight) in tuned], "lr": 5e-5},
    ]
    fit(
        network,
        torch.optim.AdamW(groups, weight_decay=0.02, fused=True),
        loss_at,
        steps=max(epochs * len(whole) // _PATENTS_PER_STEP, epochs),
        label="effects",
        checkpoint=checkpoint,
        fingerprint=hashlib.sha256(
            repr((vocabulary, labelled, network.kinds, tune_encoder, teacher_folder)).encode()
        ).hexdigest(),
    )
    model.linear = _fit_linear([*examples, *from_teacher], listed, network.kinds)
    model.first_map = fit_first_map(
        model, [*dict.fromkeys([text for text, _ in labelled] + sample)][:_TEXTS_MAPPED]
    )
    return model
