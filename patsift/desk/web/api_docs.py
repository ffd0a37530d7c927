"""The API's reference page, built from its OpenAPI description. It loads nothing from the internet."""

import json
import re
from collections.abc import Mapping
from typing import Any

from fastapi import APIRouter, Request, Response
from markupsafe import Markup, escape

from patsift.desk.web.rendering import render

router = APIRouter()


@router.get("/docs")
def api_docs(request: Request) -> Response:
    return render(
        request, "api_docs.html", spec=request.app.openapi(), type_of=_type_of, described=_description
    )


def _description(part: Mapping[str, Any]) -> Markup:
    return Markup(re.sub("`(.+?)`", r"<code>\1</code>", str(escape(part.get("description", "")))))


def _type_of(schema: Mapping[str, Any]) -> Markup:
    if target := schema.get("$ref"):
        return Markup('<a href="#{0}">{0}</a>').format(target.rpartition("/")[2])
    if choices := schema.get("anyOf"):
        return Markup(" | ").join(map(_type_of, choices))
    if values := schema.get("enum"):
        return escape(" | ".join(map(json.dumps, values)))
    if parts := schema.get("prefixItems"):
        return Markup("[{}]").format(Markup(", ").join(map(_type_of, parts)))
    if items := schema.get("items"):
        return Markup("list of {}").format(_type_of(items))
    if isinstance(values := schema.get("additionalProperties"), dict):
        return Markup("map to {}").format(_type_of(values))
    return escape(schema.get("format") or schema.get("type", "any"))
