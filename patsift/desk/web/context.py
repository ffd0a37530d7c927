"""Dependencies of the routes: the desk, the examiner and the filing."""

from typing import Annotated, Literal

from fastapi import Depends, HTTPException, Request

from patsift.desk.references import as_prior_art
from patsift.desk.service import Desk
from schemas.event import MAX_ID_LENGTH
from search.document import Document
from search.storage.revisions import current


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


async def _examiner(request: Request) -> str | None:
    return request.scope.get("user")


CurrentDesk = Annotated[Desk, Depends(_desk)]
Examiner = Annotated[str | None, Depends(_examiner)]


def _filing(request: Request, desk: CurrentDesk, id: str) -> Document:
    document = current(desk.index, id) if len(id) <= MAX_ID_LENGTH else None
    if document is None:
        raise HTTPException(
            404, "No filing has this id. It may have been withdrawn, or not have arrived yet."
        )
    return desk.up_to_date(document) if request.method == "GET" else document


Filing = Annotated[Document, Depends(_filing)]


def _shown(desk: CurrentDesk, filing: Filing, copy: Literal["published"] | None = None) -> Document:
    if copy and filing.event.type != "published" and filing.excluded_from_hits:
        return as_prior_art(desk.index, [filing.key]).get(filing.key, filing)
    return filing


# The filing, or with `?copy=published` its published text where it has a later amendment.
ShownFiling = Annotated[Document, Depends(_shown)]
