"""What a patent achieves, and the clusters of patents that achieve the same."""

from typing import TYPE_CHECKING, NamedTuple

from pydantic import BaseModel, Field

from schemas.patents.description import paragraph_labels

if TYPE_CHECKING:
    from schemas.event import Event

Span = tuple[int, int]


class Label(NamedTuple):
    """An attribute and its direction, such as 密封性提高 and "better sealing"."""

    zh: str
    en: str

    def __str__(self) -> str:
        return self.zh if self.zh == self.en else f"{self.zh} / {self.en}"


class EffectPassage(BaseModel):
    """A clause of the description that states an effect."""

    paragraph: str = Field(description="Its printed number (0012), or else its position from one (¶12).")
    span: Span = Field(description="Code-point offsets into the paragraph's text.")


class Effect(BaseModel):
    cluster: str
    label: str
    spans: list[Span] = Field(default=[], description="The clauses of the abstract that state this effect.")
    passages: list[EffectPassage] = Field(
        default=[], description="Where the description states it. Only if the abstract states no effect."
    )

    def quotes(self, event: "Event") -> list[str]:
        """The clauses that state it, from the abstract or from the description."""
        if not self.passages:
            return [event.abstract[start:end] for start, end in self.spans]
        paragraphs = dict(zip(paragraph_labels(event.description), event.description, strict=True))
        present = [passage for passage in self.passages if passage.paragraph in paragraphs]
        return [paragraphs[passage.paragraph].text[slice(*passage.span)] for passage in present]


class Effects(BaseModel):
    spans: list[Span] = Field(default=[], description="Code-point offsets into the abstract as sent.")
    cluster: str | None = Field(default=None, description="The main effect's; null if no effect is stated.")
    label: str | None = None
    all: list[Effect] = Field(default=[], description="Every effect, the main one first.")


class Cluster(NamedTuple):
    """One cluster as the effect map shows it. `x` and `y` lie in 0..1."""

    id: str
    label: Label
    x: float
    y: float


class SpecificEffect(NamedTuple):
    """An effect that several patents of a chosen set state in similar words. `x` and `y` lie in 0..1."""

    label: Label
    cluster: str
    """The broad cluster in which most of its statements lie."""
    members: list[str]
    """Document keys."""
    x: float
    y: float
