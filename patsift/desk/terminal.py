"""Search results in a terminal."""

import re
import sys
from collections.abc import Iterable
from contextlib import closing
from itertools import islice, pairwise
from typing import Literal

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from patsift.desk.search.excerpts import Excerpt
from patsift.desk.search.saved import delete_search, saved_searches
from patsift.desk.service import Desk
from patsift.desk.web.listing import Listed, Listing, listing_of
from patsift.desk.web.names import Names
from patsift.desk.web.search_table import results_table
from patsift.desk.web.spreadsheet import to_csv
from schemas.effects import Span
from schemas.search_request import SearchRequest
from schemas.settings import Settings
from schemas.text.normalise import language_of, without_markup
from search import open_index

# A terminal would obey control characters.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f]")
_FACET_VALUES = 5


def search_and_print(
    settings: Settings,
    search_request: SearchRequest,
    form: Literal["text", "json", "csv"],
    examiner: str | None = None,
    *,
    save_as: str | None = None,
) -> None:
    with closing(Desk(settings)) as desk:
        results = desk.search(search_request, examiner)
        names = Names(language_of(search_request.q), {}, desk.clusters())
        saved = None if save_as is None else desk.searcher(examiner).save(search_request, save_as)
    notices = [*map(str, results.notices), *([f"Saved as #{saved.number}."] if saved else [])]
    if form == "json":
        sys.stdout.buffer.write(f"{listing_of(results).model_dump_json()}\n".encode())
    elif form == "csv":
        sheet = to_csv(results_table(results, names))
        sys.stdout.buffer.write(re.sub(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]", b" ", sheet))
    else:
        _print(listing_of(results), search_request, names)
    for notice in notices:
        Console(stderr=form != "text").print(_text(notice), soft_wrap=True)


def print_saved(settings: Settings, examiner: str | None, delete: int | None) -> None:
    with closing(open_index(settings)) as index:
        if delete is not None:
            delete_search(index, examiner, delete)
        searches = saved_searches(index, examiner)
    for saved in searches:
        parts = (
            f"#{saved.number}",
            saved.name,
            saved.search.q[:200],
            saved.search.options,
            f"({saved.total:,})",
        )
        Console().print(_text("  ".join(filter(None, parts))), soft_wrap=True)
    if not searches:
        print("No search is saved.")


def _print(listing: Listing, search_request: SearchRequest, names: Names) -> None:
    console = Console()
    if listing.mode != "all":
        console.print(_text(f"Read as {listing.reading or 'a text, with no operators'}", style="dim"))
    if not listing.total:
        console.print(_text("Nothing matches."))
        return
    for rank, listed in enumerate(listing.documents, search_request.offset + 1):
        title = _text(listed.title, listed.title_highlights, "bold")
        console.print(Text.assemble(f"{rank:>3}. ", _text(listed.id, style="cyan"), "  ", title))
        lines = [_text(_facts(listed), style="dim"), *map(_excerpt, listed.excerpts)]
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
    matched = listed.matched
    facts = [
        *(["PENDING"] if listed.status == "pending" else []),
        *(f"{name} {day}" for name, day in dates.items() if day),
        *(matched.applicants or listed.applicants)[:1],
        *list(dict.fromkeys([*matched.ipc, *matched.cpc, *matched.suggested, *(listed.ipc or listed.cpc)]))[
            :3
        ],
        *(f"cites {number}" for number in matched.cites),
        *(["by meaning"] if listed.by_meaning else []),
    ]
    return " · ".join(facts)


def _excerpt(excerpt: Excerpt) -> Text:
    place = "" if excerpt.view == "abstract" else f"{excerpt.place}: "
    return Text.assemble(_text(place, style="dim"), _text(excerpt.text, excerpt.spans))


def _text(text: str, spans: Iterable[Span] = (), style: str = "") -> Text:
    shown = Text(style=style)
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    for number, (start, end) in enumerate(pairwise(edges)):
        shown.append(
            _CONTROLS.sub(" ", without_markup(text[start:end])), "reverse yellow" if number % 2 else ""
        )
    return shown
