"""A page of search results as JSON, for the API and `patsift search --json`."""

from datetime import date

from pydantic import BaseModel, Field

from patsift.desk.search.excerpts import Excerpt, excerpts, title_spans
from patsift.desk.search.reasons import Reasons, reasons_for
from patsift.desk.search.results import Mode, SearchHit, SearchResults, Sought
from schemas.effects import Span
from search.document import Side


class Listed(BaseModel):
    id: str
    status: Side
    title: str
    title_highlights: list[Span] = Field(description="Code-point offsets into `title`.")
    excerpt: str = Field(description="The text of the first of `excerpts`.")
    excerpt_highlights: list[Span]
    excerpts: list[Excerpt] = Field(description="Where the words are: the abstract, a claim, a paragraph.")
    by_meaning: bool = Field(description="True if the encoder found it, and the query's words did not.")
    matched: Reasons = Field(description="Those of its symbols, names and citations that were asked for.")
    priority_date: date | None
    filing_date: date | None
    publication_date: date | None
    applicants: list[str]
    ipc: list[str]
    cpc: list[str]
    effects: list[str] = Field(description="Cluster ids, the main effect first.")


class Listing(BaseModel):
    mode: Mode = Field(description="The kind of query that this was taken for.")
    reading: str = Field(description="The query as it was understood. Empty for a passage.")
    notices: list[str] = Field(description="Such as a line for each number that is missing or hidden.")
    total: int
    documents: list[Listed]
    facets: dict[str, dict[str, int]] = Field(description="For each filter, its values with their counts.")
    deep: bool = Field(description="The closest documents were chosen inside the filters.")


def listing_of(results: SearchResults) -> Listing:
    return Listing(
        mode=results.mode,
        reading=results.reading,
        notices=list(map(str, results.notices)),
        total=results.total,
        documents=[_listed(hit, results.sought) for hit in results.hits],
        facets=results.facets,
        deep=results.deep,
    )


def _listed(hit: SearchHit, sought: Sought) -> Listed:
    document, event = hit.document, hit.document.event
    passages = excerpts(event, sought)
    return Listed(
        **event.model_dump(include=set(Listed.model_fields)),
        status=document.side,
        title_highlights=title_spans(event, sought),
        excerpt=passages[0].text,
        excerpt_highlights=passages[0].spans,
        excerpts=passages,
        by_meaning=hit.by_meaning,
        matched=reasons_for(document, sought),
        effects=[effect.cluster for effect in document.effects.all],
    )
