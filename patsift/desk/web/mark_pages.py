"""The forms that mark documents and correct the claim chart."""

import re
from typing import Annotated, Literal, get_args

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import Field, ValidationError

from patsift.desk.marks import correct_cell, mark_document
from patsift.desk.references import find_document
from patsift.desk.web.context import CurrentDesk, Examiner, ShownFiling
from patsift.desk.web.rendering import link, path_to
from schemas.errors import InvalidInputError
from schemas.event import MAX_ID_LENGTH
from schemas.marks import CitedPassage, Correcting, Edit, Mark, Marking, OutsideDocument, Qualifier, Relevance
from schemas.patents.claim_ranges import read_claim_ranges
from schemas.search_request import error_messages
from search.document import Document

router = APIRouter()

_PAGE_WITH_FORMS = re.compile(r"https?://[^/]+(/(?:search|(?:filings|similar)/[^?#]+)?(?:\?[^#]*)?)")


class MarkForm(Edit):
    """A row's buttons, its `details`, or the form for a document that is not indexed, which has a `type`."""

    document: str = ""
    mark: Mark | Literal["none"] | None = None
    details: bool = False
    claims: str = ""
    claims_x: str = ""
    claims_y: str = ""
    claims_a: str = ""
    also: list[Qualifier] = Field(default=[])
    partners: str = ""
    passages: str = ""
    chosen_passages: list[str] = Field(default=[], description="Each as JSON.")
    note: str = ""
    type: Literal["patent", "literature"] | None = None
    title: str = ""
    author: str = ""
    source: str = ""
    publication_date: str = ""
    filing_date: str = ""

    def to_marking(self) -> Marking:
        fields = self.model_dump(include=set(Edit.model_fields))
        fields |= {"id": self.document, "mark": None if self.mark == "none" else self.mark}
        if self.type:
            fields["document"] = self.model_dump(include=set(OutsideDocument.model_fields))
        if self.details:
            by_category = {
                each: read_claim_ranges(getattr(self, f"claims_{each.lower()}"))
                for each in get_args(Relevance)
            }
            chosen = map(CitedPassage.model_validate_json, self.chosen_passages)
            fields |= {
                "claims": read_claim_ranges(self.claims),
                "other_claims": {category: claims for category, claims in by_category.items() if claims},
                "also": self.also,
                "partners": _filled(self.partners.replace("；", ";").split(";")),
                "passages": [*chosen, *_filled(self.passages.splitlines())],
                "note": self.note.replace("\r\n", "\n"),
            }
        return Marking.model_validate(fields)


def _filled(texts: list[str]) -> list[str]:
    return [text for text in texts if text.strip()]


@router.post("/marks/{id:path}")
def mark(
    request: Request,
    desk: CurrentDesk,
    filing: ShownFiling,
    examiner: Examiner,
    form: Annotated[MarkForm, Form()],
) -> Response:
    if form.mark is None:
        # Enter was pressed in a box, so no category has been chosen.
        if form.type or form.details:
            raise InvalidInputError("Choose a category.")
        if find_document(desk.index, form.document[:MAX_ID_LENGTH]):
            raise InvalidInputError("The document is found. Choose its category.")
        raise InvalidInputError("No document has this number.")
    try:
        marking = form.to_marking()
    except ValidationError as error:
        raise InvalidInputError(error_messages(error.errors())[0]) from None
    mark_document(desk.index, filing.event, desk.rules(filing), marking, examiner)
    return _back(request, filing, "prior-art")


class CellForm(Correcting):
    disclosed: bool | None = None  # The button that takes a correction back sends none.


@router.post("/cells/{id:path}")
def correct(
    request: Request,
    desk: CurrentDesk,
    filing: ShownFiling,
    examiner: Examiner,
    form: Annotated[CellForm, Form()],
) -> Response:
    correct_cell(desk.index, filing.event, form, desk.features(filing.event, form.claim), examiner)
    return _back(request, filing, "claim-chart")


def _back(request: Request, filing: Document, anchor: str) -> Response:
    """To the desk's page that held the form, which may be a search's list."""
    if referer := _PAGE_WITH_FORMS.fullmatch(request.headers.get("referer", "")):
        return RedirectResponse(f"{referer[1]}#{anchor}", 303)
    return RedirectResponse(
        f"{link(path_to('filings', filing.event.id), request.query_params)}#{anchor}", 303
    )
