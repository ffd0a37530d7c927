"""Results as a person reads them in a terminal."""

from collections.abc import Iterable, Mapping

from rich.console import Console
from rich.table import Table
from rich.text import Text

from schemas.event import Event
from schemas.result import Classification, Hit, Result
from schemas.text.normalise import normalise

HITS_SHOWN = 4
_TIMINGS = {
    "before": "published before the priority date",
    "intermediate": "published between the priority and filing dates (category P)",
    "conflicting": "filed earlier but not published in time (category E); counts if filed at the same office",
    "same_day": "filed on the same day; possible double patenting",
    "undated": "lacks the dates needed to tell",
}


def print_summaries(results: Iterable[Result], events: Mapping[str, Event]) -> None:
    """Print each result with the titles that `events`, by id, gives it."""
    # No markup: square brackets in a patent are text.
    console = Console(markup=False, emoji=False, highlight=False)
    timings: set[str] = set()
    for result in results:
        event, hits = events[result.id], result.prior_art[:HITS_SHOWN]
        timings.update(hit.timing for hit in hits)
        rows = Table.grid(padding=(0, 2))
        rows.add_column(style="dim", no_wrap=True)
        rows.add_column(overflow="fold")
        rows.add_row("Title", Text(normalise(event.title), "bold"))
        rows.add_row("IPC", _symbols(result.classification))
        rows.add_row("Effects", "; ".join(effect.label for effect in result.effects.all) or "none stated")
        for start, end in result.effects.spans[:1]:
            rows.add_row("", Text(f"“{normalise(event.abstract[start:end])}”", "italic"))
        rows.add_row("Prior art", _hit_table(hits, events) if hits else "none found")
        console.print()
        console.rule(Text(result.id, "bold cyan"), align="left", style="dim")
        console.print(rows)
    console.print()
    for timing, meaning in _TIMINGS.items():
        if timing in timings:
            console.print(f"{timing:<13}{meaning}", style="dim")
    console.print("These are suggestions, not legal findings.\n")


def _symbols(found: Classification) -> str:
    subclasses = ", ".join(f"{one.symbol} {one.confidence:.0%}" for one in found.subclass[:3])
    groups = [f"symbol {one.symbol}" for one in found.subgroup[:1]]
    routing = "safe to route" if found.routing == "automatic" else "for review"
    return "; ".join([subclasses, *groups, routing])


def _hit_table(hits: Iterable[Hit], events: Mapping[str, Event]) -> Table:
    table = Table.grid(padding=(0, 1), expand=True)
    table.add_column(no_wrap=True)
    table.add_column(no_wrap=True, style="cyan")
    table.add_column(no_wrap=True)
    table.add_column(no_wrap=True, overflow="ellipsis", ratio=1)
    for hit in hits:
        timing = Text(hit.timing, "green" if hit.timing == "before" else "yellow")
        table.add_row(f"{hit.score:.2f}", hit.id, timing, normalise(events[hit.id].title))
        if hit.family:
            table.add_row("", "", "", Text(f"same family: {', '.join(hit.family)}", "dim"))
    return table
