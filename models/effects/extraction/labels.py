"""Which clauses of which patents state which kinds of effect. Training labels hold no text."""

from pathlib import Path

from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from schemas.effects import Span
from schemas.errors import InvalidInputError
from schemas.patents.numbers import document_key

SHIPPED_LABELS = Path(__file__).with_name("labels.jsonl")

LabelledSpan = tuple[NonNegativeInt, NonNegativeInt, list[str]]


class LabelledPatent(BaseModel):
    id: str
    spans: list[LabelledSpan] = Field(
        description="Start, end and kinds; the main effect first. The rest is no effect."
    )
    complete: bool = Field(
        default=True, description="False: only these spans were judged, and no kind means no effect."
    )


class ReferencePatent(BaseModel):
    """A patent with its text and its right answers, for scoring."""

    id: str
    title: str = ""
    abstract: str
    spans: list[Span]
    effects: list[str] = Field(default=[], description="Kinds, the main one first.")


def read_labels(path: Path) -> dict[str, LabelledPatent]:
    """By document key."""
    labels = {}
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            if line.strip():
                labelled = LabelledPatent.model_validate_json(line)
                labels[document_key(labelled.id)] = labelled
        except ValidationError as error:
            example = '{"id": "…", "spans": [[112, 150, ["sealing"]]]}'
            raise InvalidInputError(f"{path}, line {number}: a label looks like {example}") from error
    return labels
