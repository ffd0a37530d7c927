"""The search page, its CSV, and saved searches."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import ValidationError

from patsift.desk.search.excerpts import excerpts, title_spans
from patsift.desk.search.reasons import reasons_for
from patsift.desk.search.saved import delete_search, saved_searches
from patsift.desk.web.context import CurrentDesk, Examiner
from patsift.desk.web.marking import marking_for
from patsift.desk.web.names import names_for
from patsift.desk.web.rendering import link, render
from patsift.desk.web.search_fields import Fields, FormFields, link_parameters
from patsift.desk.web.search_table import results_table
from patsift.desk.web.tables import csv_response
from schemas.errors import InvalidInputError
from schemas.search_request import MAX_DEPTH, SearchRequest, error_messages

router = APIRouter()


@router.post("/search")
def submit_search(request: Request, fields: FormFields) -> Response:
    return RedirectResponse(link("/", link_parameters(request, fields)), 303)


@router.get("/")
@router.get("/search")
def search_page(request: Request, desk: CurrentDesk, examiner: Examiner, fields: Fields) -> Response:
    text = fields.get("q", "")
    page = partial(
        render,
        request,
        "search.html",
        given=link_parameters(request, fields),
        text=text if isinstance(text, str) else " ".join(text),
        saved=saved_searches(desk.index, examiner),
    )
    try:
        search_request = SearchRequest.model_validate(fields)
        results = desk.search(search_request, examiner)
    except (ValidationError, InvalidInputError) as error:
        # The form comes back with the message, so that nothing typed is lost.
        causes = error_messages(error.errors()) if isinstance(error, ValidationError) else [str(error)]
        return page(status=400, search_request=None, causes=causes)
    return page(
        search_request=search_request,
        results=results,
        marking=marking_for(request, search_request, results),
        causes=[],
        names=names_for(request),
        excerpts=excerpts,
        title_spans=title_spans,
        reasons_for=reasons_for,
    )


@router.get("/search.csv")
def search_csv(request: Request, desk: CurrentDesk, examiner: Examiner, fields: Fields) -> Response:
    results = desk.search(SearchRequest.model_validate({**fields, "page": 1, "size": MAX_DEPTH}), examiner)
    return csv_response("search", results_table(results, names_for(request)))


@router.post("/saved-searches")
def save_search(
    request: Request, desk: CurrentDesk, examiner: Examiner, fields: Fields, name: Annotated[str, Form()] = ""
) -> Response:
    desk.searcher(examiner).save(SearchRequest.model_validate(fields), name)
    return RedirectResponse(link("/", link_parameters(request, fields)), 303)


@router.get("/saved-searches/{number}")
def open_saved_search(request: Request, desk: CurrentDesk, examiner: Examiner, number: int) -> Response:
    for saved in saved_searches(desk.index, examiner):
        if saved.number == number:
            fields = saved.search.model_dump(mode="json", exclude_defaults=True)
            return RedirectResponse(link("/", link_parameters(request, fields)), 303)
    raise HTTPException(404, "You have no saved search with this number.")


@router.post("/saved-searches/{number}/delete")
def delete_saved_search(
    request: Request, desk: CurrentDesk, examiner: Examiner, fields: Fields, number: int
) -> Response:
    delete_search(desk.index, examiner, number)
    return RedirectResponse(link("/", link_parameters(request, fields)), 303)
