"""Labelled cells: a feature of one patent against a passage of another. Labels hold places, and no text."""

import zlib
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from models.disclosure.features import Feature
from models.disclosure.judge import Cell
from models.disclosure.passages import Candidate, SplitDocument
from models.disclosure.vocabulary import Vocabulary
from models.disclosure.words import plain, words_of
from schemas.errors import InvalidInputError
from schemas.event import Event
from schemas.evidence import View
from schemas.patents.numbers import document_key

SHIPPED_LABELS = Path(__file__).with_name("labels.jsonl")


class Label(BaseModel):
    filing: str
    feature: tuple[NonNegativeInt, NonNegativeInt, NonNegativeInt] = Field(
        description="The claim's position from 0, and the feature's start and end in it."
    )
    hit: str
    passage: tuple[View, NonNegativeInt, NonNegativeInt, NonNegativeInt] = Field(
        description="The view, the position of the claim or paragraph from 0, and the start and end in it."
    )
    disclosed: Literal["yes", "partly", "no"]
    use: Literal["training", "calibration", "held_out"] = "training"
    weight: float = Field(default=1, gt=0, description="How many cells of real charts it stands for.")
    checksum: int | None = Field(default=None, description="Of both texts, to notice that one has changed.")


def checksum(feature: str, passage: str) -> int:
    return zlib.crc32(f"{feature}\n{passage}".encode())


def read_labels(paths: Iterable[Path]) -> list[Label]:
    labels = []
    for path in paths:
        for number, line in enumerate(path.read_bytes().splitlines(), 1):
            try:
                if line.strip():
                    labels.append(Label.model_validate_json(line))
            except ValidationError as error:
                example = (
                    '{"filing": "…", "feature": [0, 12, 60], "hit": "…", '
                    '"passage": ["description", 31, 0, 140], "disclosed": "yes"}'
                )
                raise InvalidInputError(f"{path}, line {number}: a label looks like {example}") from error
    return labels


def labelled_cells(
    vocabulary: Vocabulary, labels: Iterable[Label], events: Mapping[str, Event]
) -> Iterator[tuple[Label, Cell]]:
    """The cells whose two texts are in `events`, which is by document key."""
    split = lru_cache(None)(lambda key: SplitDocument(vocabulary, events[key]))
    for label in labels:
        filing, hit_key = events.get(document_key(label.filing)), document_key(label.hit)
        position, start, end = label.feature
        if filing is None or hit_key not in events or position >= len(filing.claims):
            continue
        claim = filing.claims[position]
        earlier = [claim[:start], filing.claims[0] if position else ""]
        feature = Feature.in_context(claim[start:end], earlier, filing.title, dependent=position > 0)
        document: SplitDocument = split(hit_key)
        for source in document.texts:
            if source[:2] == label.passage[:2]:
                passage = Candidate(source, *label.passage[2:], overlap=0)
                unchanged = label.checksum in (None, checksum(feature.text, passage.text))
                if unchanged and feature.words and words_of(plain(passage.text)):
                    yield label, Cell(feature, passage, document)
