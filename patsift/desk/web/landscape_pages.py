"""The three views of a search's landscape, and their CSV files."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import ValidationError

from patsift.desk.landscape import ALL_LEVELS, Landscape
from patsift.desk.web import landscape_tables, maps
from patsift.desk.web.context import CurrentDesk, Examiner
from patsift.desk.web.heat_map import HeatMap, year_columns
from patsift.desk.web.names import Names, names_for
from patsift.desk.web.rendering import link, render
from patsift.desk.web.search_fields import Fields, FormFields, Given, link_parameters
from patsift.desk.web.tables import csv_response
from schemas.errors import InvalidInputError
from schemas.search_request import Level, SearchRequest, error_messages

MAX_SPECIFIC_SHOWN = 24

View = Literal["effects", "matrix", "trend"]

router = APIRouter()


def _of_the_whole_search(fields: Given) -> Given:
    return {name: value for name, value in fields.items() if name not in ("page", "size", "sort")}


def _landscape(desk: CurrentDesk, examiner: Examiner, fields: Given) -> Landscape:
    return desk.landscape(SearchRequest.model_validate(_of_the_whole_search(fields)), examiner)


def _page(
    request: Request,
    view: View,
    fields: Given,
    read: Callable[[], Landscape],
    describe: Callable[[Landscape, Names], dict[str, object]],
) -> Response:
    text = fields.get("q", "")
    search = link_parameters(request, _of_the_whole_search(fields))
    page = partial(
        render,
        request,
        tab=f"/{view}",
        search=search,
        given={**search, "level": request.query_params.get("level")},
        text=text if isinstance(text, str) else " ".join(text),
    )
    try:
        landscape = read()
    except (ValidationError, InvalidInputError) as error:
        # The form comes back with the message, so that nothing typed is lost.
        causes = error_messages(error.errors()) if isinstance(error, ValidationError) else [str(error)]
        return page("landscape.html", status=400, search_request=None, causes=causes)
    names = names_for(request)
    values = {"landscape": landscape, "search_request": landscape.request, "names": names, "causes": []}
    return page(f"{view}.html", status=200, **values, **describe(landscape, names))


@router.post("/landscape/{view}")
def submit_search(request: Request, view: View, fields: FormFields) -> Response:
    return RedirectResponse(link(f"/{view}", link_parameters(request, fields)), 303)


@router.get("/effects")
def effect_map(request: Request, desk: CurrentDesk, examiner: Examiner, fields: Fields) -> Response:
    def describe(landscape: Landscape, names: Names) -> dict[str, object]:
        clusters = landscape.clusters.clusters
        broad = [
            maps.Place(id, names.effect(id), count, clusters[id].x, clusters[id].y)
            for id, count in landscape.effects.items()
        ]
        specific = landscape.specific(desk.effect_model)
        places = [
            maps.Place(
                str(number), getattr(effect.label, names.language), len(effect.members), effect.x, effect.y
            )
            for number, effect in enumerate(specific.effects[:MAX_SPECIFIC_SHOWN])
        ]
        return {
            "broad_maps": maps.for_each_width(broad),
            "specific": specific,
            "specific_places": places,
            "specific_maps": maps.for_each_width(places),
        }

    return _page(request, "effects", fields, partial(_landscape, desk, examiner, fields), describe)


@router.get("/matrix")
def heat_map(
    request: Request, desk: CurrentDesk, examiner: Examiner, fields: Fields, level: Level | None = None
) -> Response:
    def describe(landscape: Landscape, _: Names) -> dict[str, object]:
        shown = level or landscape.telling_level()
        return _levels(shown) | {"heat": HeatMap.of_symbols(landscape.matrix(shown))}

    return _page(request, "matrix", fields, partial(_landscape, desk, examiner, fields), describe)


@router.get("/trend")
def trend(
    request: Request, desk: CurrentDesk, examiner: Examiner, fields: Fields, level: Level | None = None
) -> Response:
    def describe(landscape: Landscape, _: Names) -> dict[str, object]:
        shown, years = level or landscape.telling_level(), year_columns(landscape.years)
        return _levels(shown) | {
            "years": years,
            "by_effect": HeatMap(landscape.effects_by_year(), columns=years),
            "by_symbol": HeatMap.of_symbols(landscape.symbols_by_year(shown), columns=years),
        }

    return _page(request, "trend", fields, partial(_landscape, desk, examiner, fields), describe)


def _levels(level: Level) -> dict[str, object]:
    return {"level": level, "deeper": dict(pairwise(ALL_LEVELS)).get(level)}


@router.get("/effects.csv")
def effects_csv(request: Request, desk: CurrentDesk, examiner: Examiner, fields: Fields) -> Response:
    landscape = _landscape(desk, examiner, fields)
    specific = landscape.specific(desk.effect_model)
    return csv_response("effects", landscape_tables.effects_table(landscape, specific, names_for(request)))


@router.get("/matrix.csv")
def heat_map_csv(
    request: Request, desk: CurrentDesk, examiner: Examiner, fields: Fields, level: Level = "class"
) -> Response:
    counts = _landscape(desk, examiner, fields).matrix(level)
    return csv_response("matrix", landscape_tables.matrix_table(counts, names_for(request)))


@router.get("/trend.csv")
def trend_csv(
    request: Request, desk: CurrentDesk, examiner: Examiner, fields: Fields, level: Level = "class"
) -> Response:
    landscape = _landscape(desk, examiner, fields)
    return csv_response("trend", landscape_tables.trend_table(landscape, level, names_for(request)))
