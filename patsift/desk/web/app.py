"""The web application: its parts, and what each kind of failure looks like."""

import logging
import traceback
from copy import deepcopy
from functools import cache
from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware.base import RequestResponseEndpoint
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from patsift.desk.service import Desk
from patsift.desk.web import (
    api,
    api_docs,
    filing_pages,
    landscape_pages,
    mark_pages,
    report_pages,
    search_pages,
    symbol_pages,
)
from patsift.desk.web.api.description import complete
from patsift.desk.web.context import CurrentDesk
from patsift.desk.web.guard import MAX_BODY_BYTES, TOO_LARGE, Access, Guard
from patsift.desk.web.pasted import PastedTexts
from patsift.desk.web.rendering import render, wants_json
from patsift.readers.titles import Titles
from schemas.errors import ConflictError, FormatError, InvalidInputError, NamedInputError, PatsiftError
from schemas.search_request import SearchRequest, error_messages

_log = logging.getLogger("patsift.desk")
_HEADINGS = {404: "Not found", 500: "Something went wrong", 503: "Search is unavailable"}
# The framework's own refusals are only the names of their statuses.
_PLAIN = {
    404: "There is no page at this address.",
    405: "This address does not take that kind of request.",
    413: TOO_LARGE,
}


def create_app(desk: Desk, access: Access, titles: Titles) -> FastAPI:
    app = FastAPI(
        title="patsift",
        version=version("patsift"),
        summary="Search, results, evidence and feedback. Results are suggestions, never legal findings.",
        # FastAPI's own reference pages load scripts from the internet; `api_docs` replaces them.
        docs_url=None,
        redoc_url=None,
        # Traces would carry queries, and so unpublished text, to a collector.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.desk, app.state.titles, app.state.pasted = desk, titles, PastedTexts()
    app.include_router(api.router)
    for part in (
        search_pages,
        landscape_pages,
        filing_pages,
        mark_pages,
        report_pages,
        symbol_pages,
        api_docs,
    ):
        app.include_router(part.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.add_api_route("/healthz", _alive, include_in_schema=False)
    app.add_api_route("/readyz", _ready, include_in_schema=False)
    describe_routes = app.openapi
    app.openapi = cache(lambda: complete(deepcopy(describe_routes())))  # type: ignore[method-assign]

    for kind in (HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _answer_failure)
    app.middleware("http")(_catch_failures)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)
    app.add_middleware(Guard, access=access)
    return app


async def _alive() -> dict[str, str]:
    return {"status": "alive"}


def _ready(desk: CurrentDesk) -> Response:
    # Probes need no password, so the answer does not say what is wrong.
    ready = desk.is_ready()
    return JSONResponse({"status": "ready" if ready else "unavailable"}, 200 if ready else 503)


async def _catch_failures(request: Request, call_next: RequestResponseEndpoint) -> Response:
    try:
        return await call_next(request)
    except Exception as error:
        return await run_in_threadpool(_answer_failure, request, error)


def _answer_failure(request: Request, error: Exception) -> Response:
    status, causes = _describe(error)
    if isinstance(error, FormatError):
        request.app.state.desk.reopen()
    if wants_json(request):
        detail = str(error) if isinstance(error, NamedInputError) else "; ".join(causes)
        response: Response = JSONResponse({"detail": detail}, status)
    else:
        heading = _HEADINGS.get(status, "That did not work")
        response = render(request, "error.html", status=status, heading=heading, causes=causes)
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    elif status == 503:
        response.headers["Retry-After"] = "5"
    return response


def _describe(error: Exception) -> tuple[int, list[str]]:
    match error:
        case HTTPException(status_code=status) if (
            status in _PLAIN and error.detail == HTTPStatus(status).phrase
        ):
            return status, [_PLAIN[status]]
        case HTTPException():
            return error.status_code, [error.detail]
        case RequestValidationError():
            return 400, error_messages(error.errors())
        case ValidationError(title=SearchRequest.__name__):
            return 400, error_messages(error.errors())
        case ConflictError():
            return 409, list(error.args)
        case NamedInputError():
            return 400, list(error.args)
        case InvalidInputError():
            return 400, [str(error)]
        case PatsiftError():
            return 503, [str(error)]
    # The frames only: an exception's own message may quote a filing.
    _log.error("%s in the desk:\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return 500, ["The desk failed. Its log says where."]
