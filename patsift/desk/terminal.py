"""Search results in a terminal."""

import re
import sys
from collections.abc import Iterable
from contextlib import closing
from itertools import islice
from typing import Literal

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from patsift.desk.service import Desk
from patsift.desk.web.listing import Listed, Listing, listing_of
from patsift.desk.web.names import Names
from patsift.desk.web.spreadsheet import to_csv
from patsift.desk.web.tables import results_table
from schemas.effects import Span
from schemas.search_request import SearchRequest
from schemas.settings import Settings
from schemas.text.normalise import language_of

# A terminal would obey control characters. Each becomes one space, which keeps the offsets.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f]")
_FACET_VALUES = 5


def search_and_print(
    settings: Settings, search_request: SearchRequest, form: Literal["text", "json", "csv"]
) -> None:
    with closing(Desk(settings)) as desk:
        results = desk.search(search_request)
        names = Names(language_of(search_request.q), {}, desk.clusters())
    if form == "json":
        sys.stdout.buffer.write(f"{listing_of(results).model_dump_json()}\n".encode())
    elif form == "csv":
        sheet = to_csv(results_table(results, names))
        sys.stdout.buffer.write(re.sub(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]", b" ", sheet))
    else:
        _print(listing_of(results), search_request, names)


def _print(listing: Listing, search_request: SearchRequest, names: Names) -> None:
    console = Console()
    if not listing.total:
        console.print(_text("Nothing matches."))
        return
    for rank, listed in enumerate(listing.documents, search_request.offset + 1):
        title = _text(listed.title, listed.title_highlights, "bold")
        console.print(Text.assemble(f"{rank:>3}. ", _text(listed.id, style="cyan"), "  ", title))
        lines = [_text(_facts(listed), style="dim"), _text(listed.excerpt, listed.excerpt_highlights)]
        console.print(Padding(Text("\n").join(lines), (0, 0, 1, 5), expand=False))
    pages = search_request.last_page(listing.total)
    console.print(_text(f"{listing.total:,} found; page {search_request.page} of {pages}.", style="bold"))
    for name, counts in listing.facets.items():
        values = [
            f"{value}{f' = {names.effect(value)}' if name == 'effect' else ''} ({count:,})"
            for value, count in islice(counts.items(), _FACET_VALUES)
        ]
        if values and name != "exact":
            console.print(_text(f"--{name:<10}{'; '.join(values)}", style="dim"))


def _facts(listed: Listed) -> str:
    dates = {"filed": listed.filing_date, "published": listed.publication_date}
    facts = [
        *(["PENDING"] if listed.status == "pending" else []),
        *(f"{name} {day}" for name, day in dates.items() if day),
        *listed.applicants[:1],
        *listed.ipc[:3],
        *(["by meaning"] if listed.by_meaning else []),
    ]
    return " · ".join(facts)


def _text(text: str, spans: Iterable[Span] = (), style: str = "") -> Text:
    shown = Text(_CONTROLS.sub(" ", text), style)
    for start, end in spans:
        shown.stylize("reverse yellow", start, end)
    return shown
