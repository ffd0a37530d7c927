"""What the desk's CSV files hold."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from fastapi import Response

from patsift.desk.filing_view import FilingView
from patsift.desk.search import SearchResults
from patsift.desk.web.names import Names
from patsift.desk.web.rendering import place_of
from patsift.desk.web.spreadsheet import to_csv
from schemas.text.normalise import Language
from search.document import Document

Row = Sequence[object]

# The names are the event's own, so the headings are the same in both languages.
_DOCUMENT = ("id", "title", "status", "priority_date", "filing_date", "publication_date", "applicants", "ipc")
_PRIOR_ART_COLUMNS = (
    *("filing", "rank", "category", "mark", "examiner"),
    *_DOCUMENT,
    *("timing", "score", "title_score", "abstract_score", "claims_score"),
    *("family", "passages", "same_office", "first_publication_date"),
)


def csv_response(name: str, rows: Iterable[Row]) -> Response:
    """A download. Only the name's ASCII letters and digits reach the header."""
    safe = "".join(letter if letter.isascii() and letter.isalnum() else "-" for letter in name)
    disposition = {"Content-Disposition": f'attachment; filename="patsift-{safe}.csv"'}
    return Response(to_csv(rows), media_type="text/csv; charset=utf-8", headers=disposition)


def _describe(document: Document) -> Row:
    event = document.event
    dates = (event.priority_date, event.filing_date, event.publication_date)
    return (event.id, event.title, document.side, *dates, "; ".join(event.applicants), "; ".join(event.ipc))


def results_table(results: SearchResults, names: Names) -> Iterator[Row]:
    yield (*_DOCUMENT, "suggested_subclass", "effects", "abstract")
    for hit in results.hits:
        document = hit.document
        suggested = document.result.classification.subclass[:1] if document.result else []
        effects = "; ".join(names.effect(effect.cluster) for effect in document.effects.all)
        yield (
            *_describe(document),
            suggested[0].symbol if suggested else "",
            effects,
            document.event.abstract,
        )


def prior_art_table(filing_view: FilingView, language: Language) -> Iterator[Row]:
    yield _PRIOR_ART_COLUMNS
    for reference in filing_view.references:
        hit, judgement = reference.hit, reference.judgement
        passages = "\n".join(
            f"F{',F'.join(map(str, features))} ({place_of(passage, language)}): {passage.text}"
            for features, passage in reference.passages
        )
        yield (
            filing_view.filing.event.id,
            reference.rank,
            reference.category,
            judgement.mark if judgement else None,
            judgement.signed.examiner if judgement else None,
            *_describe(reference.document),
            hit.timing,
            hit.score if reference.rank else None,
            hit.views.title,
            hit.views.abstract,
            hit.views.claims,
            "; ".join(hit.family),
            passages,
            hit.same_office,
            reference.document.event.dates.publication,
        )


def matrix_table(counts: Mapping[tuple[str, str], int], names: Names) -> Iterator[Row]:
    yield ("symbol", "title", "cluster", "effect", "patents")
    for (symbol, cluster), count in sorted(counts.items()):
        yield (symbol, names.symbol(symbol), cluster, names.effect(cluster), count)
