"""A search request's fields, between URLs, forms and links."""

from collections.abc import Mapping
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from starlette.datastructures import FormData, QueryParams

from patsift.desk.web.pasted import MAX_QUERY_LENGTH_IN_URL
from schemas.errors import InvalidInputError
from schemas.search_request import MAX_QUERY_LENGTH, SearchRequest

Given = dict[str, str | list[str]]

_MAX_FORM_FIELDS = 200


def fields_of(given: QueryParams | FormData) -> Given:
    """The fields that a search request has. One that is given several values becomes a list."""
    fields: Given = {}
    for name in SearchRequest.model_fields:
        texts = [value.strip() for value in given.getlist(name) if isinstance(value, str)]
        if values := list(dict.fromkeys(filter(None, texts))):
            fields[name] = values if len(values) > 1 else values[0]
    return fields


def _recalled(request: Request, given: QueryParams | FormData) -> Given:
    """With pasted text in place of its token."""
    fields = fields_of(given)
    if token := given.get("pasted"):
        text = request.app.state.pasted.recall(token)
        if text is None:
            raise HTTPException(410, "The desk no longer holds the text of this search. Paste it again.")
        fields["q"] = text
    return fields


def _url_fields(request: Request) -> Given:
    return _recalled(request, request.query_params)


async def _form_fields(request: Request) -> Given:
    return fields_of(await request.form(max_files=0, max_fields=_MAX_FORM_FIELDS))


Fields = Annotated[Given, Depends(_url_fields)]
FormFields = Annotated[Given, Depends(_form_fields)]


def link_parameters(request: Request, fields: Mapping[str, str | list[str]]) -> Given:
    """The search parameters for this page's links. A long query is replaced by its token."""
    given = {name: value for name, value in fields.items() if value}
    text = given.get("q", "")
    if isinstance(text, str) and len(text) > MAX_QUERY_LENGTH_IN_URL:
        if len(text) > MAX_QUERY_LENGTH:
            raise InvalidInputError("A query can have at most 50,000 characters.")
        del given["q"]
        given["pasted"] = request.query_params.get("pasted") or request.app.state.pasted.keep(text)
    return given
