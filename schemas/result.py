"""What patsift says about one filing. Lists are best first."""

from typing import Literal

from pydantic import BaseModel, Field

from schemas.effects import Effects

Timing = Literal["before", "intermediate", "conflicting", "same_day", "undated"]


class Suggestion(BaseModel):
    symbol: str
    confidence: float
    nearest: list[str] = Field(
        default=[],
        exclude_if=lambda ids: not ids,
        description="For a main group or a whole symbol: the nearest published patents that carry it.",
    )


class Classification(BaseModel, validate_by_name=True, serialize_by_alias=True):
    section: list[Suggestion] = []
    class_: list[Suggestion] = Field(default=[], alias="class")
    subclass: list[Suggestion] = []
    main_group: list[Suggestion] = []
    subgroup: list[Suggestion] = Field(default=[], description="Whole symbols, which may end in /00.")
    secondary: list[Suggestion] = []
    routing: Literal["automatic", "review"] = "review"
    declared: list[str] = Field(default=[], description="The filing's own codes; they feed no suggestion.")

    @property
    def top_symbol(self) -> str | None:
        """The first suggestions are one branch of the scheme. This is its end."""
        levels = (self.subgroup, self.main_group, self.subclass, self.class_, self.section)
        return next((level[0].symbol for level in levels if level), None)

    @property
    def nearest_ids(self) -> set[str]:
        """Every patent that a suggestion names."""
        return {id for suggestion in (*self.main_group, *self.subgroup) for id in suggestion.nearest}


class Views(BaseModel):
    """MVAN's score for each view; null where either side lacks it, or the hit was not reranked."""

    title: float | None = None
    abstract: float | None = None
    claims: float | None = None


class MatchedParagraph(BaseModel):
    number: str = Field(description="As printed (0012), or else its position from one (¶12).")
    score: float = Field(description="How much of the filing's wording it holds, from 0 to 1.")


class Hit(BaseModel):
    id: str
    score: float
    views: Views = Views()
    timing: Timing
    same_office: bool | None = Field(
        default=None, description="Of the filing's own office, or a WO. Null if either office is unknown."
    )
    family: list[str] = Field(default=[], description="Other members that also pass the date rules.")
    cited_by: list[str] = Field(default=[], description="Similar published patents that cited it.")
    paragraphs: list[MatchedParagraph] = Field(default=[], description="Its description's best matches.")


class Result(BaseModel):
    id: str
    classification: Classification = Classification()
    prior_art: list[Hit] = []
    effects: Effects = Effects()
    models: dict[str, str] = {}
