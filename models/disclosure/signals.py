"""What the judge is told about a feature and a passage: numbers for each word, and for the pair."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from models.disclosure.features import Feature
from models.disclosure.passages import Candidate, SplitDocument
from models.disclosure.quantities import are_met, quantities_of
from models.disclosure.thesaurus import known_relations
from models.disclosure.vocabulary import IDF, OPENING_RATE, REPEAT_RATE, Floats, Vocabulary, WordSet
from models.disclosure.words import Word, is_chinese, plain, stems_of, words_of
from schemas.text.normalise import language_of

_CLOSE_MATCH = 0.75
_IN_LIST = re.compile(r"[,、或]| or ")
_ANTECEDENT = re.compile(r"(?i)(?:\bthe|said) (?:\w+ )?$|(?:所述|该)\w{0,4}$")
# Wording that limits a feature, though it is no word of its own to `words_of`.
_LIMITS = [
    re.compile(r"\b(?:not|non|no|without|free)\b|[不非无未]"),
    re.compile("second|third|第[二三]"),
    re.compile("plurality|two|each|多个|两|若干"),
]
_NUMBER = re.compile(r"(?<![A-Za-z\d.-])\d+(?:\.\d+)?")


class Signals(NamedTuple):
    words: Floats  # [the feature's words, signals]
    vectors: Floats  # [the feature's words, width]
    pair: Floats
    numbers_met: bool
    contradicted: bool


def signals_of(
    vocabulary: Vocabulary, feature: Feature, passage: Candidate, document: SplitDocument
) -> Signals:
    """The feature and the passage must each have a word."""
    text = plain(passage.text)
    stated = words_of(text)
    stems = [word.stem for word in stated]
    word_set = WordSet(vocabulary, stems)
    same_polarity = np.equal.outer(
        [word.negated for word in feature.words], [word.negated for word in stated]
    )
    matches = word_set.matches(feature.stems)[:, word_set.sequence] * same_polarity
    cosines = np.maximum(word_set.cosines(feature.stems)[:, word_set.sequence] * (matches > 0), matches)
    runs = _runs(feature.stems, stems)
    rows = vocabulary.rows(feature.stems)
    paragraph, columns = set(stems_of(passage.source.text)), document.words.columns
    words: list[ArrayLike] = [
        *_match_signals(matches, cosines, _joined(feature)),
        *_word_signals(feature, vocabulary.statistics[rows]),
        np.minimum(runs, 4),
        [_share_spelt(stem, text, stems) for stem in feature.stems],
        [
            0 < stems.count(stem) < feature.stems[: at + 1].count(stem)
            for at, stem in enumerate(feature.stems)
        ],
        [stem in paragraph for stem in feature.stems],
        [
            min(np.log1p(document.counts[columns[stem]]), 3) if stem in columns else 0
            for stem in feature.stems
        ],
    ]
    language, numbers_met = language_of(feature.plain), are_met(feature.quantities, quantities_of(text))
    pair = [
        np.average(matches.max(1), weights=vocabulary.statistics[rows, IDF]),
        np.average(matches.max(0), weights=vocabulary.idf(stems)),
        (runs > 0).mean(),
        np.log(len(rows)),
        np.log(len(stems)),
        language == "zh",
        language != document.language,
        not feature.earlier,
        feature.dependent,
        passage.source.view == "description",
        feature.has_alternatives,
        min(feature.plain.count(",") + feature.plain.count("、"), 5),
        *(bool(limit.search(feature.plain)) and not limit.search(text) for limit in _LIMITS),
        not set(_NUMBER.findall(feature.plain)) <= set(_NUMBER.findall(text)),
        bool(feature.quantities) and numbers_met,
        not numbers_met,
    ]
    return Signals(
        np.array(words, np.float32).T,
        vocabulary.vectors[rows],
        np.array(pair, np.float32),
        numbers_met,
        _is_contradicted(feature, stated, matches),
    )


def _is_contradicted(feature: Feature, stated: list[Word], matches: Floats) -> bool:
    """Whether the passage lacks one of the feature's words, and denies it or has one that excludes it."""
    if feature.has_alternatives:
        return False
    stems = {word.stem for word in stated}
    spare = {word.stem for word, used in zip(stated, (matches == 1).any(0), strict=True) if not used}
    lacking = [stem for stem, best in zip(feature.stems, matches.max(1), strict=True) if best < 1]
    # A word that stands in the passage, and yet is not matched, is negated on one side.
    return any(
        stem in stems or any(known_relations().get(stem, {}).get(other) is False for other in spare)
        for stem in lacking
    )


def _match_signals(matches: Floats, cosines: Floats, joined: list[bool]) -> list[ArrayLike]:
    """How each word is matched, and whether its neighbours are matched beside that match."""
    sure = matches == 1
    spare = ~sure.any(0)  # The passage's words that the feature does not use.
    missing = ~sure.any(1)
    padded = np.pad(matches, 2)

    def beside(ours: int, theirs: int) -> Floats:
        return padded[2 + ours :, 2 + theirs :][: len(matches), : matches.shape[1]]

    left, right = (beside(step, step) > _CLOSE_MATCH for step in (-1, 1))
    near = np.max([beside(ours, theirs) for ours in (-1, 1) for theirs in (-2, -1, 1, 2)], 0)
    return [
        sure.any(1),
        matches.max(1),
        cosines.max(1),
        (cosines * spare).max(1),
        (matches * near).max(1),
        (matches * (left | right)).max(1),
        # Part of a compound, such as "heart rate", that the passage has only in pieces.
        joined[:-1],
        joined[1:],
        joined[:-1] * (1 - (matches * (left | (beside(-1, -2) > _CLOSE_MATCH))).max(1)),
        joined[1:] * (1 - (matches * (right | (beside(1, 2) > _CLOSE_MATCH))).max(1)),
        # The passage has another word in its place.
        missing & (left & right & spare).any(1),
        missing & ((left | right) & spare).any(1),
        missing * (((left | right) & spare) * cosines).max(1),
    ]


def _word_signals(feature: Feature, statistics: Floats) -> list[ArrayLike]:
    """How much each word is likely to matter, whatever the passage."""
    text, words, stems = feature.plain, feature.words, feature.stems
    places, chinese = np.arange(len(words)), language_of(text) == "zh"
    alternatives = feature.has_alternatives
    return [
        *statistics[:, [IDF, REPEAT_RATE, OPENING_RATE]].T,
        places / len(words),
        places == 0,
        places == len(words) - 1,
        [stem in feature.earlier for stem in stems],
        [stem in feature.title for stem in stems],
        [stem in stems[:at] for at, stem in enumerate(stems)],
        [chinese and not is_chinese(stem) for stem in stems],
        [len(stem) == 1 for stem in stems],
        [min(len(stem.encode()), 12) for stem in stems],
        [any(map(str.isdigit, stem)) for stem in stems],
        [text[word.start : word.end].isupper() for word in words],
        [text[word.start : word.end].endswith(("ing", "ed")) for word in words],
        ["-" in text[max(word.start - 1, 0) : word.end + 1] for word in words],
        [bool(_ANTECEDENT.search(text, max(word.start - 30, 0), word.start)) for word in words],
        [
            alternatives and bool(_IN_LIST.search(text, max(word.start - 4, 0), word.end + 4))
            for word in words
        ],
    ]


def _joined(feature: Feature) -> list[bool]:
    """Before each word and after the last: whether only a space or a hyphen parts it from its neighbour."""
    gaps = (
        feature.plain[word.end : after.start]
        for word, after in zip(feature.words, feature.words[1:], strict=False)
    )
    return [False, *(not gap.strip(" -") for gap in gaps), False]


def _runs(ours: list[str], theirs: list[str]) -> Floats:
    """For each of our words, the length of the run of shared words in which it stands."""
    runs = np.zeros(len(ours), np.float32)
    for block in SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks():
        runs[block.a : block.a + block.size] = block.size
    return runs


def _share_spelt(stem: str, text: str, stems: list[str]) -> float:
    """How much of a word's spelling the passage has: its characters, or its first five letters."""
    if is_chinese(stem):
        return sum(character in text for character in stem) / len(stem)
    return any(other[:5] == stem[:5] for other in stems)
