"""Search, and saved searches."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from patsift.desk.search import saved
from patsift.desk.web.context import CurrentDesk, Examiner
from patsift.desk.web.listing import Listing, listing_of
from patsift.desk.web.marking import keep_in_history
from patsift.desk.web.search_fields import fields_of
from schemas.search_request import SearchRequest

router = APIRouter()


@router.get("/search")
def search(
    request: Request, desk: CurrentDesk, examiner: Examiner, _: Annotated[SearchRequest, Query()]
) -> Listing:
    """Search by words, operators, a claim or numbers. With no `q`, list all that passes the filters."""
    # FastAPI has checked the names, but kept only the last of a repeated value.
    return search_privately(
        request, desk, examiner, SearchRequest.model_validate(fields_of(request.query_params))
    )


@router.post("/search")
def search_privately(
    request: Request, desk: CurrentDesk, examiner: Examiner, search_request: SearchRequest
) -> Listing:
    """The same search with the query in the body, out of the logs of proxies. Use it for unpublished text."""
    results = desk.search(search_request, examiner)
    keep_in_history(request, search_request, results)
    return listing_of(results)


class Saving(BaseModel, extra="forbid"):
    name: str = Field(default="", max_length=saved.MAX_NAME_LENGTH)
    search: SearchRequest


@router.get("/saved-searches")
def list_searches(desk: CurrentDesk, examiner: Examiner) -> list[saved.SavedSearch]:
    """Your saved searches, oldest first."""
    return saved.saved_searches(desk.index, examiner)


@router.post("/saved-searches")
def save_search(desk: CurrentDesk, examiner: Examiner, body: Saving) -> saved.SavedSearch:
    """Save a search with its filters. A query can then name it by its number, as in `#1 NOT #2`."""
    return desk.searcher(examiner).save(body.search, body.name)


@router.delete("/saved-searches/{number}")
def delete_search(desk: CurrentDesk, examiner: Examiner, number: int) -> list[saved.SavedSearch]:
    """Delete one of your saved searches, and answer those that are left."""
    saved.delete_search(desk.index, examiner, number)
    return list_searches(desk, examiner)
