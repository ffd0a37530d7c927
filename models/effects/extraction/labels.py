"""Which clauses of which patents state which kinds of effect. Training labels hold no text."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from models.effects.extraction.clauses import join_clauses, split_clauses
from schemas.effects import Span
from schemas.errors import InvalidInputError
from schemas.event import Event
from schemas.patents.numbers import document_key

SHIPPED_LABELS = Path(__file__).with_name("labels.jsonl")
# For scoring only: 300 abstracts of the English dev file.
ENGLISH_DEV_LABELS = Path(__file__).with_name("english_dev_labels.jsonl")

LabelledSpan = tuple[NonNegativeInt, NonNegativeInt, list[str]]


class LabelledPatent(BaseModel):
    id: str
    spans: list[LabelledSpan] = Field(
        description="Start, end and kinds; the main effect first. The rest is no effect."
    )
    complete: bool = Field(
        default=True, description="False: only these spans were judged, and no kind means no effect."
    )

    def kinds_of(self, clauses: Sequence[Span]) -> list[list[str] | None]:
        """A clause takes the kinds of the first labelled span that it overlaps. None: it was not judged."""
        unlabelled: list[str] | None = [] if self.complete else None
        return [
            next((kinds for first, last, kinds in self.spans if first < end and start < last), unlabelled)
            for start, end in clauses
        ]

    def reference(self, event: Event) -> "ReferencePatent":
        """These labels with their patent's text, widened to whole clauses."""
        clauses = split_clauses(event.abstract)
        chosen = [place for place, kinds in enumerate(self.kinds_of(clauses)) if kinds]
        return ReferencePatent(
            id=self.id,
            title=event.title,
            abstract=event.abstract,
            spans=join_clauses(clauses, chosen),
            effects=list(dict.fromkeys(kind for *_, kinds in self.spans for kind in kinds)),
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
