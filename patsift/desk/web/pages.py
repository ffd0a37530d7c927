"""Search, the work list and the two maps."""

from collections.abc import Mapping
from functools import partial
from itertools import pairwise
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import ValidationError

from patsift.desk.web import charts
from patsift.desk.web.context import DeskOf
from patsift.desk.web.names import names_for
from patsift.desk.web.pasted import LONGEST_IN_URL
from patsift.desk.web.rendering import link, render
from patsift.desk.web.tables import csv_response, findings_table, matrix_table
from schemas.errors import InvalidInputError
from schemas.patents.ipc import LEVELS, symbol_path
from schemas.search_request import DEEPEST, LONGEST_QUERY, Level, SearchRequest, explain

router = APIRouter()


async def _form_fields(request: Request) -> dict[str, str]:
    form = await request.form(max_files=0, max_fields=len(SearchRequest.model_fields))
    return {name: value.strip() for name, value in form.items() if isinstance(value, str)}


def _fields(request: Request) -> dict[str, str]:
    """An inquiry's fields from the URL, with pasted text in place of its token."""
    given = request.query_params
    fields = {name: given[name] for name in SearchRequest.model_fields if name in given}
    if token := given.get("pasted"):
        text = request.app.state.pasted.recall(token)
        if text is None:
            raise HTTPException(410, "The desk no longer holds the text of this search. Paste it again.")
        fields["q"] = text
    return fields


Fields = Annotated[dict[str, str], Depends(_fields)]


def _links_from(request: Request, fields: Mapping[str, str]) -> dict[str, str]:
    """The parameters that this page's links carry on."""
    given = {name: value for name, value in fields.items() if value}
    if len(given.get("q", "")) > LONGEST_IN_URL:
        if len(text := given.pop("q")) > LONGEST_QUERY:
            raise InvalidInputError("A query can have at most 50,000 characters.")
        given["pasted"] = request.query_params.get("pasted") or request.app.state.pasted.keep(text)
    return given


@router.post("/search")
def submit_search(request: Request, fields: Annotated[dict[str, str], Depends(_form_fields)]) -> Response:
    return RedirectResponse(link("/", _links_from(request, fields)), 303)


@router.get("/")
@router.get("/search")
def search_page(request: Request, desk: DeskOf, fields: Fields) -> Response:
    given = _links_from(request, fields)
    page = partial(render, request, "search.html", given=given, text=fields.get("q", ""))
    try:
        inquiry = SearchRequest.model_validate(fields)
        findings = desk.search(inquiry)
    except (ValidationError, InvalidInputError) as error:
        # The form comes back with the message, so that nothing typed is lost.
        causes = explain(error.errors()) if isinstance(error, ValidationError) else [str(error)]
        return page(status=400, inquiry=None, causes=causes)
    above = [step for step in symbol_path(inquiry.ipc) if step != inquiry.ipc and ";" not in inquiry.ipc]
    return page(
        inquiry=inquiry,
        findings=findings,
        causes=[],
        broader=above[-1] if above else None,
        names=names_for(request),
    )


@router.get("/search.csv")
def search_csv(request: Request, desk: DeskOf, fields: Fields) -> Response:
    findings = desk.search(SearchRequest.model_validate(fields | {"page": 1, "size": DEEPEST}))
    return csv_response("search", findings_table(findings, names_for(request)))


@router.get("/review")
def work_list(request: Request, desk: DeskOf, fields: Fields) -> Response:
    inquiry = SearchRequest.model_validate(fields | {"routing": "review"})
    return render(
        request,
        "review.html",
        given=_links_from(request, fields),
        inquiry=inquiry,
        findings=desk.search(inquiry),
        names=names_for(request),
    )


@router.get("/effects")
def effect_map(request: Request, desk: DeskOf) -> Response:
    names = names_for(request)
    counts = desk.effect_sizes(names.clusters)
    bubbles = charts.lay_out([names.clusters.clusters[id] for id in counts], counts, names.language)
    size = (charts.WIDTH, charts.HEIGHT)
    return render(request, "effects.html", size=size, bubbles=bubbles, counts=counts, names=names)


@router.get("/matrix")
def heat_map(request: Request, desk: DeskOf, level: Level = "class", ipc: str = "") -> Response:
    ipc = SearchRequest(ipc=ipc).ipc
    return render(
        request,
        "matrix.html",
        heat=charts.Heat(desk.matrix(level, ipc)),
        level=level,
        deeper=dict(pairwise(LEVELS)).get(level),
        ipc=ipc,
        names=names_for(request),
    )


@router.get("/matrix.csv")
def heat_map_csv(request: Request, desk: DeskOf, level: Level = "class", ipc: str = "") -> Response:
    counts = desk.matrix(level, SearchRequest(ipc=ipc).ipc)
    return csv_response("matrix", matrix_table(counts, names_for(request)))
