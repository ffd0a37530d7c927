"""Search."""

from typing import Annotated

from fastapi import APIRouter, Query

from patsift.desk.web.context import CurrentDesk
from patsift.desk.web.listing import Listing, listing_of
from schemas.search_request import SearchRequest

router = APIRouter()


@router.get("/search")
def search(desk: CurrentDesk, search_request: Annotated[SearchRequest, Query()]) -> Listing:
    """Search by words, a claim or a number. With no `q`, list the newest documents that pass the filters."""
    return listing_of(desk.search(search_request))


@router.post("/search")
def search_privately(desk: CurrentDesk, search_request: SearchRequest) -> Listing:
    """The same search with the query in the body, out of the logs of proxies. Use it for unpublished text."""
    return listing_of(desk.search(search_request))
