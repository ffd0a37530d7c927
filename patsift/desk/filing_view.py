"""Everything that the examiner sees about one filing: its hits with their texts, and their own marks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from patsift.desk.claim_chart.column import Corrections
from patsift.desk.feedback import read_feedback
from patsift.desk.references import LapsedMark, Reference, gather_references
from schemas.effects import Effect
from schemas.event import Event
from schemas.evidence import ClaimChart, FeatureMatch, Passage
from schemas.feedback import CellCorrection, Feedback, Signature, claims_digest
from schemas.patents.description import paragraph_labels
from search.document import ONE_COPY, Document, DocumentSummary
from search.filters import AllOf, Not, OneOf
from search.index import Index, Match, Query
from search.prior_art.rules import PriorArtRules
from search.storage.revisions import current
from tasks.upkeep.effect_map import ClusterView

# The chart holds what the examiner cites, filled up with the best unmarked hits.
MIN_CHARTED, MAX_CHARTED = 5, 50
MAX_EFFECTS, PATENTS_PER_EFFECT = 3, 4
MAX_RELATED = 200

ChartBuilder = Callable[[Event, Sequence[Reference], Corrections], ClaimChart]


@dataclass(frozen=True)
class FilingView:
    filing: Document
    feedback: Feedback
    references: list[Reference]
    lapsed: list[LapsedMark]
    chart: ClaimChart | None
    # Its family, and documents that share a priority. They become citable if the priority claim fails.
    related: list[DocumentSummary]

    @cached_property
    def claims_digest(self) -> str:
        return claims_digest(self.filing.event)

    @property
    def is_published(self) -> bool:
        return self.filing.event.type == "published"

    @cached_property
    def cells(self) -> dict[tuple[str, int | None, str], CellCorrection]:
        return {cell.address: cell for cell in self.feedback.cells}

    def is_for_these_claims(self, signed: Signature) -> bool:
        return signed.is_for(self.claims_digest, self.filing.event.revision)

    def may_show(self, signed: Signature) -> bool:
        """What was typed about other claims than the published ones may give away unpublished text."""
        return not self.is_published or self.is_for_these_claims(signed)


def build_filing_view(
    index: Index, filing: Document, rules: PriorArtRules, build_chart: ChartBuilder | None
) -> FilingView:
    feedback = read_feedback(index, filing.event)
    if filing.side == "published" and (latest := current(index, filing.key)) and latest.event != filing.event:
        _keep_only_own_claims(feedback, filing.event)
    hits = filing.result.prior_art if filing.result else []
    references, lapsed = gather_references(index, filing.event, rules, hits, feedback)
    chart = None
    if build_chart and (to_chart := _choose_for_chart(references, feedback)):
        chart = build_chart(filing.event, to_chart, _corrections(to_chart, feedback))
        charted = {hit.id: hit for hit in chart.hits}
        references = [replace(each, charted=charted.get(each.id)) for each in references]
    return FilingView(filing, feedback, references, lapsed, chart, _find_related(index, filing, rules))


def _keep_only_own_claims(feedback: Feedback, published: Event) -> None:
    """The published text is shown without what examiners made of its confidential amendment."""
    own = (claims_digest(published), published.revision)
    feedback.marks = [mark for mark in feedback.marks_for(*own).values() if mark.signed.is_for(*own)]
    feedback.earlier_marks = []
    feedback.history = [change for change in feedback.history if change.signed.is_for(*own)]


def _choose_for_chart(references: Sequence[Reference], feedback: Feedback) -> list[Reference]:
    timings = {each.id: each.citability.timing for each in references if each.citability and each.is_indexed}
    corrected = {cell.address[0] for cell in feedback.cells}
    candidates = [each for each in references if each.id in timings and each.mark != "irrelevant"]
    cited = [each.id for each in candidates if each.judgement or each.document.key in corrected]
    # Same-day filings are not prior art, and an applicant's batch of them would fill the chart.
    extra_same_day = [id for id, timing in timings.items() if timing == "same_day"][1:]
    unmarked = [each.id for each in candidates if each.id not in (*cited, *extra_same_day)]
    chosen = (cited + unmarked)[: min(max(MIN_CHARTED, len(cited)), MAX_CHARTED)]
    return [each for each in references if each.id in chosen]


def _corrections(charted: Sequence[Reference], feedback: Feedback) -> Corrections:
    events = {each.document.key: each.document.event for each in charted}
    return {
        (event.id, cell.claim, cell.feature): FeatureMatch(
            passage=_paragraph_named(event, cell.passage),
            disclosed=bool(cell.disclosed),
        )
        for cell in feedback.cells
        if (event := events.get(cell.address[0]))
    }


def _paragraph_named(event: Event, typed: str) -> Passage | None:
    """The paragraph that "[0012]", "0012" or "12" means."""
    number = typed.strip("[]【】").lstrip("0")
    for position, label in enumerate(paragraph_labels(event.description) if number else ()):
        if label.lstrip("0") == number:
            text = event.description[position].text
            return Passage(text=text, view="description", paragraph=label, position=position, end=len(text))
    return None


def _find_related(index: Index, filing: Document, rules: PriorArtRules) -> list[DocumentSummary]:
    related = AllOf([OneOf("kin", sorted(rules.related_keys)), Not(OneOf("key", [filing.key])), ONE_COPY])
    [matches] = index.search([Query(MAX_RELATED, related)])
    return [match.summary for match in matches]


@dataclass(frozen=True)
class SameEffect:
    """One of a filing's effects, and patents of other IPC classes that state it too."""

    effect: Effect
    others: list[tuple[Document, str]]  # Each with its own words for the effect.


def find_same_effect(index: Index, clusters: ClusterView, filing: Document) -> list[SameEffect]:
    effects = filing.effects.all[:MAX_EFFECTS]
    classes = filing.fields()["class"]
    elsewhere = [ONE_COPY, Not(OneOf("kin", filing.event.family_keys))]
    if isinstance(classes, list) and classes:
        elsewhere.append(Not(OneOf("class", classes)))
    filters = [AllOf([*elsewhere, clusters.filter(effect.cluster)]) for effect in effects]
    queries = [Query(5 * PATENTS_PER_EFFECT, where, vector=filing.vector) for where in filters]
    chosen = [
        [(summary.side, summary.key) for summary in _nearest_of_each_class(matches)]
        for matches in index.search(queries)
    ]
    documents = index.get([address for addresses in chosen for address in addresses])
    groups = []
    for effect, addresses in zip(effects, chosen, strict=True):
        others = [document for address in addresses if (document := documents.get(address))]
        groups.append(
            SameEffect(effect, [(other, _effect_text(other, effect, clusters)) for other in others])
        )
    return groups


def _nearest_of_each_class(matches: Sequence[Match]) -> list[DocumentSummary]:
    """One patent per IPC class, so that the list spans fields."""
    by_class = {}
    for match in reversed(matches):  # A nearer match overwrites a farther one.
        ipc_class = match.summary.ipc[0][:3] if match.summary.ipc else ""
        by_class[ipc_class] = match
    best = sorted(by_class.values(), key=lambda match: -match.score)
    return [match.summary for match in best[:PATENTS_PER_EFFECT]]


def _effect_text(document: Document, effect: Effect, clusters: ClusterView) -> str:
    """The words in which the document's abstract states the effect."""
    cluster = clusters.resolve(effect.cluster)
    same = [other for other in document.effects.all if clusters.resolve(other.cluster) == cluster]
    return " … ".join(quote for other in same for quote in other.quotes(document.event)[:2])
