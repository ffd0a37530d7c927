"""A page of search results as JSON, for the API and `patsift search --json`."""

from datetime import date

from pydantic import BaseModel, Field

from patsift.desk.search import Mode, SearchHit, SearchResults
from patsift.desk.web.highlighting import excerpt, term_spans
from schemas.effects import Span
from search.document import Side


class Listed(BaseModel):
    id: str
    status: Side
    title: str
    title_highlights: list[Span] = Field(description="Code-point offsets into `title`.")
    excerpt: str = Field(description="From the abstract or the independent claims.")
    excerpt_highlights: list[Span]
    by_meaning: bool = Field(description="True if the encoder found it, and the query's words did not.")
    priority_date: date | None
    filing_date: date | None
    publication_date: date | None
    applicants: list[str]
    ipc: list[str]
    effects: list[str] = Field(description="Cluster ids, the main effect first.")


class Listing(BaseModel):
    mode: Mode = Field(description="How the query was read.")
    total: int
    documents: list[Listed]
    facets: dict[str, dict[str, int]] = Field(description="For each filter, its values with their counts.")


def listing_of(results: SearchResults) -> Listing:
    documents = [_listed(hit, results.terms) for hit in results.hits]
    return Listing(mode=results.mode, total=results.total, documents=documents, facets=results.facets)


def _listed(hit: SearchHit, terms: frozenset[str]) -> Listed:
    document, event = hit.document, hit.document.event
    passage, spans = excerpt(event, terms)
    return Listed(
        **event.model_dump(include=set(Listed.model_fields)),
        status=document.side,
        title_highlights=term_spans(event.title, terms),
        excerpt=passage,
        excerpt_highlights=spans,
        by_meaning=hit.by_meaning,
        effects=[effect.cluster for effect in document.effects.all],
    )
