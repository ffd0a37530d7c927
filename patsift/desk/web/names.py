"""Symbols and clusters as they are called in the examiner's language."""

from dataclasses import dataclass

from fastapi import Request

from patsift.desk.web.rendering import language_for, translate
from patsift.readers.titles import Titles, title_of
from schemas.text.normalise import Language
from tasks.upkeep.effect_map import ClusterView

# For an office that has supplied no scheme.
_SECTIONS = {
    "A": "Human necessities",
    "B": "Operations; transport",
    "C": "Chemistry; metallurgy",
    "D": "Textiles; paper",
    "E": "Fixed constructions",
    "F": "Mechanical engineering",
    "G": "Physics",
    "H": "Electricity",
}


@dataclass(frozen=True)
class Names:
    language: Language
    titles: Titles
    clusters: ClusterView

    def symbol(self, symbol: str) -> str:
        title = title_of(self.titles, symbol, self.language) or translate(
            _SECTIONS.get(symbol, ""), self.language
        )
        # WIPO's scheme writes its upper levels in capitals, which are slow to read in a list.
        all_capitals = title.isascii() and title.replace("e.g.", "").replace("i.e.", "").isupper()
        return title.capitalize() if all_capitals else title

    def effect(self, cluster: str) -> str:
        current = self.clusters.resolve(cluster)
        return str(getattr(self.clusters.clusters[current].label, self.language)) if current else cluster


def names_for(request: Request) -> Names:
    state = request.app.state
    return Names(language_for(request), state.titles, state.desk.clusters())
