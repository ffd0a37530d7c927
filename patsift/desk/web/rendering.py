"""Templates in the examiner's language. English is the source text, and `zh.toml` its translation."""

import hashlib
import re
import tomllib
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import get_args
from urllib.parse import quote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from patsift.desk import wording
from patsift.desk.search.excerpts import term_spans
from patsift.desk.web.highlighting import highlighted
from schemas.evidence import Passage
from schemas.patents.claim_ranges import write_claim_ranges
from schemas.patents.description import cite_paragraph, paragraph_labels
from schemas.text.normalise import Language, language_of
from schemas.text.terms import terms_of
from search.document import Document

_HERE = Path(__file__).parent
_COOKIE = "patsift_language"


@cache
def chinese() -> dict[str, str]:
    return tomllib.loads((_HERE / "zh.toml").read_text(encoding="utf-8"))


def translate(text: str, language: Language) -> str:
    return chinese().get(text, text) if language == "zh" else text


def word_cause(cause: str, language: Language) -> str:
    """An error's sentence. The validator's own are English, so in Chinese they only name the field."""
    field = re.match(r"(\w+): [A-Z]", cause)
    if field and language == "zh" and cause not in chinese():
        return translate("The field %(name)s is missing or has a wrong value.", language) % {"name": field[1]}
    return translate(cause, language)


def wants_json(request: Request) -> bool:
    return bool(request.scope["path"].startswith(("/api/", "/openapi.json")))


def language_for(request: Request) -> Language:
    """The examiner's own choice, or else the first of the two that their browser lists."""
    accepted = [entry.strip()[:2].lower() for entry in request.headers.get("accept-language", "").split(",")]
    preferences = [request.query_params.get("lang"), request.cookies.get(_COOKIE), *accepted]
    supported = [language for language in preferences if language in get_args(Language)]
    return "zh" if supported and supported[0] == "zh" else "en"


def path_to(section: str, id: str) -> str:
    # Slashes are escaped too, or a browser would resolve the dots in "a/../b".
    return f"/{section}/{quote(id, safe='')}"


def link(path: str, given: Mapping[str, object] | None = None, /, **changes: object) -> str:
    """The path with the given parameters as changed. Empty ones are left out."""
    values = {name: value for name, value in {**(given or {}), **changes}.items() if value}
    query = urlencode(values, doseq=True)
    return f"{path}?{query}" if query else path


def paragraph_link(id: str, label: str, *, published: bool) -> str:
    """To a paragraph of prior art. A later amendment may number its paragraphs otherwise."""
    page = link(path_to("filings", id), copy=published and "published", paragraph=label)
    return f"{page}#paragraph-{quote(label, safe='')}"


def passage_link(document: Document, passage: Passage) -> str:
    """Opens a cited document at the passage, highlighted."""
    copy = document.side == "published" and "published"
    place = passage.model_dump(include={"view", "paragraph", "position", "start", "end"})
    page = link(path_to("filings", document.event.id), place, copy=copy)
    if passage.paragraph:
        return f"{page}#paragraph-{quote(passage.paragraph, safe='')}"
    return f"{page}#claim-{passage.position}" if passage.view == "claims" else f"{page}#text"


def html_language(language: Language) -> str:
    """The tag that makes a browser pick simplified glyphs over Japanese ones."""
    return "zh-Hans" if language == "zh" else "en"


def anchor(*parts: object) -> str:
    """A part of an element's id that stays the same when the page is drawn again."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:10]


def percent(share: float) -> str:
    """Never 0% or 100%, since no model is certain."""
    if share < 0.005:
        return "<1%"
    return ">99%" if share >= 0.995 else f"{share:.0%}"


@cache
def templates(language: Language) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        extensions=["jinja2.ext.i18n"],
    )
    environment.install_gettext_callables(  # type: ignore[attr-defined]
        lambda text: translate(text, language),
        lambda one, many, count: translate(one if count == 1 else many, language),
        newstyle=True,
    )
    gettext = partial(translate, language=language)
    assets = b"".join(path.read_bytes() for path in sorted((_HERE / "static").iterdir()))
    environment.globals.update(
        language=language,
        assets=hashlib.sha256(assets).hexdigest()[:10],
        link=link,
        path_to=path_to,
        anchor=anchor,
        passage_link=passage_link,
        paragraph_link=paragraph_link,
        paragraph_labels=paragraph_labels,
        cite_paragraph=cite_paragraph,
        term_spans=term_spans,
        terms_in=lambda text: frozenset(terms_of(text)),
    )
    environment.filters.update(
        highlighted=highlighted,
        symbol=wording.spaced_symbol,
        claim_ranges=write_claim_ranges,
        percent=percent,
        thousands="{:,}".format,
        cause=partial(word_cause, language=language),
        translated=lambda text: translate(text, language),
        place=partial(wording.place_of, _=gettext),
        reason=partial(wording.reason_meaning, _=gettext),
        timing_meaning=partial(wording.timing_meaning, _=gettext),
        lapse_meaning=partial(wording.lapse_meaning, _=gettext),
        missing_date=partial(wording.missing_date, _=gettext),
        search_terms=partial(wording.search_terms, _=gettext),
        html_language=html_language,
        written_in=lambda text: html_language(language_of(text[:400])),
    )
    return environment


def render(request: Request, template: str, *, status: int = 200, **values: object) -> HTMLResponse:
    language = language_for(request)
    page = templates(language).get_template(template).render({"given": request.query_params, **values})
    response = HTMLResponse(page, status)
    if "lang" in request.query_params:
        response.set_cookie(_COOKIE, language, max_age=365 * 24 * 3600, httponly=True, samesite="lax")
    return response
