"""A filing's result, text and claim chart."""

from fastapi import APIRouter, HTTPException

from patsift.desk.web.context import CurrentDesk, Filing, ShownFiling
from schemas.event import Event
from schemas.evidence import ClaimChart
from schemas.result import Result

router = APIRouter()


@router.get("/filings/{id:path}")
def result(filing: Filing) -> Result:
    """A filing's result, as `patsift show` prints it."""
    if (shown := filing.shown_result) is None:
        raise HTTPException(
            404, "This document has no result: it was only loaded, or is still being processed."
        )
    return shown


@router.get("/documents/{id:path}")
def document(filing: Filing) -> Event:
    """The latest text and dates of a filing or a loaded patent."""
    return filing.event


@router.get("/charts/{id:path}")
def claim_chart(desk: CurrentDesk, filing: ShownFiling, claim: int | None = None) -> ClaimChart:
    """One claim, by default the first, against the marked documents and the best hits."""
    if (chart := desk.filing_view(filing, claim).chart) is None:
        raise HTTPException(404, "This document has no hits to chart.")
    return chart
