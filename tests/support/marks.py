"""Marks as an examiner sets and sees them, without the desk's pages."""

from patsift.desk.feedback import read_feedback
from patsift.desk.marks import mark_document
from patsift.desk.references import gather_references
from schemas.marks import Marking
from search.prior_art.rules import rules_for
from search.storage.revisions import current


def mark(index, filing_id, id, letter, by=None, **details):
    filing = current(index, filing_id)
    [rules] = rules_for(index, [filing], None)
    return mark_document(index, filing.event, rules, Marking(id=id, mark=letter, **details), by)


def gathered(index, filing_id):
    filing = current(index, filing_id)
    [rules] = rules_for(index, [filing], None)
    hits = filing.result.prior_art if filing.result else []
    return gather_references(index, filing.event, rules, hits, read_feedback(index, filing.event))


def categories(index, filing_id):
    return {each.id: each.category for each in gathered(index, filing_id)[0] if each.mark}


def lapses(index, filing_id):
    return {each.judgement.id: each.reason for each in gathered(index, filing_id)[1]}
