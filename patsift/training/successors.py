"""Learns which current symbols replaced the retired ones, from titles and from the patents that carry them.

The English titles are of an earlier edition, and the Chinese ones of the current. So a symbol retired between
the two has only an English title, and its successors are among those that have only a Chinese one. A symbol
retired before both has no title, and only its patents speak for it.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from models.classifiers.examples import Floats
from models.encoder import Encoder
from schemas.patents.ipc import is_ipc, symbol_path
from schemas.text.terms import terms_of
from search.document import Document

MOST_SUCCESSORS = 3
_PATENTS_PER_SYMBOL, _NEIGHBOURS = 60, 20
# What a title counts for, and then each title above it.
_TITLE_WEIGHTS = (1.0, 0.6, 0.4, 0.3)
_SAME_CLASS_BONUS, _SAME_SUBCLASS_BONUS = 0.1, 0.15
# A runner-up is kept if it scores this close to the best.
_CLOSE_SCORE = 0.15
# For a symbol with no title: the votes that a main group needs, and how rarely it may be listed beside it.
_LEAST_VOTE, _MOST_LISTED_BESIDE = 0.07, 0.03


class SchemeEntry(NamedTuple):
    parent: str
    current: bool
    title_zh: str
    title_en: str


Entries = Mapping[str, SchemeEntry]
Carriers = Mapping[str, Sequence[Document]]
Votes = Mapping[str, Mapping[str, float]]


def learn_successors(entries: Entries, patents: Sequence[Document], encoder: Encoder) -> dict[str, list[str]]:
    """Every symbol known to be retired, with its successors best first. Some have none."""
    current = {symbol for symbol, entry in entries.items() if entry.current}
    carriers = defaultdict(list)
    for patent in patents:
        for symbol in patent.event.ipc:
            if "/" in symbol and is_ipc(symbol) and symbol not in current:
                carriers[symbol].append(patent)
    votes = _neighbours_votes(carriers, [one for one in patents if current.issuperset(one.event.ipc)])

    successors = _by_titles(entries, carriers, votes, encoder)
    for symbol in carriers.keys() - successors.keys():
        # One patent's odd symbol may be a typing error, and the CPC has longer subgroups of its own.
        extends_current = any(symbol[:length] in current for length in range(7, len(symbol)))
        if len(carriers[symbol]) > 1 and not extends_current:
            successors[symbol] = _by_votes(symbol, carriers[symbol], votes[symbol])
    return successors | _of_broader_symbols(successors, current)


def _main_group(symbol: str) -> str:
    return symbol_path(symbol)[-1]


def _neighbours_votes(carriers: Carriers, pool: Sequence[Document]) -> Votes:
    """For each retired symbol, the share of each current one among its patents' nearest neighbours."""
    vectors = np.array([patent.vector for patent in pool], np.float32)
    votes: dict[str, dict[str, float]] = {}
    for symbol, patents in carriers.items():
        patents = patents[:_PATENTS_PER_SYMBOL]
        cosines = np.array([patent.vector for patent in patents], np.float32) @ vectors.T
        shares: dict[str, float] = defaultdict(float)
        for row in np.argpartition(-cosines, _NEIGHBOURS)[:, :_NEIGHBOURS].ravel().tolist():
            codes = pool[row].event.ipc
            for code in codes:
                # The two added to the count make a vote of few patents weigh less.
                shares[code] += 1 / (_NEIGHBOURS * len(codes) * (len(patents) + 2))
        votes[symbol] = shares
    return votes


def _by_titles(entries: Entries, carriers: Carriers, votes: Votes, encoder: Encoder) -> dict[str, list[str]]:
    groups = {symbol: entry for symbol, entry in entries.items() if "/" in symbol}
    old = [symbol for symbol, entry in groups.items() if not entry.current]
    new = [symbol for symbol, entry in groups.items() if entry.current and not entry.title_en]

    scores = _title_matches(entries, old, new, carriers) + 0.5 * _title_cosines(entries, old, new, encoder)
    # Some titles, such as "Details of devices", resemble every retired one.
    scores -= 0.5 * np.sort(scores, axis=0)[-len(old) // 20 :].mean(0)
    scores += np.sqrt([[votes.get(one, {}).get(other, 0) for other in new] for one in old])
    for length, bonus in ((3, _SAME_CLASS_BONUS), (4, _SAME_SUBCLASS_BONUS)):
        scores += bonus * (np.array(old, f"U{length}")[:, None] == np.array(new, f"U{length}"))

    # The one retired subclass, H01L, gave way to a new class.
    in_old_class = [bool(entries[symbol[:3]].title_en) for symbol in new]
    scores[np.ix_([not entries[symbol[:4]].current for symbol in old], in_old_class)] -= 1

    scores += _main_group_scores(scores, old, new)

    successors = {}
    for symbol, row in zip(old, scores, strict=True):
        best = np.argsort(-row, kind="stable")[:MOST_SUCCESSORS]
        successors[symbol] = [new[place] for place in best if row[place] >= row[best[0]] - _CLOSE_SCORE]
    return successors


def _main_group_scores(scores: Floats, old: Sequence[str], new: Sequence[str]) -> Floats:
    """For each pair, how well their whole main groups match, since subgroups mostly moved together."""
    old_places, new_places = (
        np.unique(list(map(_main_group, symbols)), return_inverse=True)[1] for symbols in (old, new)
    )
    matches = np.zeros((old_places.max() + 1, new_places.max() + 1), np.float32)
    for row in range(len(matches)):
        own = scores[old_places == row]
        for column in range(matches.shape[1]):
            block = own[:, new_places == column]
            matches[row, column] = (block.max(1).mean() + block.max(0).mean()) / 2
    # A new group that another retired one explains better is less likely to have come from this one.
    matches += matches - matches.max(0)
    of_pairs: Floats = matches[np.ix_(old_places, new_places)]
    return of_pairs


def _title_matches(entries: Entries, old: Sequence[str], new: Sequence[str], carriers: Carriers) -> Floats:
    """Old by new symbols: the new title's terms against the old title's translation and its patents."""
    english, chinese = (TfidfVectorizer(analyzer=terms_of, binary=True, dtype=np.float32) for _ in range(2))
    in_english = english.fit_transform([entry.title_en for entry in entries.values()])
    in_chinese = chinese.fit_transform([entry.title_zh for entry in entries.values()])

    def with_ancestors(rows: sparse.csr_matrix, symbols: Sequence[str]) -> sparse.csr_matrix:
        places, total = {symbol: place for place, symbol in enumerate(entries)}, 0
        for weight in _TITLE_WEIGHTS:
            total = total + weight * rows[[places[symbol] for symbol in symbols]]
            symbols = [entries[symbol].parent if "/" in symbol else symbol for symbol in symbols]
        return normalize(total)

    translated = normalize(with_ancestors(in_english, old) @ _term_translations(in_english, in_chinese))
    patent_titles = chinese.transform(
        [" ".join(patent.event.title for patent in carriers.get(symbol, ())) for symbol in old]
    )
    matches: Floats = ((translated + patent_titles) @ with_ancestors(in_chinese, new).T).toarray()
    return matches


def _term_translations(english: sparse.csr_matrix, chinese: sparse.csr_matrix) -> sparse.csr_matrix:
    """English by Chinese terms: the squared Dice coefficient over the titles that have both languages."""
    both = (english.getnnz(1) > 0) & (chinese.getnnz(1) > 0)
    english, chinese = english[both].sign(), chinese[both].sign()
    together = (english.T @ chinese).tocoo()
    uses = english.getnnz(0)[together.row] + chinese.getnnz(0)[together.col]
    together.data = (2 * together.data / (uses + 2)) ** 2
    return normalize(together.tocsr())


def _title_cosines(entries: Entries, old: Sequence[str], new: Sequence[str], encoder: Encoder) -> Floats:
    def centred_vectors(symbols: Sequence[str]) -> Floats:
        texts = []
        for symbol in symbols:
            entry, parent = entries[symbol], entries[entries[symbol].parent]
            context = "" if symbol.endswith("/00") else parent.title_zh[:40] or parent.title_en[:120]
            texts.append(f"{context} {entry.title_zh[:120] or entry.title_en[:300]}".strip())
        vectors = encoder.embed(texts)
        centred: Floats = normalize(vectors - vectors.mean(0))
        return centred

    return centred_vectors(old) @ centred_vectors(new).T


def _by_votes(symbol: str, patents: Sequence[Document], votes: Mapping[str, float]) -> list[str]:
    """A main group of the same subclass that the neighbours often carry, and that is not used beside it."""
    by_group: dict[str, float] = defaultdict(float)
    for code, share in votes.items():
        if "/" in code and code[:4] == symbol[:4]:
            by_group[_main_group(code)] += share
    beside = Counter(
        group for patent in patents for group in {_main_group(code) for code in patent.event.ipc}
    )
    unused = [group for group in by_group if beside[group] <= _MOST_LISTED_BESIDE * len(patents)]
    best = sorted(unused, key=lambda group: -by_group[group])[:MOST_SUCCESSORS]
    return [group for group in best if by_group[group] >= _LEAST_VOTE]


def _of_broader_symbols(successors: Mapping[str, Sequence[str]], current: set[str]) -> dict[str, list[str]]:
    """Retired subclasses, and main groups known only by their subgroups: where most of those went."""
    moved: dict[str, Counter[str]] = defaultdict(Counter)
    for symbol, replaced_by in successors.items():
        for depth, broader in enumerate(symbol_path(symbol)):
            if broader not in current and broader not in successors:
                moved[broader].update(symbol_path(first)[depth] for first in replaced_by[:1])
    return {
        symbol: [name for name, count in counts.most_common() if count >= counts.total() / 25]
        for symbol, counts in moved.items()
    }
