"""The HTTP API. An id ends each path, as it may hold slashes."""

from fastapi import APIRouter
from pydantic import BaseModel

from patsift.desk.web.api import effects, filings, marks, search, symbols


class Problem(BaseModel):
    detail: str


# `description.complete` replaces "4XX" by each operation's own statuses.
router = APIRouter(prefix="/api", responses={"4XX": {"model": Problem}})
for topic in (search, filings, marks, symbols, effects):
    router.include_router(topic.router)
