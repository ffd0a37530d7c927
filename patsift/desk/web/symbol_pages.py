"""The forms that accept and correct a filing's symbols."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel

from patsift.desk import symbols
from patsift.desk.web.context import CurrentDesk, Examiner, Filing
from patsift.desk.web.rendering import link, path_to
from schemas.errors import InvalidInputError

router = APIRouter()


class SymbolsForm(BaseModel):
    accept: str | None = None
    retract: str | None = None
    symbols: str | None = None


@router.post("/feedback/{id:path}")
def save_symbols(
    request: Request,
    desk: CurrentDesk,
    filing: Filing,
    examiner: Examiner,
    form: Annotated[SymbolsForm, Form()],
) -> Response:
    event = filing.event
    if symbol := form.accept or form.retract:
        symbols.accept_symbol(desk.index, event, symbol, examiner, accepted=bool(form.accept))
    elif form.symbols is not None:
        symbols.set_symbols(desk.index, event, [form.symbols], examiner)
    else:
        raise InvalidInputError("Give a symbol.")
    if request.query_params.get("back") == "review":
        return RedirectResponse(link("/review", request.query_params, back=None), 303)
    return RedirectResponse(f"{path_to('filings', event.id)}#classification", 303)
