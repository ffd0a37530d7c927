"""The HTTP API. An id ends each path, as it may hold slashes."""

from fastapi import APIRouter
from pydantic import BaseModel

from patsift.desk.web.api import effects, filings, marks, search, symbols


class Problem(BaseModel):
    detail: str


router = APIRouter(
    prefix="/api",
    responses={
        "4XX": {"model": Problem, "description": "400 for a bad request, 404 for an unknown id."},
        503: {"model": Problem, "description": "The index is unavailable."},
    },
)
for topic in (search, filings, marks, symbols, effects):
    router.include_router(topic.router)
