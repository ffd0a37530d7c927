"""What the desk's CSV files hold."""

from collections.abc import Iterable, Sequence

from fastapi import Response

from patsift.desk.web.spreadsheet import to_csv
from schemas.text.normalise import without_markup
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


def download(name: str, extension: str, content: bytes, media_type: str) -> Response:
    """Only the name's ASCII letters and digits reach the header."""
    safe = "".join(letter if letter.isascii() and letter.isalnum() else "-" for letter in name)
    disposition = {"Content-Disposition": f'attachment; filename="patsift-{safe}.{extension}"'}
    return Response(content, media_type=media_type, headers=disposition)


def csv_response(name: str, rows: Iterable[Row]) -> Response:
    return download(name, "csv", to_csv(rows), "text/csv; charset=utf-8")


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
