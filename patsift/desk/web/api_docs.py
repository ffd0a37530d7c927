"""The API's reference page, built from its OpenAPI description. It loads nothing from the internet."""

import json
import re
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request, Response
from markupsafe import Markup, escape

from patsift.desk.web.api.description import ERRORS
from patsift.desk.web.rendering import language_for, render

router = APIRouter()


@cache
def chinese_descriptions() -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name("zh_api.toml").read_text(encoding="utf-8"))


@router.get("/docs")
def api_docs(request: Request) -> Response:
    translations = chinese_descriptions() if language_for(request) == "zh" else {}

    def worded(text: str) -> Markup:
        return Markup(re.sub("`(.+?)`", r"<code>\1</code>", str(escape(translations.get(text, text)))))

    return render(
        request,
        "api_docs.html",
        spec=request.app.openapi(),
        errors=ERRORS,
        type_of=_type_of,
        worded=worded,
        described=lambda part: worded(part.get("description", "")),
    )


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
        return Markup("list[{}]").format(_type_of(items))
    if isinstance(values := schema.get("additionalProperties"), dict):
        return Markup("map[string, {}]").format(_type_of(values))
    return escape(schema.get("format") or schema.get("type", "any"))
