"""The effect clusters, and technology by effect."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from patsift.desk.web.context import CurrentDesk
from schemas.search_request import Level, SearchRequest

router = APIRouter()


class EffectCluster(BaseModel):
    id: str
    zh: str
    en: str
    patents: int
    x: float = Field(description="From 0 to 1 across the effect map.")
    y: float


@router.get("/effects")
def effects(desk: CurrentDesk) -> list[EffectCluster]:
    """The effect clusters that hold patents, the largest first."""
    view = desk.clusters()
    sized = ((view.clusters[id], size) for id, size in desk.effect_sizes(view).items())
    return [EffectCluster(id=c.id, **c.label._asdict(), patents=size, x=c.x, y=c.y) for c, size in sized]


class Cell(BaseModel):
    symbol: str
    cluster: str
    patents: int


@router.get("/matrix")
def matrix(desk: CurrentDesk, level: Level = "class", ipc: str = "") -> list[Cell]:
    """Technology by effect: the patents under each symbol of a level, within `ipc`, in each cluster."""
    counts = sorted(desk.matrix(level, SearchRequest(ipc=ipc).ipc).items())
    return [Cell(symbol=symbol, cluster=cluster, patents=count) for (symbol, cluster), count in counts]
