"""A cited document in words, after WIPO ST.14."""

from datetime import date

from patsift.desk.report.model import Cited
from patsift.desk.wording import Translate, place_of, timing_meaning
from schemas.marks import CitedPassage
from schemas.text.normalise import without_markup


def identification(cited: Cited, _: Translate) -> str:
    """A patent's number, applicant and date; or literature's author, title, source and date."""
    if outside := cited.reference.literature:
        parts = (outside.author, outside.title, outside.source, outside.publication_date)
        return ". ".join(part.rstrip(".。") for part in parts if part)
    applicants = cited.event.applicants
    applicant = without_markup(applicants[0]) + (_(" et al.") if applicants[1:] else "") if applicants else ""
    return " ".join(filter(None, (cited.number, applicant and f"({applicant})", published_on(cited, _))))


def published_on(cited: Cited, _: Translate) -> str:
    if cited.is_pending:
        return _("unpublished")
    if cited.mark.document and not cited.reference.is_indexed:
        return cited.mark.document.publication_date  # It may be only a month or a year.
    return day(cited.published)


def day(value: date | None) -> str:
    return value.isoformat() if value else ""


def passages(cited: Cited, _: Translate) -> list[str]:
    """Bare paragraphs together and in order, then the other passages as the examiner listed them."""
    paragraphs, others = set(), []
    for passage in cited.mark.passages:
        place = place_of(passage, _)
        if isinstance(passage, CitedPassage) and passage.text:
            others.append(f"{place} “{without_markup(passage.text)}”".strip())
        elif isinstance(passage, CitedPassage) and passage.paragraph:
            paragraphs.add(place)
        else:
            others.append(place)
    numbers = ", ".join(sorted(paragraphs, key=lambda number: (len(number), number)))
    return [_("Description, %(numbers)s") % {"numbers": numbers}, *others] if numbers else others


def remarks(cited: Cited, _: Translate) -> list[str]:
    """Which text the passages refer to, and what the dates mean."""
    lines, event, citability = [], cited.event, cited.reference.citability
    if cited.is_later_publication:
        later = {"number": event.id, "date": day(event.publication_date)}
        lines.append(_("First publication. Passages refer to the later %(number)s %(date)s") % later)
    if citability and citability.timing != "before":
        lines.append(timing_meaning(citability, _))
        if citability.timing in ("conflicting", "same_day"):
            dates = ((_("Filing date"), event.filing_date), (_("Priority date"), event.priority_date))
            lines.append("; ".join(f"{name} {value}" for name, value in dates if value))
    return lines


def combination(cited: Cited, letters: list[str], _: Translate) -> str:
    if "Y" not in letters or not cited.partners:
        return ""
    return _("In combination with %(documents)s") % {"documents": ", ".join(cited.partners)}
