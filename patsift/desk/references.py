"""The documents that are set against a filing: its hits and what examiners marked, under today's dates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from schemas.event import Event
from schemas.evidence import ChartedHit, Passage
from schemas.feedback import Feedback, Judgement, claims_digest
from schemas.marks import Citation, CitedPassage, Mark, OutsideDocument, Qualifier, last_day_of
from schemas.patents.numbers import application_key, document_key, invention_key
from schemas.patents.timing import Citability, cutoff_of
from schemas.result import Hit
from search.document import ONE_COPY, Document, make_document
from search.filters import AllOf, AnyOf, OneOf
from search.index import Index, Query
from search.prior_art.rules import PriorArtRules
from search.storage.applications import same_application
from search.storage.revisions import read_states

Lapse = Literal["withdrawn", "too_late", "related", "not_combinable", "other_claims"]

_KIND_CODE = re.compile(r"\d[A-Z]\d?$")
_MAX_PUBLICATIONS = 50


@dataclass(frozen=True)
class Reference:
    """A hit, or another document that an examiner marked."""

    document: Document
    citability: Citability | None  # None for what is cited though it is no prior art, such as a T.
    hit: Hit | None = None
    rank: int | None = None
    judgement: Judgement | None = None
    lapse: Lapse | None = None  # Why the judgement does not hold.
    charted: ChartedHit | None = None

    @property
    def id(self) -> str:
        return self.document.event.id

    @property
    def is_indexed(self) -> bool:
        return self.document.version is not None

    @property
    def literature(self) -> OutsideDocument | None:
        outside = self.judgement.document if self.judgement and not self.is_indexed else None
        return outside if outside and outside.type == "literature" else None

    @property
    def combinable(self) -> bool:
        return bool(self.citability and self.citability.combinable)

    @property
    def mark(self) -> Mark | None:
        """The examiner's mark, while it holds."""
        return self.judgement.mark if self.judgement and not self.lapse else None

    @property
    def is_cited(self) -> bool:
        return self.mark not in (None, "irrelevant")

    @property
    def categories(self) -> list[tuple[list[str], list[int]]]:
        """Each of the examiner's categories as a report's letters, with its claims. Never a suggestion."""
        if self.judgement is None or not self.is_cited:
            return []
        mark = self.judgement
        rows = [(mark.mark, mark.claims), *mark.other_claims.items()]
        return [
            (list(dict.fromkeys([*self._letters(letter), *mark.also])), claims) for letter, claims in rows
        ]

    @property
    def category(self) -> str:
        return "; ".join(",".join(letters) for letters, _ in self.categories)

    def _letters(self, category: str) -> list[str]:
        """The dates add P or E. "R" is CNIPA's letter for a filing of the same day."""
        timing = self.citability.timing if self.citability else None
        if timing == "same_day":
            return [category, "R"] if category in get_args(Qualifier) else ["R"]
        if timing == "conflicting":
            return ["E"] if category == "X" else [category, "E"]
        return [category, "P"] if timing == "intermediate" else [category]

    @property
    def suggested_passages(self) -> list[tuple[list[int], Passage]]:
        """Each passage of the chart that discloses something, with the numbers of those features."""
        grouped: dict[str, tuple[list[int], Passage]] = {}
        for number, finding in enumerate(self.charted.findings if self.charted else [], 1):
            if finding.disclosed and finding.passage:
                grouped.setdefault(finding.passage.text, ([], finding.passage))[0].append(number)
        return list(grouped.values())

    @property
    def offered_passages(self) -> list[CitedPassage]:
        """The chart's places, for the examiner to adopt."""
        best = self.charted.passages if self.charted else []
        passages = (*best, *(passage for _, passage in self.suggested_passages))
        places = dict.fromkeys((each.view, each.claim, each.paragraph) for each in passages)
        return [
            CitedPassage(view=view, claim=claim, paragraph=paragraph) for view, claim, paragraph in places
        ]


@dataclass(frozen=True)
class LapsedMark:
    judgement: Judgement
    reason: Lapse


def gather_references(
    index: Index, filing: Event, rules: PriorArtRules, ranked: Sequence[Hit], feedback: Feedback
) -> tuple[list[Reference], list[LapsedMark]]:
    """The hits, then the other marked documents; and the marks that no longer hold.

    A filing that was published under another number goes by that number, in `feedback` too.
    """
    hits = {document_key(hit.id): (hit, rank) for rank, hit in enumerate(ranked, 1)}
    marked = [mark.key for mark in (*feedback.marks, *feedback.earlier_marks)]
    documents = as_prior_art(index, [*hits, *marked])
    for old_key, publication in _publications_of(index, list(documents.values()), list(hits)).items():
        feedback.rename(old_key, publication.event.id)
        documents[publication.key] = publication
        if old_key in hits:
            hits.setdefault(publication.key, hits.pop(old_key))

    digest = claims_digest(filing)
    marks = feedback.marks_for(digest, filing.revision)
    references, lapsed = [], []
    for key in dict.fromkeys([*sorted(hits, key=lambda key: hits[key][1]), *marks]):
        mark, document = marks.get(key), documents.get(key)
        outside = mark.document if mark and not document else None
        if mark and outside:
            document = outside_document(mark.id, outside)
        # The date rules are applied again: a stored result may be stale, and a mark may be years old.
        citability = citability_of(document, rules, outside) if document else None
        lapse = None
        if mark:
            lapse = why_not(mark.mark, mark, document, rules, citability) if document else "withdrawn"
            if not lapse and not mark.signed.is_for(digest, filing.revision):
                lapse = "other_claims"
            if lapse and mark.mark != "irrelevant":
                lapsed.append(LapsedMark(mark, lapse))
        if document and (citability or (mark and lapse in (None, "other_claims"))):
            hit, rank = hits.get(key, (None, None))
            references.append(Reference(document, citability, hit, rank, mark, lapse))
    return references, lapsed


def why_not(
    mark: Mark, details: Citation, document: Document, rules: PriorArtRules, citability: Citability | None
) -> Lapse | None:
    """What the patent rules have against this mark. D, L, O and T alone do not say that it is prior art."""
    categories = {mark, *details.other_claims}
    if citability is None and not categories.issubset(get_args(Qualifier)):
        return "too_late" if rules.related_keys.isdisjoint(document.summary.related_keys) else "related"
    if "Y" in categories and not (citability and citability.combinable):
        return "not_combinable"
    return None


def citability_of(
    document: Document, rules: PriorArtRules, outside: OutsideDocument | None
) -> Citability | None:
    cutoff, published = cutoff_of(rules.dates), document.event.publication_date
    # Only a patent can count from before its publication.
    if outside and outside.type == "literature" and cutoff and published and published >= cutoff:
        return None
    return rules.citability(document.summary)


def outside_document(id: str, given: OutsideDocument) -> Document:
    """A document that is not indexed, in the form to which the date rules apply."""
    event = Event.model_construct(
        type="published",
        id=id,
        title=given.title,
        applicants=[given.author] if given.author else [],
        publication_date=last_day_of(given.publication_date),
        filing_date=last_day_of(given.filing_date) if given.type == "patent" else None,
    )
    return make_document("published", event, None)


def as_prior_art(index: Index, keys: Sequence[str]) -> dict[str, Document]:
    """Each live document as others may cite it: the published text, not a later amendment."""
    states = read_states(index, keys).items()
    return {key: document for key, state in states if (document := state.published or state.examiner_view)}


def find_document(index: Index, number: str) -> Document | None:
    """The document that a typed number means. With no kind code, that is its first publication."""
    key = document_key(number)
    document = as_prior_art(index, [key]).get(key)
    if document is None and not _KIND_CODE.search(key):
        application = f"application:{application_key(number)}"
        either = AnyOf([OneOf("invention", [invention_key(number)]), OneOf("kin", [application])])
        [matches] = index.search([Query(_MAX_PUBLICATIONS, AllOf([either, ONE_COPY]))])
        # "kin" also finds those that only claim this application's priority.
        own = {application, f"invention:{invention_key(number)}"}
        keys = [match.summary.key for match in matches if own.intersection(match.summary.family_keys)]
        found = as_prior_art(index, keys).values()
        document = min(found, key=lambda each: (str(each.event.publication_date), each.key), default=None)
    return document and _publications_of(index, [document], []).get(document.key, document)


def _publications_of(
    index: Index, documents: Sequence[Document], preferred: Sequence[str]
) -> dict[str, Document]:
    """For the keys of pending filings that are published under other numbers, one of those publications."""
    pending = [document.summary for document in documents if document.side == "pending"]
    chosen = {
        key: min(others, key=lambda other: other.key not in preferred).key
        for key, others in same_application(index, pending).items()
        if others
    }
    publications = as_prior_art(index, list(chosen.values()))
    return {key: publications[new_key] for key, new_key in chosen.items() if new_key in publications}
