"""A back file as training material: which patents are similar, by words and by IPC. It needs no citations."""

import hashlib
import random
import zlib
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from schemas.errors import InvalidInputError
from schemas.event import Event
from schemas.patents.ipc import symbol_path
from schemas.text.terms import terms_of

MIN_PATENTS = 50
# Above this, two texts are one invention filed twice, and say nothing about prior art.
_SAME_TEXT = 0.8
_IPC_WEIGHT = 0.25
_MAX_FIELD_SIZE = 4000


def codes_of(event: Event) -> list[str]:
    return [code for code in event.ipc or event.cpc if code[0] != "Y"]


def _symbols_of(event: Event) -> list[str]:
    return [symbol for code in codes_of(event) for symbol in (*symbol_path(code)[2:], f"{code}.")] or [""]


class Corpus:
    def __init__(self, events: Sequence[Event]) -> None:
        if len(events) < MIN_PATENTS:
            raise InvalidInputError(f"training needs {MIN_PATENTS} published patents, and has {len(events)}")
        self.events = events
        texts = [f"{event.title} {event.title} {event.abstract}" for event in events]
        self.fingerprint = hashlib.sha256("".join(texts).encode()).hexdigest()
        words = TfidfVectorizer(analyzer=terms_of, sublinear_tf=True, dtype=np.float32)
        self._words = words.fit_transform(texts)
        symbols = CountVectorizer(analyzer=_symbols_of, binary=True, dtype=np.float32).fit_transform(events)
        self._symbols = sparse.csr_matrix(symbols.multiply(1 / np.sqrt(symbols.sum(1))))

    def closeness(self, rows: Sequence[int]) -> NDArray[np.float32]:
        """How related each two of these patents are, from 0 to about 1."""
        words, symbols = self._words[rows], self._symbols[rows]
        wording = (words @ words.T).toarray()
        close: NDArray[np.float32] = wording + _IPC_WEIGHT * (symbols @ symbols.T).toarray()
        close[wording > _SAME_TEXT] = np.nan
        return close

    def neighbours(self, count: int) -> list[list[int]]:
        """Each patent's closest others within its first subclass, in its own language."""
        found: list[list[int]] = [[] for _ in self.events]
        for field in self._fields():
            close = np.nan_to_num(self.closeness(field), nan=-1)
            for place, nearest in enumerate(np.argsort(-close, axis=1)[:, :count]):
                found[field[place]] = [field[other] for other in nearest if close[place, other] > 0]
        return found

    def neighbour_groups(self, size: int, generator: random.Random) -> list[list[int]]:
        """Every patent once, in small groups of similar ones. Groups of one field are adjacent."""
        groups = []
        for field in self._fields():
            close = np.nan_to_num(self.closeness(field), nan=0)
            np.fill_diagonal(close, 9)  # Above any closeness, so a seed is always in its own group.
            free = np.ones(len(field), bool)
            seeded = []
            for seed in generator.sample(range(len(field)), len(field)):
                if free[seed]:
                    others = np.flatnonzero(free)
                    members = others[np.argsort(-close[seed, others])[:size]]
                    free[members] = False
                    seeded.append((seed, [field[member] for member in members]))
            groups += [group for _, group in sorted(seeded)]
        return groups

    def _fields(self) -> list[list[int]]:
        fields = defaultdict(list)
        for row in sorted(range(len(self.events)), key=lambda row: codes_of(self.events[row])[:1]):
            event = self.events[row]
            fields[event.language, "".join(codes_of(event)[:1])[:4]].append(row)
        return [
            rows[start : start + _MAX_FIELD_SIZE]
            for _, rows in sorted(fields.items())
            for start in range(0, len(rows), _MAX_FIELD_SIZE)
        ]


def is_reserved(event: Event) -> bool:
    """One patent in 25 is kept out of the encoder's tuning, to calibrate the models that use it."""
    return zlib.crc32(event.id.encode()) % 25 == 0
