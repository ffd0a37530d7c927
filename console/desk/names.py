"""Symbols and clusters as they are called in the examiner's language."""

from dataclasses import dataclass

from fastapi import Request

from console.desk.rendering import language_for
from console.titles import Titles, title_of
from schemas.text import Language
from tasks.effect_map import ClusterView


@dataclass(frozen=True)
class Names:
    language: Language
    titles: Titles
    clusters: ClusterView

    def symbol(self, symbol: str) -> str:
        title = title_of(self.titles, symbol, self.language)
        # WIPO's scheme writes its upper levels in capitals, which are slow to read in a list.
        return title.capitalize() if title.isascii() and title.isupper() else title

    def effect(self, cluster: str) -> str:
        live = self.clusters.resolve(cluster)
        return str(getattr(self.clusters.clusters[live].label, self.language)) if live else cluster


def names_for(request: Request) -> Names:
    state = request.app.state
    return Names(language_for(request), state.titles, state.desk.clusters())
