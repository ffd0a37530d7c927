"""LDA by tomotopy's Gibbs sampler, with new documents folded in exactly the same way every time."""

import time
import warnings
from pathlib import Path

import numpy as np
from scipy import sparse
from tqdm import tqdm

from models.classifiers.examples import Floats
from models.training import CHECKPOINT_SECONDS

ALPHA_SUM, BETA = 50.0, 0.01
TOPIC_COUNTS = (25, 50, 100, 200)
_MOST_TRIAL_ROWS, _MOST_TRIAL_SWEEPS = 20_000, 50
_SWEEPS_A_STEP = 10
_FOLD_ROUNDS, _FOLD_ROWS = 8, 100


def sample_topics(
    counts: sparse.csr_array, topics: int, sweeps: int, checkpoint: Path | None = None
) -> Floats:
    """Words by topics: each word's probability in each topic."""
    with warnings.catch_warnings():
        # Its extension types have no __module__, which Python reports at import.
        warnings.simplefilter("ignore", DeprecationWarning)
        import tomotopy

    if checkpoint and checkpoint.exists():
        model = tomotopy.LDAModel.load(str(checkpoint))
    else:
        model = tomotopy.LDAModel(k=topics, alpha=ALPHA_SUM / topics, eta=BETA, seed=1)
        for start, end in zip(counts.indptr[:-1], counts.indptr[1:], strict=True):
            if end > start:
                words = np.repeat(counts.indices[start:end], counts.data[start:end].astype(int))
                model.add_doc(list(map(str, words.tolist())))
    model.optim_interval = 0  # The paper holds alpha fixed.
    saved_at = time.monotonic()
    with tqdm(desc=f"{topics} topics", initial=model.global_step, total=sweeps, mininterval=2) as progress:
        while (step := min(_SWEEPS_A_STEP, sweeps - model.global_step)) > 0:
            # More workers would make the result depend on their number.
            model.train(step, workers=1)
            progress.update(step)
            if checkpoint and time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                checkpoint.parent.mkdir(parents=True, exist_ok=True)
                model.save(str(checkpoint.with_suffix(".part")))
                checkpoint.with_suffix(".part").replace(checkpoint)
                saved_at = time.monotonic()
    learned = np.stack([model.get_topic_word_dist(topic) for topic in range(topics)], axis=1)
    word_topics = np.tile(learned.min(axis=0), (counts.shape[1], 1))
    word_topics[list(map(int, model.used_vocabs))] = learned
    return word_topics.astype(np.float32)


def fold_in(counts: sparse.csr_array, word_topics: Floats) -> Floats:
    """Each row's expected share of words in each topic; zeros for an empty row.

    The prior steers the assignment but is left out of the result: it weighs as much as fifty words, and
    would make all titles alike.
    """
    topics = word_topics.shape[1]
    shares = []
    for start in range(0, counts.shape[0], _FOLD_ROWS):
        part = counts[start : start + _FOLD_ROWS]
        owners, likelihood = (
            np.repeat(np.arange(part.shape[0]), np.diff(part.indptr)),
            word_topics[part.indices],
        )
        assigned = np.zeros((part.shape[0], topics), np.float32)
        for _ in range(_FOLD_ROUNDS):
            mixture = assigned + np.float32(ALPHA_SUM / topics)
            surprise = part.data / np.einsum("wt,wt->w", mixture[owners], likelihood)
            assigned = mixture * (
                sparse.csr_array((surprise, part.indices, part.indptr), part.shape) @ word_topics
            )
        shares.append(assigned / assigned.sum(1, keepdims=True).clip(min=1e-9))
    return np.concatenate(shares)


def perplexity(counts: sparse.csr_array, word_topics: Floats) -> float:
    """Of every other word in each row, with its topics inferred from the rest."""
    given, hidden = counts.copy(), counts.copy()
    given.data[1::2] = hidden.data[::2] = 0
    totals = given.sum(axis=1)[:, None]
    mixture = (fold_in(given, word_topics) * totals + ALPHA_SUM / word_topics.shape[1]) / (totals + ALPHA_SUM)
    words = hidden.tocoo()
    chances = np.einsum("wt,wt->w", mixture[words.row], word_topics[words.col])
    return float(np.exp(-(words.data @ np.log(chances)) / max(words.data.sum(), 1)))


def choose_topic_count(counts: sparse.csr_array, sweeps: int) -> int:
    """The count with the least perplexity on a held-out tenth, in short runs on a sample of the rows."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(np.diff(counts.indptr)))[:_MOST_TRIAL_ROWS]
    held_out, trial = (counts[part] for part in np.split(rows, [len(rows) // 10]))
    if not held_out.shape[0]:
        return TOPIC_COUNTS[0]
    scores = {
        topics: perplexity(held_out, sample_topics(trial, topics, min(sweeps, _MOST_TRIAL_SWEEPS)))
        for topics in TOPIC_COUNTS
    }
    return min(scores, key=scores.__getitem__)
