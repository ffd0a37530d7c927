"""What examiners record on a filing: its symbols, their marks and corrections, and their searches."""

import hashlib
from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import BaseModel, Field

from schemas.event import Event
from schemas.marks import Citation, Mark
from schemas.patents.numbers import document_key
from schemas.text.normalise import normalise

SearchKind = Literal["query", "text", "like_marked"]


def claims_digest(filing: Event) -> str:
    """Tells one set of claims from another, which a revision cannot: publishers need not send one."""
    text = normalise(" ".join(filing.claims or [filing.title, filing.abstract]))
    return hashlib.sha256(text.replace(" ", "").encode()).hexdigest()[:16]


class Signature(BaseModel):
    examiner: str | None = Field(
        description="The name given at sign-in; null where the desk has no password."
    )
    time: datetime
    revision: int = Field(description="The revision of the filing that the examiner saw.")
    claims_digest: str | None = Field(default=None, description="The claims that the examiner saw.")

    @classmethod
    def now(cls, filing: Event, examiner: str | None) -> Self:
        time = datetime.now(UTC).replace(microsecond=0)
        return cls(
            examiner=examiner or None,
            time=time,
            revision=filing.revision,
            claims_digest=claims_digest(filing),
        )

    def is_for(self, digest: str | None, revision: int) -> bool:
        """Whether it was given on these claims. Format 1 recorded only the revision."""
        return self.claims_digest == digest if self.claims_digest else self.revision == revision


class Judgement(Citation):
    id: str = Field(description="The document that was marked.")
    mark: Mark
    signed: Signature

    @property
    def key(self) -> str:
        return document_key(self.id)


class CellCorrection(BaseModel):
    """The examiner's word on one cell of the claim chart. It holds for as long as the feature's text does."""

    id: str = Field(description="The document of the cell's column.")
    claim: int | None = Field(description="The claim that states the feature.")
    feature: str
    disclosed: bool | None = Field(description="Null, in the history, where a correction was taken back.")
    passage: str = ""
    signed: Signature

    @property
    def address(self) -> tuple[str, int | None, str]:
        return document_key(self.id), self.claim, self.feature


class Issue(BaseModel):
    """An examiner's signature under the search report."""

    findings_digest: str = Field(
        description="What was signed. Once that changes, the report is a draft again."
    )
    fields_searched: list[str] = []
    other_databases: str = ""
    signed: Signature


class Change(BaseModel):
    version: int = Field(default=0, description="The feedback's version after this change.")
    action: Literal["mark", "cell", "issue", "symbols"]
    id: str | None = Field(default=None, description="The document concerned.")
    mark: Judgement | None = Field(default=None, description="The new mark; null if it was taken away.")
    cell: CellCorrection | None = None
    symbols: list[str] = []
    editor: str = ""
    signed: Signature


class Feedback(BaseModel):
    id: str
    symbols: list[str] = Field(
        default=[], description="The accepted or corrected symbols, the main one first."
    )
    symbols_signed: Signature | None = None
    marks: list[Judgement] = Field(default=[], description="The latest mark on each document.")
    earlier_marks: list[Judgement] = Field(
        default=[],
        description="Marks on other claims, such as the published ones. They still hold for those.",
    )
    cells: list[CellCorrection] = []
    issue: Issue | None = None
    version: int = Field(default=0, description="Counts the changes. Send it back as `seen`.")
    history: list[Change] = Field(default=[], description="The oldest first.")

    def marks_for(self, digest: str | None, revision: int) -> dict[str, Judgement]:
        """By document key: the mark that was made on these claims, or else the latest."""
        fitting = [
            mark for mark in (*self.earlier_marks, *self.marks) if mark.signed.is_for(digest, revision)
        ]
        return {mark.key: mark for mark in (*self.marks, *fitting)}

    def record(self, change: Change) -> None:
        self.version += 1
        self.history.append(change.model_copy(update={"version": self.version}))

    @property
    def judgements(self) -> list[Judgement]:
        """Every mark that is stored, those in the history too."""
        return [*self.marks, *self.earlier_marks, *(change.mark for change in self.history if change.mark)]

    @property
    def corrections(self) -> list[CellCorrection]:
        """Every correction that is stored, those in the history too."""
        return [*self.cells, *(change.cell for change in self.history if change.cell)]

    def rename(self, old_key: str, new_id: str) -> None:
        """Follow a marked filing to the number that it was published under."""
        naming: list[Judgement | CellCorrection | Change] = [
            *self.judgements,
            *self.corrections,
            *self.history,
        ]
        for each in naming:
            if each.id and document_key(each.id) == old_key:
                each.id = new_id
        for mark in self.judgements:
            mark.partners = [new_id if document_key(id) == old_key else id for id in mark.partners]
        # Where both numbers were marked, the later mark stays. The lists are in the order of saving.
        self.marks = list({mark.key: mark for mark in self.marks}.values())
        self.cells = list({cell.address: cell for cell in self.cells}.values())


class Search(BaseModel):
    """A query that was run for a filing. What it found is not kept."""

    kind: SearchKind = Field(
        description="A query; a pasted text, such as a claim; or “More like my marked documents”."
    )
    q: str = Field(default="", repr=False)
    filters: dict[str, list[str]] = Field(
        default={}, description="The other fields of the search that were set."
    )
    total: int
    signed: Signature


class SearchHistory(BaseModel):
    id: str
    searches: list[Search] = Field(default=[], description="The oldest first.")
