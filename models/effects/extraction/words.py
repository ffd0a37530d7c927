"""The effect word list: attributes with a direction, which an office can extend."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from models.effects.extraction.clauses import words_of
from schemas.effects import Label
from schemas.errors import InvalidInputError
from schemas.text.terms import terms_of

SHIPPED_WORDS = Path(__file__).with_name("words.toml")

Role = Literal["up", "down", "more", "less", "phrases"]

# For attributes that no list holds: a verb of change, then the few words that end the clause.
_UNLISTED = [
    ("{}提高", "better {}", re.compile("(?:提高|提升|增强|改善)了?(?:.*的)?([^的了、 ]{2,8})$")),
    ("{}提高", "better {}", re.compile("具有(?:.*的)?([^的了、 ]{2,6}(?:效果|功能|作用))$")),
    ("{}减少", "less {}", re.compile("(?:降低|减少|减轻|防止|避免)了?(?:.*的)?([^的了、 ]{2,8})$")),
    ("{}提高", "better {}", re.compile(r" (?:improv|enhanc|increas)\w* (?:the )?(\w+(?: \w+)?)(?: of |$)")),
    ("{}减少", "less {}", re.compile(r" (?:reduc|decreas|prevent)\w* (?:the )?(\w+(?: \w+)?)(?: of |$)")),
]


class Attribute(NamedTuple):
    kind: str
    label: Label
    own: bool
    """From the office's file."""


class WordMatches(NamedTuple):
    """The entries of the word list that one clause contains."""

    stated: list[Attribute]
    """Named with its direction, or by a whole phrase; in order of appearance."""
    named: list[Attribute]
    up: bool
    down: bool


class _Entry(BaseModel, extra="forbid"):
    zh: str
    kind: str | None = None
    more: str = ""
    less: str = ""
    phrases: str = ""


class _File(BaseModel, extra="allow"):
    __pydantic_extra__: dict[str, _Entry]

    up: str = ""
    down: str = ""


@lru_cache(maxsize=50_000)
def _units_of_word(word: str) -> tuple[str, ...]:
    return tuple(word) if word >= "\u3400" else ((terms_of(word) or [word])[0],)


def units_of(words: Sequence[str]) -> tuple[str, ...]:
    """Characters and stems, so that a match does not depend on where the segmenter cut."""
    return tuple(unit for word in words for unit in _units_of_word(word))


def unlisted_label(words: Sequence[str]) -> Label | None:
    """A label in the clause's own words, which stay untranslated."""
    text = "".join(word if word >= "\u3001" else f" {word}" for word in words)
    for chinese, english, pattern in _UNLISTED:
        if found := pattern.search(text):
            return Label(chinese.format(found[1]), english.format(found[1]))
    return None


class WordList:
    def __init__(self, own_file: Path | None = None) -> None:
        self.attributes: list[Attribute] = []
        self._meanings: dict[tuple[str, ...], list[tuple[Role, Attribute | None]]] = defaultdict(list)
        # The office's entries come first, so that they win where both lists hold a word.
        if own_file:
            self._read(own_file, own=True)
        self._read(SHIPPED_WORDS, own=False)
        lengths = defaultdict(set)
        for units in self._meanings:
            lengths[units[0]].add(len(units))
        self._lengths = {first: sorted(found, reverse=True) for first, found in lengths.items()}

    def _read(self, path: Path, *, own: bool) -> None:
        try:
            listed = _File.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            raise InvalidInputError(f"The effect word list {path}: {place}: {first['msg']}.") from error
        except (OSError, ValueError) as error:
            raise InvalidInputError(f"The effect word list {path} must be UTF-8 TOML: {error}.") from error
        self._add(listed.up, "up", None)
        self._add(listed.down, "down", None)
        for english, entry in listed.__pydantic_extra__.items():
            attribute = Attribute(entry.kind or english, Label(entry.zh, english), own)
            self.attributes.append(attribute)
            self._add(entry.more, "more", attribute)
            self._add(entry.less, "less", attribute)
            self._add(entry.phrases, "phrases", attribute)

    def _add(self, listed: str, role: Role, attribute: Attribute | None) -> None:
        for word in re.split("[,，、]", listed):
            if units := units_of(words_of(word)):
                self._meanings[units].append((role, attribute))

    def is_direction(self, word: str) -> bool:
        """Whether the word by itself means more or less, as "improves" and 降低 do."""
        return any(role in ("up", "down") for role, _ in self._meanings.get(units_of([word]), ()))

    def find(self, words: Sequence[str]) -> WordMatches:
        """Match the longest entry at each place of a clause."""
        units = units_of(words)
        found: list[tuple[Role, Attribute | None]] = []
        covered = 0
        for place, unit in enumerate(units):
            for length in self._lengths.get(unit, ()):
                end = place + length
                # An entry inside a longer one says nothing more: 强度 in 劳动强度.
                if covered < end <= len(units) and (meanings := self._meanings.get(units[place:end])):
                    found += meanings
                    covered = end
                    break
        up, down = ("up", None) in found, ("down", None) in found
        holds = {"more": up, "less": down, "phrases": True}
        stated = [attribute for role, attribute in found if attribute and holds[role]]
        return WordMatches(stated, [attribute for _, attribute in found if attribute], up, down)
