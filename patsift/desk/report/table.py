"""A report as rows for a spreadsheet. Suggestions have columns of their own, apart from the findings."""

from collections.abc import Iterator, Sequence

from patsift.desk.references import Reference
from patsift.desk.report.model import Report
from patsift.desk.wording import Translate, place_of
from schemas.feedback import Judgement
from schemas.patents.claim_ranges import write_claim_ranges
from schemas.text.normalise import without_markup

# The names are the API's own, so the headings are the same in both languages.
_COLUMNS = (
    *("filing", "rank", "category", "mark", "examiner"),
    *("id", "title", "status", "priority_date", "filing_date", "publication_date", "applicants", "ipc"),
    *("timing", "score", "title_score", "abstract_score", "claims_score"),
    *("family", "passages", "same_office", "first_publication_date", "first_publication_number"),
    *("claims", "cited_passages", "partners", "note", "marked_at", "source", "lapsed", "suggested_category"),
)


def to_rows(report: Report, _: Translate, *, marked_only: bool) -> Iterator[Sequence[object]]:
    """The cited documents; or every hit and marked document, with the suggestions and the lapsed marks."""
    view = report.view
    if marked_only:
        rows = [_findings(cited.reference, _) for cited in report.citations]
    else:
        rows = [_findings(each, _) | _suggestions(each, _) for each in view.references]
        listed = {each.document.key for each in view.references}
        gone = (each for each in view.lapsed if each.judgement.key not in listed)
        rows += [{"id": each.judgement.id, "lapsed": each.reason} for each in gone]
    yield _COLUMNS
    for row in rows:
        yield [report.filing.id, *(row.get(column) for column in _COLUMNS[1:])]


def _findings(reference: Reference, _: Translate) -> dict[str, object]:
    event, hit = reference.document.event, reference.hit
    row: dict[str, object] = {
        **event.model_dump(include={"id", "first_publication_number"}),
        "title": without_markup(event.title),
        **event.model_dump(include={"priority_date", "filing_date", "publication_date"}),
        "first_publication_date": event.dates.publication,
        "status": reference.document.side if reference.is_indexed else "not indexed",
        "applicants": "; ".join(event.applicants),
        "ipc": "; ".join(event.ipc),
        "rank": reference.rank,
        "category": reference.category,
        "claims": "; ".join(write_claim_ranges(claims) for _letters, claims in reference.categories),
        "lapsed": reference.lapse,
    }
    if reference.citability:
        row |= reference.citability._asdict()
    if hit:
        row |= {"score": hit.score, "family": "; ".join(hit.family)}
        row |= {f"{view}_score": score for view, score in hit.views.model_dump().items()}
    return row | _mark(reference.judgement, _) if reference.judgement and reference.mark else row


def _mark(mark: Judgement, _: Translate) -> dict[str, object]:
    row: dict[str, object] = {
        "mark": mark.mark,
        "examiner": mark.signed.examiner,
        "marked_at": mark.signed.time.isoformat(),
        "cited_passages": "\n".join(place_of(passage, _) for passage in mark.passages),
        "partners": "; ".join(mark.partners),
        "note": mark.note,
    }
    if outside := mark.document:
        # Its date may be only a month or a year.
        row |= dict.fromkeys(("publication_date", "first_publication_date"), outside.publication_date)
        row["source"] = outside.source
    return row


def _suggestions(reference: Reference, _: Translate) -> dict[str, object]:
    passages = "\n".join(
        f"F{',F'.join(map(str, features))} ({place_of(passage, _)}): {passage.text}"
        for features, passage in reference.suggested_passages
    )
    return {"passages": passages, "suggested_category": reference.charted and reference.charted.label}
