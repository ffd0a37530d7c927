"""Marking from a list of documents that was found for a filing."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from fastapi import Request

from patsift.desk.feedback import read_feedback
from patsift.desk.references import Reference, gather_references
from patsift.desk.search import SearchResults
from patsift.desk.searches import record_search
from patsift.desk.service import Desk
from schemas.feedback import Feedback, SearchKind, claims_digest
from schemas.search_request import SearchRequest
from search.document import Document
from search.prior_art.rules import PriorArtRules
from search.storage.revisions import current

_NOT_FILTERS = {"q", "against", "page", "size", "sort"}


@dataclass(frozen=True)
class ListMarking:
    """What the macros of marking.html need to know."""

    filing: Document
    feedback: Feedback
    rules: PriorArtRules
    marked: dict[str, Reference]

    @classmethod
    def of(cls, desk: Desk, filing: Document) -> Self:
        rules, feedback = desk.rules(filing), read_feedback(desk.index, filing.event)
        references, _ = gather_references(desk.index, filing.event, rules, [], feedback)
        return cls(filing, feedback, rules, {each.document.key: each for each in references})

    @cached_property
    def claims_digest(self) -> str:
        return claims_digest(self.filing.event)

    def reference_to(self, document: Document) -> Reference:
        return self.marked.get(document.key) or Reference(document, self.rules.citability(document.summary))


def keep_in_history(
    request: Request, search_request: SearchRequest, results: SearchResults
) -> Document | None:
    """Add a search that is `against` a filing to that filing's history, and return the filing."""
    index = request.app.state.desk.index
    filing = current(index, search_request.against) if search_request.against else None
    given = search_request.model_dump(mode="json", exclude_defaults=True, exclude=_NOT_FILTERS)
    filters = {
        name: [str(each) for each in (value if isinstance(value, list) else [value])]
        for name, value in given.items()
    }
    # A link on another site must not write to the history.
    is_own = request.headers.get("sec-fetch-site") in (None, "same-origin", "none")
    if filing and is_own and (search_request.q or filters):
        kind: SearchKind = "text" if results.mode == "passage" else "query"
        record_search(
            index, filing.event, request.scope.get("user"), kind, search_request.q, filters, results.total
        )
    return filing


def marking_for(
    request: Request, search_request: SearchRequest, results: SearchResults
) -> ListMarking | None:
    """For the page of a search `against` a filing. The search enters that filing's history."""
    filing = keep_in_history(request, search_request, results)
    return ListMarking.of(request.app.state.desk, filing) if filing else None
