"""Which of a document's symbols, applicants and citations are the ones that a search asked for."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from patsift.desk.search.excerpts import sought_spans
from patsift.desk.search.results import Sought
from schemas.patents import scheme
from schemas.patents.numbers import invention_key
from search.document import Document, applicant_name


class Reasons(BaseModel):
    ipc: list[str]
    cpc: list[str]
    suggested: list[str] = Field(description="Symbols that the classifier or an examiner gave it.")
    applicants: list[str]
    effects: list[str]
    cites: list[str]


def reasons_for(document: Document, sought: Sought) -> Reasons:
    event = document.event

    def asked(symbols: Sequence[str]) -> list[str]:
        return [symbol for symbol in symbols if any(is_under(symbol, parent) for parent in sought.symbols)]

    ipc, cpc = asked(event.ipc), asked(event.cpc)
    suggested = []
    if sought.symbols and not (ipc or cpc):
        indexed = {
            value for values in document.fields().values() if isinstance(values, list) for value in values
        }
        suggested = sorted(sought.symbols & indexed)
    return Reasons(
        ipc=ipc,
        cpc=[symbol for symbol in cpc if symbol not in ipc],
        suggested=suggested,
        applicants=[name for name in event.applicants if names_applicant(sought, name)],
        effects=[effect.cluster for effect in document.effects.all if effect.cluster in sought.effects],
        cites=[number for number in event.cited if sought.cites and invention_key(number) in sought.cites],
    )


def is_under(symbol: str, parent: str) -> bool:
    return parent == symbol or parent in scheme.ancestors(symbol)


def names_applicant(sought: Sought, name: str) -> bool:
    return applicant_name(name) in sought.applicants or bool(sought_spans(name, "applicant", sought))
