"""What a patent achieves, and the clusters of patents that achieve the same."""

from typing import NamedTuple

from pydantic import BaseModel, Field

Span = tuple[int, int]


class Label(NamedTuple):
    """An attribute and its direction, such as 密封性提高 and "better sealing"."""

    zh: str
    en: str

    def __str__(self) -> str:
        return self.zh if self.zh == self.en else f"{self.zh} / {self.en}"


class Effect(BaseModel):
    cluster: str
    label: str
    spans: list[Span] = Field(default=[], description="The clauses of the abstract that state this effect.")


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
