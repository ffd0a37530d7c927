"""The work list, and the forms that accept and correct a filing's symbols."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, Query, Request, Response
from fastapi.responses import RedirectResponse

from patsift.desk import symbols
from patsift.desk.web.context import CurrentDesk, Examiner, Filing
from patsift.desk.web.names import names_for
from patsift.desk.web.rendering import link, path_to, render
from patsift.desk.web.search_fields import Fields, link_parameters
from patsift.desk.work_list import read_work_page
from schemas.errors import InvalidInputError
from schemas.event import MAX_ID_LENGTH
from schemas.marks import Edit
from schemas.search_request import SearchRequest

router = APIRouter()

_Id = Annotated[str, Query(max_length=MAX_ID_LENGTH)]


@router.get("/review")
def work_list(
    request: Request, desk: CurrentDesk, examiner: Examiner, fields: Fields, after: _Id = "", before: _Id = ""
) -> Response:
    fields = {name: value for name, value in fields.items() if name not in ("routing", "page", "sort")}
    everything = SearchRequest.model_validate(fields)
    waiting = everything.model_copy(update={"routing": ("review",), "size": 1})
    filings = desk.matching(everything, examiner)
    return render(
        request,
        "review.html",
        given=link_parameters(request, fields),
        position={"after": after, "before": before},
        search_request=waiting,
        results=desk.search(waiting, examiner),
        page=read_work_page(desk.index, filings, everything.size, after=after, before=before),
        names=names_for(request),
    )


class SymbolsForm(Edit):
    accept: str | None = None
    retract: str | None = None
    symbols: str = ""


async def _sends_symbols(request: Request) -> bool:
    """FastAPI drops an empty field, and saving an empty one takes the review back."""
    return "symbols" in await request.form()


@router.post("/feedback/{id:path}")
def save_symbols(
    request: Request,
    desk: CurrentDesk,
    filing: Filing,
    examiner: Examiner,
    form: Annotated[SymbolsForm, Form()],
    sends_symbols: Annotated[bool, Depends(_sends_symbols)],
) -> Response:
    event = filing.event
    if symbol := form.accept or form.retract:
        symbols.accept_symbol(desk.index, event, symbol, examiner, form, accepted=bool(form.accept))
    elif sends_symbols:
        symbols.set_symbols(desk.index, event, [form.symbols], examiner, form)
    else:
        raise InvalidInputError("Give a symbol.")
    if request.query_params.get("back") == "review":
        given = {name: request.query_params.getlist(name) for name in request.query_params}
        return RedirectResponse(link("/review", given, back=None), 303)
    return RedirectResponse(f"{path_to('filings', event.id)}#classification", 303)
