"""What a landscape's CSV files hold. The headings are the same in both languages."""

from collections.abc import Iterator

from patsift.desk.landscape import Counts, Landscape, SpecificEffects, in_scheme_order
from patsift.desk.web.names import Names
from patsift.desk.web.tables import Row
from schemas.search_request import Level


def effects_table(landscape: Landscape, specific: SpecificEffects, names: Names) -> Iterator[Row]:
    """A row for each broad effect, then one for each patent of each specific effect."""
    yield ("cluster", "effect", "specific_number", "specific_effect", "patents", "id", "title")
    for cluster, count in landscape.effects.items():
        yield (cluster, names.effect(cluster), "", "", count, "", "")
    for number, effect in enumerate(specific.effects, 1):
        label = getattr(effect.label, names.language)
        about = (effect.cluster, names.effect(effect.cluster), number, label, len(effect.members))
        for key in effect.members:
            event = specific.documents[key].event
            yield (*about, event.id, event.title)


def matrix_table(counts: Counts, names: Names) -> Iterator[Row]:
    yield ("symbol", "title", "cluster", "effect", "patents")
    for symbol, cluster in _by_symbol(counts):
        yield (symbol, names.symbol(symbol), cluster, names.effect(cluster), counts[symbol, cluster])


def trend_table(landscape: Landscape, level: Level, names: Names) -> Iterator[Row]:
    yield ("series", "key", "name", "year", "patents")
    for year, count in landscape.years.items():
        yield ("all", "", "", year, count)
    for (cluster, year), count in sorted(landscape.effects_by_year().items()):
        yield ("effect", cluster, names.effect(cluster), year, count)
    counts = landscape.symbols_by_year(level)
    for symbol, year in _by_symbol(counts):
        yield ("ipc", symbol, names.symbol(symbol), year, counts[symbol, year])


def _by_symbol(counts: Counts) -> list[tuple[str, str]]:
    return sorted(counts, key=lambda cell: (in_scheme_order(cell[0]), cell[1]))
