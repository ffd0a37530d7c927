"""Search, the work list and the two maps."""

from collections.abc import Mapping
from functools import partial
from itertools import pairwise
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import ValidationError

from patsift.desk.web import maps
from patsift.desk.web.context import CurrentDesk
from patsift.desk.web.names import names_for
from patsift.desk.web.pasted import MAX_QUERY_LENGTH_IN_URL
from patsift.desk.web.rendering import link, render
from patsift.desk.web.tables import csv_response, matrix_table, results_table
from schemas.errors import InvalidInputError
from schemas.patents.ipc import LEVELS, symbol_path
from schemas.search_request import MAX_DEPTH, MAX_QUERY_LENGTH, Level, SearchRequest, error_messages

router = APIRouter()


async def _form_fields(request: Request) -> dict[str, str]:
    form = await request.form(max_files=0, max_fields=len(SearchRequest.model_fields))
    return {name: value.strip() for name, value in form.items() if isinstance(value, str)}


def _fields(request: Request) -> dict[str, str]:
    """A search request's fields from the URL, with pasted text in place of its token."""
    given = request.query_params
    fields = {name: given[name] for name in SearchRequest.model_fields if name in given}
    if token := given.get("pasted"):
        text = request.app.state.pasted.recall(token)
        if text is None:
            raise HTTPException(410, "The desk no longer holds the text of this search. Paste it again.")
        fields["q"] = text
    return fields


Fields = Annotated[dict[str, str], Depends(_fields)]


def _link_parameters(request: Request, fields: Mapping[str, str]) -> dict[str, str]:
    """The search parameters for this page's links. A long query is replaced by its token."""
    given = {name: value for name, value in fields.items() if value}
    if len(given.get("q", "")) > MAX_QUERY_LENGTH_IN_URL:
        if len(text := given.pop("q")) > MAX_QUERY_LENGTH:
            raise InvalidInputError("A query can have at most 50,000 characters.")
        given["pasted"] = request.query_params.get("pasted") or request.app.state.pasted.keep(text)
    return given


@router.post("/search")
def submit_search(request: Request, fields: Annotated[dict[str, str], Depends(_form_fields)]) -> Response:
    return RedirectResponse(link("/", _link_parameters(request, fields)), 303)


@router.get("/")
@router.get("/search")
def search_page(request: Request, desk: CurrentDesk, fields: Fields) -> Response:
    given = _link_parameters(request, fields)
    page = partial(render, request, "search.html", given=given, text=fields.get("q", ""))
    try:
        search_request = SearchRequest.model_validate(fields)
        results = desk.search(search_request)
    except (ValidationError, InvalidInputError) as error:
        # The form comes back with the message, so that nothing typed is lost.
        causes = error_messages(error.errors()) if isinstance(error, ValidationError) else [str(error)]
        return page(status=400, search_request=None, causes=causes)
    ancestors = [
        step
        for step in symbol_path(search_request.ipc)
        if step != search_request.ipc and ";" not in search_request.ipc
    ]
    return page(
        search_request=search_request,
        results=results,
        causes=[],
        broader=ancestors[-1] if ancestors else None,
        names=names_for(request),
    )


@router.get("/search.csv")
def search_csv(request: Request, desk: CurrentDesk, fields: Fields) -> Response:
    results = desk.search(SearchRequest.model_validate(fields | {"page": 1, "size": MAX_DEPTH}))
    return csv_response("search", results_table(results, names_for(request)))


@router.get("/review")
def work_list(request: Request, desk: CurrentDesk, fields: Fields) -> Response:
    search_request = SearchRequest.model_validate(fields | {"routing": "review"})
    return render(
        request,
        "review.html",
        given=_link_parameters(request, fields),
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
