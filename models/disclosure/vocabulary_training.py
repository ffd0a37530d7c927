"""Learns word vectors from the words' neighbours in patents, and joins the two languages by translations."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import orthogonal_procrustes
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from models.disclosure.vocabulary import IDF, OPENING_RATE, REPEAT_RATE, Floats, Vocabulary
from models.disclosure.words import is_chinese, stems_of
from schemas.errors import InvalidInputError
from schemas.event import Event

WIDTH = 128
_FEWEST_TEXTS = 5
_CLAIM_CHARACTERS, _DESCRIPTION_CHARACTERS = 6_000, 40_000
# In words: a passage, an abstract, a title, and how far a word's neighbours reach.
_PASSAGE, _ABSTRACT, _OPENING, _WINDOW = 60, 150, 6, 3
_SMOOTHING_ROUNDS, _PULL_OF_TRANSLATIONS = 4, 1.5

Ids = NDArray[np.int32]


def train_vocabulary(events: Iterable[Event], translations: Sequence[tuple[str, str]]) -> Vocabulary:
    """`translations` are (Chinese, English) texts."""
    ids: dict[str, int] = {}

    def encode(text: str) -> Ids:
        return np.array([ids.setdefault(stem, len(ids)) for stem in stems_of(text)], np.int32)

    patents: dict[bool, list[Ids]] = {True: [], False: []}
    for event in events:
        patents[event.language == "zh"].append(encode(_text_of(event)))
    parallel = {True: [encode(zh) for zh, _ in translations], False: [encode(en) for _, en in translations]}
    chinese = np.array([is_chinese(stem) for stem in ids], bool)
    vectors, statistics = np.zeros((len(ids), WIDTH), np.float32), np.zeros((len(ids), 3), np.float32)
    kept = np.zeros(len(ids), bool)
    for side in (True, False):
        texts = patents[side] + parallel[side]
        words = (_text_counts(texts, len(ids)) >= _FEWEST_TEXTS) & (chinese == side)
        if words.sum() < WIDTH:
            raise InvalidInputError(f"training needs more {'Chinese' if side else 'English'} patents")
        running = np.concatenate(texts)
        vectors[words] = _by_neighbours(running[words[running]], words)
        statistics[words] = _statistics(patents[side], running[words[running]], len(ids))[words]
        kept |= words
    links = _translation_links(
        *(
            _bags(parallel[side], len(ids)).multiply(kept & (chinese == side)).tocsr()
            for side in (True, False)
        )
    )
    vectors = _join_languages(vectors, links, chinese)
    stems = [stem for stem, is_kept in zip(ids, kept, strict=True) if is_kept]
    return Vocabulary(stems, vectors[kept], statistics[kept])


def _text_of(event: Event) -> str:
    claims = " ".join(event.claims)[:_CLAIM_CHARACTERS]
    description = " ".join(paragraph.text for paragraph in event.description)[:_DESCRIPTION_CHARACTERS]
    return f"{event.title} {event.abstract} {claims} {description}"


def _bags(texts: Sequence[Ids], size: int) -> sparse.csr_matrix:
    """[texts, words]: 1 where the text has the word."""
    words = np.concatenate([np.zeros(0, np.int32), *texts])
    ends = np.cumsum([0, *map(len, texts)])
    bags = sparse.csr_matrix((np.ones(len(words), np.float32), words, ends), (len(texts), size))
    bags.sum_duplicates()
    return bags.sign()


def _text_counts(texts: Sequence[Ids], size: int) -> Floats:
    return np.asarray(_bags(texts, size).sum(0), np.float32).ravel()


def _statistics(patents: Sequence[Ids], running: Ids, size: int) -> Floats:
    """A word that patents repeat, or open with, names a subject. One that they use once is mostly wording."""
    passages = np.array_split(running, len(running) // _PASSAGE + 1)
    counted = [np.unique(patent[:_ABSTRACT], return_counts=True) for patent in patents]
    used = _text_counts([words for words, _ in counted], size) + 3
    statistics = np.zeros((size, 3), np.float32)
    statistics[:, IDF] = np.log(len(passages) / np.maximum(_text_counts(passages, size), 1))
    statistics[:, REPEAT_RATE] = (_text_counts([words[n > 1] for words, n in counted], size) + 1.5) / used
    statistics[:, OPENING_RATE] = np.sqrt((_text_counts([p[:_OPENING] for p in patents], size) + 0.3) / used)
    return statistics


def _by_neighbours(running: Ids, words: NDArray[np.bool_]) -> Floats:
    """Positive pointwise mutual information with nearby words, reduced by SVD (Levy et al., 2015)."""
    counts = sparse.csr_matrix((len(words), len(words)), dtype=np.float32)
    for gap in range(1, _WINDOW + 1):
        nearness = np.full(len(running) - gap, 1 / gap, np.float32)
        counts += sparse.csr_matrix((nearness, (running[:-gap], running[gap:])), counts.shape)
    pairs = (counts + counts.T)[words][:, words].tocoo()
    totals = np.asarray(pairs.sum(1))[:, 0]
    contexts = totals**0.75 / (totals**0.75).sum()
    pairs.data = np.maximum(np.log(pairs.data / totals[pairs.row] / contexts[pairs.col]), 0)
    pairs.eliminate_zeros()
    directions, strengths, _ = randomized_svd(normalize(pairs.tocsr()), WIDTH, n_iter=3, random_state=0)
    vectors = normalize(directions * strengths**0.3)
    return np.asarray(normalize(vectors - vectors.mean(0)), np.float32)


def _translation_links(chinese: sparse.csr_matrix, english: sparse.csr_matrix) -> sparse.coo_matrix:
    """[words, words]: how surely two words translate each other, by the translated texts that they share."""
    shared = (chinese.T @ english).tocoo()
    uses = np.asarray(chinese.sum(0) + english.sum(0))[0] + 1
    shared.data = (shared.data >= 3) * shared.data / np.sqrt(uses[shared.row] * uses[shared.col])
    links = (shared + shared.T).tocoo()
    best = links.max(1).toarray()[:, 0]
    rivals = np.stack([best[links.row], best[links.col]])
    # A link must come near the best link of one of its words, and not far below that of the other.
    good = (links.data > 0.1) & (links.data >= 0.6 * rivals.min(0)) & (links.data >= 0.25 * rivals.max(0))
    return sparse.coo_matrix((links.data[good], (links.row[good], links.col[good])), links.shape)


def _join_languages(vectors: Floats, links: sparse.coo_matrix, chinese: NDArray[np.bool_]) -> Floats:
    """Rotate Chinese onto English, then draw translations together. Synonyms meet through a shared one."""
    sure = chinese[links.row] & (links.data > 0.3)
    if not sure.any():
        raise InvalidInputError("training needs more translations")
    rotation, _ = orthogonal_procrustes(vectors[links.row[sure]], vectors[links.col[sure]])
    rotated = np.where(chinese[:, None], vectors @ rotation, vectors)
    pull, joined = normalize(links.power(2).tocsr(), "l1"), rotated
    for _ in range(_SMOOTHING_ROUNDS):
        joined = normalize(rotated + _PULL_OF_TRANSLATIONS * (pull @ joined))
    return np.asarray(joined, np.float32)
