"""The claim chart: each feature of a claim against each document. A suggestion, never a legal finding."""

from typing import Literal

from pydantic import BaseModel, Field, computed_field

from schemas.result import Timing

View = Literal["title", "abstract", "claims", "description"]
Category = Literal["X", "Y", "A"]
# Why patsift cannot tell. docs/evidence.md explains each.
Reason = Literal[
    "formula", "sequence", "drawing", "no_description", "no_claims", "incomplete", "unsure", "same_day"
]


class Passage(BaseModel):
    """An exact quotation: `text` is characters `start` to `end` of a title, abstract, claim or paragraph."""

    text: str
    view: View
    claim: int | None = Field(default=None, description="The claim's number, if the view is the claims.")
    paragraph: str | None = Field(default=None, description="Its number, or its place if it has none: ¶12.")
    position: int = Field(default=0, description="Which of the document's claims or paragraphs, from 0.")
    start: int = 0
    end: int = 0


class ChartRow(BaseModel):
    """What is known of a feature before any document is read."""

    claim: int | None = Field(
        description="The claim that states it: the charted one, or one that it inherits."
    )
    weight: float = Field(description="From 0 to 1: how much it counts towards coverage.")
    commonplace: bool = Field(description='True if it says little that is new, such as "a base".')
    reason: Reason | None = Field(default=None, description="Why it is not judged, if it is not.")


class FeatureMatch(BaseModel):
    """One feature in one document."""

    passage: Passage | None = Field(default=None, description="The best one; null if none is even close.")
    score: float = Field(
        default=0.0, description="The estimated chance that the passage discloses the feature."
    )
    disclosed: bool = False
    numbers_differ: bool = Field(
        default=False, description="True if the passage lacks a claimed value or range."
    )
    corrected: bool = Field(default=False, description="True if an examiner decided it.")


class ChartedHit(BaseModel):
    id: str
    timing: Timing
    category: Category | None = Field(description="Null where patsift cannot tell. `reason` then says why.")
    reason: Reason | None = None
    coverage: float = Field(description="The share of the features that it discloses, by their weights.")
    score: float = Field(default=0.0, description="The mean of the features' scores, by their weights.")
    findings: list[FeatureMatch] = Field(description="One for each feature, in their order.")
    passages: list[Passage] = Field(
        default=[], description="What to read first: the three best paragraphs for what this claim adds."
    )

    @computed_field  # type: ignore[prop-decorator]
    @property
    def label(self) -> str:
        """As a search report writes it: "X", "Y,P", "E". "R" is a same-day filing, and "?" no category."""
        if self.timing == "same_day":
            return "R"
        letter = self.category or "?"
        if self.timing == "conflicting":
            return "E" if letter == "X" else f"{letter},E"
        return f"{letter},P" if self.timing == "intermediate" else letter


class Combination(BaseModel):
    """The two hits that best cover the features together. They are category Y if they leave little out."""

    ids: tuple[str, str] = Field(description="The closer one first.")
    coverage: float
    sources: list[str | None] = Field(description="For each feature, the id that discloses it, if one does.")


class ClaimChart(BaseModel):
    claim: int | None = Field(default=None, description="The charted claim; null if the filing has none.")
    inherits: list[int] = Field(
        default=[], description="The claims whose features come first, in that order."
    )
    view: View = Field(description="Where the features come from: the claims, unless the filing has none.")
    features: list[str]
    rows: list[ChartRow] = Field(default=[], description="One for each feature, in their order.")
    complete: bool = Field(
        default=True, description="False if it is too long, or a claim that it needs is missing."
    )
    hits: list[ChartedHit] = []
    combination: Combination | None = None
