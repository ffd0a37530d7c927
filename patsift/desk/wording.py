"""Sentences that both the pages and the reports use."""

from collections.abc import Callable

from patsift.desk.references import Lapse
from schemas.event import Event
from schemas.evidence import Passage, Reason
from schemas.feedback import Search
from schemas.marks import CitedPassage
from schemas.patents.description import cite_paragraph
from schemas.patents.timing import Citability

Translate = Callable[[str], str]

_LONGEST_TEXT = 120


def timing_meaning(citability: Citability, _: Translate) -> str:
    match citability:
        case ("conflicting", False, _any):
            return _("Filed earlier at another office and published later or not yet: for information.")
        case ("conflicting", _any, True):
            return _(
                "Filed earlier and published later or not yet: "
                "may be combined, under 35 USC 102(a)(2) and 103."
            )
        case ("conflicting", None, _any):
            return _(
                "Filed earlier and published later or not yet: "
                "novelty only, and only if filed at this office."
            )
        case ("same_day", None, _any):
            return _("Filed on the same day: check whether at this office.")
    return {
        "before": _("Published before the priority date."),
        "intermediate": _("Published between the priority date and the filing date."),
        "conflicting": _("Filed earlier and published later or not yet: novelty only."),
        "same_day": _("Filed on the same day: possible double patenting."),
        "undated": _("The dates needed to tell are missing: check them."),
    }[citability.timing]


def missing_date(filing: Event, _: Translate) -> str:
    if filing.dates.publication:
        return _("No filing date: the publication date stands in for it.")
    if filing.priority_date:
        return _("No filing date: searched as if filed twelve months after the priority date.")
    return _("This filing has no dates, so nothing was cut off.")


def lapse_meaning(lapse: Lapse, _: Translate) -> str:
    return {
        "withdrawn": _("The document has been withdrawn."),
        "too_late": _("By the dates as they now stand, the document is too late to cite."),
        "related": _("The document is now of the filing's own family, or shares a priority with it."),
        "not_combinable": _("By the dates as they now stand, the document cannot be half of a combination."),
        "other_claims": _(
            "It was made on other claims than these. Mark the document again if it still applies."
        ),
    }[lapse]


def reason_meaning(reason: Reason, _: Translate) -> str:
    """Why the claim chart suggests no category."""
    return {
        "formula": _("Cannot tell: formulae are not compared."),
        "sequence": _("Cannot tell: sequences are not compared."),
        "drawing": _("Cannot tell: drawings are not compared."),
        "no_description": _("Cannot tell: the index lacks this document's description."),
        "no_claims": _("Cannot tell: the filing has no claims."),
        "incomplete": _("Cannot tell: a text is too long to chart in full, or a claim is missing."),
        "unsure": _("Cannot tell: some features may or may not be disclosed."),
        "same_day": _("Filed on the same day, so it is not prior art."),
    }[reason]


def place_of(passage: str | Passage | CitedPassage, _: Translate) -> str:
    if isinstance(passage, str):
        return passage
    if passage.paragraph:
        return cite_paragraph(passage.paragraph)
    if passage.claim is not None:
        return _("Claim %(number)s") % {"number": passage.claim}
    names = {
        "title": _("Title"),
        "abstract": _("Abstract"),
        "claims": _("Claims"),
        "description": _("Description"),
    }
    return names.get(passage.view or "", "")


def search_terms(search: Search, _: Translate) -> str:
    """A search on one line. Of a long text, only the start."""
    query = " ".join(search.q.split())
    if search.kind == "like_marked":
        query = _("More like my marked documents")
    elif search.kind == "text" and len(query) > _LONGEST_TEXT:
        query = f"{query[:_LONGEST_TEXT]}…"
    return " ".join(
        [query, *(f"[{name}: {'; '.join(values)}]" for name, values in search.filters.items())]
    ).strip()


def spaced_symbol(symbol: str) -> str:
    return f"{symbol[:4]} {symbol[4:]}".strip()
