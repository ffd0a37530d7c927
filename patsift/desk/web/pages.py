"""The work list and the two maps."""

from itertools import pairwise

from fastapi import APIRouter, Request, Response

from patsift.desk.web import maps
from patsift.desk.web.context import CurrentDesk
from patsift.desk.web.names import names_for
from patsift.desk.web.rendering import render
from patsift.desk.web.search_fields import Fields, link_parameters
from patsift.desk.web.tables import csv_response, matrix_table
from schemas.patents.ipc import LEVELS
from schemas.search_request import Level, SearchRequest

router = APIRouter()


@router.get("/review")
def work_list(request: Request, desk: CurrentDesk, fields: Fields) -> Response:
    search_request = SearchRequest.model_validate(fields | {"routing": "review"})
    return render(
        request,
        "review.html",
        given=link_parameters(request, fields),
        search_request=search_request,
        results=desk.search(search_request),
        names=names_for(request),
    )


@router.get("/effects")
def effect_map(request: Request, desk: CurrentDesk) -> Response:
    names = names_for(request)
    counts = desk.effect_sizes(names.clusters)
    bubbles = maps.lay_out([names.clusters.clusters[id] for id in counts], counts, names.language)
    size = (maps.WIDTH, maps.HEIGHT)
    return render(request, "effects.html", size=size, bubbles=bubbles, counts=counts, names=names)


@router.get("/matrix")
def heat_map(request: Request, desk: CurrentDesk, level: Level = "class", ipc: str = "") -> Response:
    ipc = SearchRequest(ipc=ipc).ipc
    return render(
        request,
        "matrix.html",
        heat=maps.HeatMap(desk.matrix(level, ipc)),
        level=level,
        deeper=dict(pairwise(LEVELS)).get(level),
        ipc=ipc,
        names=names_for(request),
    )


@router.get("/matrix.csv")
def heat_map_csv(request: Request, desk: CurrentDesk, level: Level = "class", ipc: str = "") -> Response:
    counts = desk.matrix(level, SearchRequest(ipc=ipc).ipc)
    return csv_response("matrix", matrix_table(counts, names_for(request)))
