"""Synonyms, opposites, and broader and narrower terms, from a model-written table."""

import tomllib
from collections import defaultdict
from functools import cache
from itertools import permutations, product
from pathlib import Path

from models.disclosure.words import stem_of

TABLE = Path(__file__).with_name("thesaurus.toml")


@cache
def known_relations() -> dict[str, dict[str, bool]]:
    """For a feature's word, the other words that surely disclose it (true) or surely do not (false)."""
    table = tomllib.loads(TABLE.read_text(encoding="utf-8"))
    narrower = {_synonyms(broad): _entries(words) for broad, words in table["narrower"].items()}
    exclusive = [*map(_entries, table["opposites"]), *narrower.values()]
    relations: dict[str, dict[str, bool]] = defaultdict(dict)

    def relate(claimed: tuple[str, ...], stated: tuple[str, ...], discloses: bool) -> None:
        for word, other in product(claimed, stated):
            relations[word][other] = discloses

    def below(broad: tuple[str, ...]) -> list[tuple[str, ...]]:
        entries = narrower.get(broad, [])
        return [*entries, *(lower for entry in entries for lower in below(entry))]

    for entries in exclusive:
        for entry, other in permutations(entries, 2):
            relate(entry, other, False)
    for broad in narrower:
        for entry in below(broad):
            relate(entry, broad, False)
            relate(broad, entry, True)
    for entry in [*narrower, *map(_synonyms, table["synonyms"]), *(e for each in exclusive for e in each)]:
        relate(entry, entry, True)
    return dict(relations)


def _synonyms(entry: str) -> tuple[str, ...]:
    return tuple(map(stem_of, entry.split("/")))


def _entries(line: str) -> list[tuple[str, ...]]:
    return [_synonyms(entry) for entry in line.split()]
