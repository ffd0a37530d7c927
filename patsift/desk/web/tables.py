"""What the desk's CSV files hold."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from fastapi import Response

from patsift.desk.filing_view import FilingView
from patsift.desk.web.names import Names
from patsift.desk.web.rendering import place_of
from patsift.desk.web.spreadsheet import to_csv
from schemas.text.normalise import Language, without_markup
from search.document import Document

Row = Sequence[object]

# The names are the event's own, so the headings are the same in both languages.
DOCUMENT_COLUMNS = (
    "id",
    "title",
    "status",
    "priority_date",
    "filing_date",
    "publication_date",
    "applicants",
    "ipc",
)
_PRIOR_ART_COLUMNS = (
    *("filing", "rank", "category", "mark", "examiner"),
    *DOCUMENT_COLUMNS,
    *("timing", "score", "title_score", "abstract_score", "claims_score"),
    *("family", "passages", "same_office", "first_publication_date"),
)


def csv_response(name: str, rows: Iterable[Row]) -> Response:
    """A download. Only the name's ASCII letters and digits reach the header."""
    safe = "".join(letter if letter.isascii() and letter.isalnum() else "-" for letter in name)
    disposition = {"Content-Disposition": f'attachment; filename="patsift-{safe}.csv"'}
    return Response(to_csv(rows), media_type="text/csv; charset=utf-8", headers=disposition)


def document_cells(document: Document) -> Row:
    event = document.event
    dates = (event.priority_date, event.filing_date, event.publication_date)
    return (
        event.id,
        without_markup(event.title),
        document.side,
        *dates,
        "; ".join(event.applicants),
        "; ".join(event.ipc),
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
            *document_cells(reference.document),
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
