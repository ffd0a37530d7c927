"""The searches that examiners run for a filing."""

from collections import Counter
from collections.abc import Mapping, Sequence

from patsift.desk.feedback import sign
from patsift.desk.references import Reference
from schemas.event import Event
from schemas.feedback import Search, SearchHistory, SearchKind
from search.document import Document, DocumentSummary, related_to
from search.filters import AllOf, Not
from search.index import Index, Query
from search.prior_art.families import first_of_each_family
from search.prior_art.query_terms import query_terms
from search.prior_art.rules import PriorArtRules
from search.storage.feedback import search_records

MAX_SEARCHES = 1_000
MAX_KEPT_LENGTH = 5_000
MAX_EXAMPLES = 20
LIKE_MARKED = 30

_DEPTH = 60
_RANK_OFFSET = 20


def read_searches(index: Index, filing: Event) -> list[Search]:
    return search_records(index).read(filing.id).searches


def record_search(
    index: Index,
    filing: Event,
    examiner: str | None,
    kind: SearchKind,
    q: str,
    filters: Mapping[str, list[str]],
    total: int,
) -> None:
    """Add a search to the history. One that its examiner repeats on the same day and claims is kept once."""
    new = Search(
        kind=kind, q=q[:MAX_KEPT_LENGTH], filters=dict(filters), total=total, signed=sign(filing, examiner)
    )

    def identity(search: Search) -> object:
        return search.model_dump(exclude={"total": True, "signed": {"time"}}), search.signed.time.date()

    def add(history: SearchHistory) -> None:
        for search in history.searches:
            if search.q == new.q and identity(search) == identity(new):
                search.total = total
                return
        history.searches = [*history.searches, new][-MAX_SEARCHES:]

    search_records(index).update(filing.id, add)


def like_marked(index: Index, rules: PriorArtRules, references: Sequence[Reference]) -> list[Document]:
    """Citable documents near the cited ones, in meaning and in words, without the marked and their families.

    Each cited document is a query of its own: the mean of two that teach different features is near neither.
    """
    marked = [each.document.summary for each in references if each.mark]
    where = AllOf([rules.filter, Not(related_to(key for each in marked for key in each.related_keys))])
    cited = sorted(
        (each for each in references if each.is_cited), key=lambda each: each.mark not in ("X", "Y")
    )
    queries, weights = [], []
    for example in cited[:MAX_EXAMPLES]:
        by_example = [Query(_DEPTH, where, terms=query_terms(example.document.terms))]
        if example.document.vector is not None:
            by_example.append(Query(_DEPTH, where, vector=example.document.vector))
        queries += by_example
        weights += [2 if example.mark in ("X", "Y") else 1] * len(by_example)

    scores = Counter[DocumentSummary]()
    for weight, matches in zip(weights, index.search(queries), strict=True):
        scores.update({match.summary: weight / (_RANK_OFFSET + rank) for rank, match in enumerate(matches)})
    citable = (summary for summary, _ in scores.most_common() if rules.citability(summary))
    addresses = [summary.address for summary in first_of_each_family(citable)[:LIKE_MARKED]]
    documents = index.get(addresses)
    return [each for address in addresses if (each := documents.get(address)) and not each.tombstone]
