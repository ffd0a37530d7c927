"""The landscape of a search: its effects, technology by effect, and the trend by year."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from pydantic import BaseModel, Field

from patsift.desk.landscape import Landscape
from patsift.desk.web.context import CurrentDesk, Examiner
from patsift.desk.web.search_fields import fields_of
from schemas.search_request import Level, SearchRequest

router = APIRouter()


class LandscapeRequest(SearchRequest, frozen=True):
    level: Level = Field(default="class", description="The IPC level of the rows.")


class EffectCluster(BaseModel):
    id: str
    zh: str
    en: str
    patents: int
    x: float = Field(description="From 0 to 1 across the effect map.")
    y: float


class SpecificEffect(BaseModel):
    zh: str
    en: str
    cluster: str = Field(description="The broad effect that it lies in.")
    members: list[str] = Field(description="The ids of the documents that state it.")
    x: float = Field(description="From 0 to 1 across the effect map.")
    y: float


class Cell(BaseModel):
    symbol: str
    cluster: str
    patents: int


class Trend(BaseModel):
    """Patents for each year of filing, or else of publication, or else of priority."""

    all: dict[str, int]
    effects: dict[str, dict[str, int]]
    symbols: dict[str, dict[str, int]]


class WholeLandscape(BaseModel):
    total: int
    effects: list[EffectCluster]
    specific_effects: list[SpecificEffect]
    specific_is_sample: bool = Field(description="Only the newest 1,000 with an effect were read.")
    matrix: list[Cell]
    trend: Trend


def _asked_in_url(request: Request, checked: Annotated[LandscapeRequest, Query()]) -> LandscapeRequest:
    # FastAPI has checked the names, but kept only the last of a repeated value.
    return LandscapeRequest.model_validate({**fields_of(request.query_params), "level": checked.level})


AskedInUrl = Annotated[LandscapeRequest, Depends(_asked_in_url)]


@router.get("/effects")
def effects(desk: CurrentDesk, examiner: Examiner, asked: AskedInUrl) -> list[EffectCluster]:
    """The effect clusters that hold patents of the search, the largest first."""
    return _clusters(desk.landscape(asked, examiner))


@router.get("/matrix")
def matrix(desk: CurrentDesk, examiner: Examiner, asked: AskedInUrl) -> list[Cell]:
    """Technology by effect: the search's patents under each symbol of a level, in each cluster."""
    return _cells(desk.landscape(asked, examiner), asked.level)


@router.post("/landscape")
def whole_landscape(desk: CurrentDesk, examiner: Examiner, asked: LandscapeRequest) -> WholeLandscape:
    """A search's broad and specific effects, its matrix and its trend by year."""
    landscape = desk.landscape(asked, examiner)
    specific = landscape.specific(desk.effect_model)
    return WholeLandscape(
        total=landscape.total,
        effects=_clusters(landscape),
        specific_effects=[
            SpecificEffect(
                **effect.label._asdict(),
                cluster=effect.cluster,
                members=[specific.documents[key].event.id for key in effect.members],
                x=effect.x,
                y=effect.y,
            )
            for effect in specific.effects
        ],
        specific_is_sample=specific.is_sample,
        matrix=_cells(landscape, asked.level),
        trend=Trend(
            all=landscape.years,
            effects=_series(landscape.effects_by_year()),
            symbols=_series(landscape.symbols_by_year(asked.level)),
        ),
    )


def _clusters(landscape: Landscape) -> list[EffectCluster]:
    sized = ((landscape.clusters.clusters[id], size) for id, size in landscape.effects.items())
    return [EffectCluster(id=c.id, **c.label._asdict(), patents=size, x=c.x, y=c.y) for c, size in sized]


def _cells(landscape: Landscape, level: Level) -> list[Cell]:
    counts = sorted(landscape.matrix(level).items())
    return [Cell(symbol=symbol, cluster=cluster, patents=count) for (symbol, cluster), count in counts]


def _series(counts: dict[tuple[str, str], int]) -> dict[str, dict[str, int]]:
    series: dict[str, dict[str, int]] = {}
    for (name, year), count in sorted(counts.items()):
        series.setdefault(name, {})[year] = count
    return series
