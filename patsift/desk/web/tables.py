"""What the desk's CSV files hold."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from fastapi import Response

from patsift.desk.filing_view import Dossier
from patsift.desk.search import Findings
from patsift.desk.web.names import Names
from patsift.desk.web.rendering import place_of
from patsift.desk.web.spreadsheet import to_csv
from schemas.text.normalise import Language
from search.document import Document

Row = Sequence[object]

# The names are the event's own, so the headings are the same in both languages.
_DOCUMENT = ("id", "title", "status", "priority_date", "filing_date", "publication_date", "applicants", "ipc")


def csv_response(name: str, rows: Iterable[Row]) -> Response:
    """A download. Only the name's ASCII letters and digits reach the header."""
    safe = "".join(letter if letter.isascii() and letter.isalnum() else "-" for letter in name)
    disposition = {"Content-Disposition": f'attachment; filename="patsift-{safe}.csv"'}
    return Response(to_csv(rows), media_type="text/csv; charset=utf-8", headers=disposition)


def _describe(document: Document) -> Row:
    event = document.event
    dates = (event.priority_date, event.filing_date, event.publication_date)
    return (event.id, event.title, document.side, *dates, "; ".join(event.applicants), "; ".join(event.ipc))


def findings_table(findings: Findings, names: Names) -> Iterator[Row]:
    yield (*_DOCUMENT, "suggested_subclass", "effects", "abstract")
    for found in findings.found:
        document = found.document
        suggested = document.result.classification.subclass[:1] if document.result else []
        effects = "; ".join(names.effect(effect.cluster) for effect in document.effects.all)
        yield (
            *_describe(document),
            suggested[0].symbol if suggested else "",
            effects,
            document.event.abstract,
        )


def prior_art_table(dossier: Dossier, language: Language) -> Iterator[Row]:
    views = ("title", "abstract", "claims")
    yield (
        *("filing", "rank", "category", "mark", "examiner", *_DOCUMENT, "timing", "score"),
        *(
            *(f"{view}_score" for view in views),
            "family",
            "passages",
            "same_office",
            "first_publication_date",
        ),
    )
    for art in dossier.art:
        hit, judgement = art.hit, art.judgement
        marked = (judgement.mark, judgement.signed.examiner) if judgement else (None, None)
        scores = (hit.score if art.rank else None, *(getattr(hit.views, view) for view in views))
        passages = "\n".join(
            f"F{',F'.join(map(str, features))} ({place_of(passage, language)}): {passage.text}"
            for features, passage in art.passages
        )
        yield (
            *(dossier.filing.event.id, art.rank, art.category, *marked, *_describe(art.document)),
            *(hit.timing, *scores, "; ".join(hit.family), passages, hit.same_office),
            art.document.event.dates.publication,
        )


def matrix_table(counts: Mapping[tuple[str, str], int], names: Names) -> Iterator[Row]:
    yield ("symbol", "title", "cluster", "effect", "patents")
    for (symbol, cluster), count in sorted(counts.items()):
        yield (symbol, names.symbol(symbol), cluster, names.effect(cluster), count)
