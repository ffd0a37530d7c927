"""The claim chart: each feature of claim 1 against each top hit. A suggestion, never a legal finding."""

from typing import Literal

from pydantic import BaseModel, Field, computed_field

from schemas.result import Timing

View = Literal["title", "abstract", "claims"]
Category = Literal["X", "Y", "A"]


class Passage(BaseModel):
    text: str
    view: View
    claim: int | None = Field(default=None, description="The claim's number, if the view is the claims.")


class Finding(BaseModel):
    """One feature in one hit."""

    passage: Passage | None = Field(default=None, description="The best one; null if none is even close.")
    score: float = Field(default=0.0, description="From 0 to 1. A similarity, not a probability.")
    disclosed: bool = False


class ChartedHit(BaseModel):
    id: str
    timing: Timing
    category: Category | None = Field(description="Null for a same-day filing, which is not prior art.")
    coverage: float = Field(description="The share of the features that it discloses.")
    findings: list[Finding] = Field(description="One for each feature, in their order.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def label(self) -> str:
        """As a search report writes it: "X", "Y,P", "E". "R" is CNIPA's mark for a same-day filing."""
        if self.category is None:
            return "R"
        if self.timing == "conflicting":
            return "E" if self.category == "X" else f"{self.category},E"
        return f"{self.category},P" if self.timing == "intermediate" else self.category


class Combination(BaseModel):
    """The two hits that best cover the features together. They are category Y if they leave little out."""

    ids: tuple[str, str] = Field(description="The closer one first.")
    coverage: float
    sources: list[str | None] = Field(description="For each feature, the id that discloses it, if one does.")


class ClaimChart(BaseModel):
    view: View = Field(description="Where the features come from: claim 1, unless the filing has no claims.")
    features: list[str]
    complete: bool = Field(default=True, description="False if the claim is too long to chart in full.")
    hits: list[ChartedHit] = []
    combination: Combination | None = None
