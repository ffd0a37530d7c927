"""What a mark says about a document, and the requests that set marks and correct the claim chart."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, field_validator, model_validator

from schemas.errors import InvalidInputError
from schemas.event import MAX_ID_LENGTH, MAX_NAME_LENGTH, MAX_REVISION
from schemas.patents.claim_ranges import MAX_CLAIM_NUMBER
from schemas.patents.dates import parse_date

# WIPO ST.14. P and E are not marks: they follow from the dates.
Mark = Literal["X", "Y", "A", "D", "L", "O", "T", "irrelevant"]
Relevance = Literal["X", "Y", "A"]
Qualifier = Literal["D", "L", "O", "T"]

MAX_TEXT_LENGTH = 5_000
MAX_PASSAGES = 100
MAX_PARTNERS = 20

_DATE_HINT = "Write a date like 2026-03-01, a month like 2026-03, or a year."

_Id = Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH)]
_Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]
_Line = Annotated[str, Field(max_length=MAX_NAME_LENGTH)]
_Claims = Annotated[
    list[Annotated[int, Field(ge=1, le=MAX_CLAIM_NUMBER)]], AfterValidator(lambda claims: sorted(set(claims)))
]


class _Typed(BaseModel, str_strip_whitespace=True, hide_input_in_errors=True):
    pass


class CitedPassage(_Typed):
    """A place in an indexed document. A passage of the claim chart can be sent as it is."""

    view: Literal["title", "abstract", "claims", "description"] | None = None
    claim: int | None = Field(default=None, ge=1, le=MAX_CLAIM_NUMBER)
    paragraph: _Id | None = None
    text: _Text = Field(default="", description="A quotation, which the report prints.")

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.view or self.claim or self.paragraph or self.text):
            raise InvalidInputError("A passage needs a paragraph, a claim or a text.")
        return self


class OutsideDocument(_Typed, extra="forbid"):
    """A cited document that the index does not hold."""

    type: Literal["patent", "literature"]
    title: _Line = ""
    author: _Line = Field(default="", description="A patent's applicant, or the literature's authors.")
    source: _Line = Field(
        default="", description="The journal, volume and pages, the publisher, or an address."
    )
    publication_date: str = Field(default="", max_length=30, description="A day, a month or a year.")
    filing_date: str = Field(default="", max_length=30, description="Of a patent; needed for category E.")

    @field_validator("publication_date", "filing_date")
    @classmethod
    def _is_a_date(cls, text: str) -> str:
        if text and last_day_of(text) is None:
            raise InvalidInputError(_DATE_HINT)
        return text

    @model_validator(mode="after")
    def _can_be_found(self) -> Self:
        if self.type == "literature" and not (self.title or self.source):
            raise InvalidInputError("Literature needs a title or a source.")
        return self


def last_day_of(text: str) -> date | None:
    """Of a month or a year, the last day: a vague date never makes a document look earlier."""
    try:
        return parse_date(f"{text}0000" if len(text) == 4 else text, latest=True) if text else None
    except InvalidInputError:
        raise InvalidInputError(_DATE_HINT) from None


class Citation(_Typed):
    """What a mark says besides its category."""

    claims: _Claims = Field(default=[], description="The filing's claims that the category applies to.")
    other_claims: dict[Relevance, _Claims] = Field(
        default={}, description='Further categories with their claims, as in `{"A": [4, 5]}`.'
    )
    also: list[Qualifier] = Field(default=[], max_length=4, description="Letters beside the category: D,X.")
    partners: list[_Id] = Field(
        default=[], max_length=MAX_PARTNERS, description="The documents that a Y is combined with."
    )
    passages: list[_Text | CitedPassage] = Field(
        default=[], max_length=MAX_PASSAGES, description='Each may be plain words, such as "figure 3".'
    )
    note: _Text = ""
    document: OutsideDocument | None = Field(default=None, description="Only for one that is not indexed.")


class Edit(_Typed, extra="forbid"):
    """What the examiner had before them. Without it, a write applies to the latest claims and always wins."""

    seen: int | None = Field(
        default=None,
        ge=0,
        description="The feedback's `version`. A change to the same thing since then is a 409.",
    )
    editor: str = Field(
        default="",
        max_length=MAX_ID_LENGTH,
        description="Writes with one `editor` never conflict with each other.",
    )
    claims_digest: str | None = Field(
        default=None, pattern="^[0-9a-f]{16}$", description="That of the claims that were read."
    )
    revision: int | None = Field(
        default=None, ge=0, le=MAX_REVISION, description="The revision that was read."
    )

    def conflicts_with(self, version: int, editor: str) -> bool:
        """Whether a change with this version and editor is someone else's, and was not seen."""
        return self.seen is not None and version > self.seen and not (editor and editor == self.editor)


class Marking(Edit, Citation):
    """Sets one mark. What is left out stays as it was."""

    id: str = Field(
        default="", max_length=MAX_ID_LENGTH, description="The document to mark. New literature needs none."
    )
    mark: Mark | None = Field(description="Null takes the mark away.")

    @model_validator(mode="after")
    def _names_a_document(self) -> Self:
        if not self.id and not (self.document and self.document.type == "literature"):
            raise InvalidInputError("Give the document's number.")
        return self


class Correcting(Edit):
    """Corrects one cell of the claim chart."""

    id: _Id = Field(description="The document of the cell's column.")
    claim: int | None = Field(
        default=None, ge=1, description="The claim that states the feature, as in `rows`."
    )
    feature: str = Field(
        min_length=1, max_length=4 * MAX_TEXT_LENGTH, description="Its text, as in `features`."
    )
    disclosed: bool | None = Field(description="Null takes the correction back.")
    passage: _Line = Field(
        default="", description='Where: a paragraph\'s number, or words such as "figure 3".'
    )
