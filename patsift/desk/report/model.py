"""What a search report says, whatever its layout and format: examiners' findings, and no suggestion."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from patsift.desk.feedback import sign, update_feedback
from patsift.desk.filing_view import FilingView
from patsift.desk.references import Reference
from patsift.desk.searches import read_searches
from schemas.errors import ConflictError
from schemas.event import Event
from schemas.feedback import Change, Feedback, Issue, Judgement, Search, claims_digest
from schemas.patents.numbers import document_key
from search.document import DocumentSummary
from search.index import Index
from search.prior_art.families import members_by_key

# The category that harms the filing most comes first.
_ORDER = "XEYRALOTD"


@dataclass(frozen=True)
class Cited:
    """A document that an examiner cites."""

    reference: Reference
    mark: Judgement
    partners: list[str]  # Those that are still cited and may be combined, each by its `number`.
    family: list[DocumentSummary]  # Its other published members.

    @property
    def event(self) -> Event:
        return self.reference.document.event

    @property
    def is_pending(self) -> bool:
        return self.reference.document.side == "pending"

    @property
    def lacks_partner(self) -> bool:
        return "Y" in (self.mark.mark, *self.mark.other_claims) and not self.partners

    @property
    def number(self) -> str:
        return cited_number(self.reference)

    @property
    def published(self) -> date | None:
        """The day of its first publication. A pending filing has none, whatever date it states."""
        return None if self.is_pending else self.event.dates.publication

    @property
    def is_later_publication(self) -> bool:
        """Whether the indexed text, to which the passages refer, came out after the first publication."""
        return self.event.first_publication_number not in (
            None,
            self.event.id,
        ) or self.event.publication_date not in (
            None,
            self.event.dates.publication,
        )


@dataclass(frozen=True)
class Report:
    view: FilingView
    office: str | None
    citations: list[Cited]
    all_searches: list[Search]

    @property
    def filing(self) -> Event:
        return self.view.filing.event

    @property
    def feedback(self) -> Feedback:
        return self.view.feedback

    @property
    def is_confidential(self) -> bool:
        return not self.view.is_published or any(cited.is_pending for cited in self.citations)

    @cached_property
    def findings_digest(self) -> str:
        """Changes with anything that a signature vouches for."""
        citations = [
            (each.reference.categories, each.mark.model_dump_json(exclude_defaults=True), each.partners)
            for each in self.citations
        ]
        dates = (self.filing.filing_date, self.filing.priority_date)
        findings = (claims_digest(self.filing), dates, self.feedback.symbols, citations)
        return hashlib.sha256(repr(findings).encode()).hexdigest()[:16]

    @property
    def issue(self) -> Issue | None:
        """None while it is a draft."""
        issue = self.feedback.issue
        return issue if issue and issue.findings_digest == self.findings_digest else None

    @property
    def searches(self) -> list[Search]:
        """Up to the signature."""
        return [
            each for each in self.all_searches if not self.issue or each.signed.time <= self.issue.signed.time
        ]

    @property
    def fields_searched(self) -> list[str]:
        """As the last signature stated them, or else the symbols that searches were limited to."""
        if self.feedback.issue:
            return self.feedback.issue.fields_searched
        limits = (limit for search in self.searches for limit in search.filters.get("ipc", []))
        return sorted({symbol for limit in limits for symbol in limit.split("; ")})

    @property
    def other_databases(self) -> str:
        return self.feedback.issue.other_databases if self.feedback.issue else ""


def cited_number(reference: Reference) -> str:
    """A patent's first publication, whose date counts. Literature has no number, and goes by its title."""
    if literature := reference.literature:
        return literature.title or literature.source
    return reference.document.event.first_publication_number or reference.id


def build_report(index: Index, view: FilingView, office: str | None) -> Report:
    cited = sorted(
        (each for each in view.references if each.is_cited),
        key=lambda each: min(_ORDER.index(letters[0]) for letters, _ in each.categories),
    )
    combinable = {each.document.key: cited_number(each) for each in cited if each.combinable}
    keys = {key for each in cited for key in each.document.summary.related_keys}
    members = members_by_key(index, keys, ["published"])
    citations = []
    for reference in cited:
        assert reference.judgement
        own = reference.document.summary
        partners = [
            combinable[key] for id in reference.judgement.partners if (key := document_key(id)) in combinable
        ]
        named = (own.key, document_key(cited_number(reference)))
        family = {other for key in own.related_keys for other in members[key] if other.key not in named}
        citations.append(
            Cited(reference, reference.judgement, partners, sorted(family, key=lambda each: each.key))
        )
    searches = [search for search in read_searches(index, view.filing.event) if view.may_show(search.signed)]
    return Report(view, office, citations, searches)


def issue_report(
    index: Index, report: Report, seen: str, fields: Sequence[str], databases: str, examiner: str | None
) -> None:
    """Sign the report whose `findings_digest` the examiner has `seen`."""
    if seen != report.findings_digest:
        raise ConflictError("The report has changed since you opened it. Read it again, then issue it.")
    signed = sign(report.filing, examiner)

    def change(feedback: Feedback) -> None:
        feedback.issue = Issue(
            findings_digest=seen, fields_searched=list(fields), other_databases=databases, signed=signed
        )
        feedback.record(Change(action="issue", signed=signed))

    update_feedback(index, report.filing.id, change)
