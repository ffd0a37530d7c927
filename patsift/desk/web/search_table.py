"""Search results as a table, for CSV."""

from collections.abc import Iterator

from patsift.desk.search import SearchResults
from patsift.desk.search.excerpts import excerpts
from patsift.desk.search.reasons import reasons_for
from patsift.desk.web.names import Names
from patsift.desk.web.tables import DOCUMENT_COLUMNS, Row, document_cells
from schemas.text.normalise import without_markup


def results_table(results: SearchResults, names: Names) -> Iterator[Row]:
    yield (
        *DOCUMENT_COLUMNS,
        "suggested_subclass",
        "effects",
        "abstract",
        "cpc",
        "by_meaning",
        "matched",
        "excerpts",
    )
    for hit in results.hits:
        document, event = hit.document, hit.document.event
        suggested = document.result.classification.subclass[:1] if document.result else []
        why = reasons_for(document, results.sought)
        yield (
            *document_cells(document),
            suggested[0].symbol if suggested else "",
            "; ".join(names.effect(effect.cluster) for effect in document.effects.all),
            without_markup(event.abstract),
            "; ".join(event.cpc),
            hit.by_meaning,
            "; ".join(
                [
                    *why.ipc,
                    *why.cpc,
                    *why.suggested,
                    *why.applicants,
                    *map(names.effect, why.effects),
                    *why.cites,
                ]
            ),
            "\n".join(
                f"{excerpt.place}: {without_markup(excerpt.text)}"
                for excerpt in excerpts(event, results.sought)
                if excerpt.spans
            ),
        )
