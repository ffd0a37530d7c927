"""Everything that the examiner sees about one filing: its hits with their texts, and their own marks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from patsift.desk.feedback import as_prior_art, read_feedback
from schemas.effects import Effect
from schemas.event import Event
from schemas.evidence import ChartedHit, ClaimChart, Passage
from schemas.feedback import Feedback, Judgement
from schemas.patents.numbers import document_key
from schemas.result import Hit
from search.document import ONE_COPY, Document, DocumentSummary
from search.filters import AllOf, Not, OneOf
from search.index import Index, Match, Query
from search.prior_art.rules import PriorArtRules
from tasks.upkeep.effect_map import ClusterView

# The chart holds what the examiner cites, filled up with the best unmarked hits.
MIN_CHARTED, MAX_CHARTED = 5, 10
MAX_EFFECTS, PATENTS_PER_EFFECT = 3, 4
MAX_RELATED = 200


@dataclass(frozen=True)
class Reference:
    """A document set against the filing: a hit, or another document that the examiner marked."""

    hit: Hit
    document: Document
    rank: int | None
    combinable: bool
    judgement: Judgement | None = None
    charted: ChartedHit | None = None

    @property
    def is_cited(self) -> bool:
        return self.judgement is not None and self.judgement.mark != "irrelevant"

    @property
    def category(self) -> str:
        """As a search report writes it: the examiner's mark if there is one, else the suggestion."""
        if self.judgement is None:
            return self.charted.label if self.charted else ""
        if self.judgement.mark == "irrelevant":
            return ""
        category = None if self.hit.timing == "same_day" else self.judgement.mark
        return ChartedHit(
            id=self.hit.id, timing=self.hit.timing, category=category, coverage=0, findings=[]
        ).label

    @property
    def passages(self) -> list[tuple[list[int], Passage]]:
        """Each disclosing passage once, with the numbers of the features that it discloses."""
        grouped: dict[str, tuple[list[int], Passage]] = {}
        for number, finding in enumerate(self.charted.findings if self.charted else [], 1):
            if finding.disclosed and finding.passage:
                grouped.setdefault(finding.passage.text, ([], finding.passage))[0].append(number)
        return list(grouped.values())


ChartBuilder = Callable[[Event, Sequence[Reference]], ClaimChart]


@dataclass(frozen=True)
class FilingView:
    filing: Document
    feedback: Feedback
    references: list[Reference]
    chart: ClaimChart | None
    # Its family, and documents that share a priority. They become citable if the priority claim fails.
    related: list[DocumentSummary]

    def reported(self, *, marked_only: bool = False) -> list[Reference]:
        """A search report's documents: those cited by the examiner, then the unmarked suggestions."""
        cited = [each for each in self.references if each.is_cited]
        suggested = [each for each in self.references if each.charted and not each.judgement]
        if marked_only:
            suggested = []
        return sorted(cited, key=_category_order) + sorted(suggested, key=_category_order)


def _category_order(reference: Reference) -> int:
    """The category that harms the filing most comes first."""
    return "XEYR?A".index(reference.category[0])


def build_filing_view(
    index: Index, filing: Document, rules: PriorArtRules, build_chart: ChartBuilder
) -> FilingView:
    feedback = read_feedback(index, filing.event)
    references = gather_references(index, rules, filing.result.prior_art if filing.result else [], feedback)
    chart = None
    if to_chart := _choose_for_chart(references):
        chart = build_chart(filing.event, to_chart)
        charted = {hit.id: hit for hit in chart.hits}
        references = [replace(each, charted=charted.get(each.hit.id)) for each in references]
    return FilingView(filing, feedback, references, chart, _find_related(index, filing, rules))


def _choose_for_chart(references: Sequence[Reference]) -> list[Reference]:
    cited = [each for each in references if each.is_cited][:MAX_CHARTED]
    # Same-day filings are not prior art, and an applicant's batch of them would fill the chart.
    extra_same_day = [each.hit.id for each in references if each.hit.timing == "same_day"][1:]
    unmarked = [each for each in references if each.judgement is None and each.hit.id not in extra_same_day]
    chosen = {each.hit.id for each in (cited + unmarked)[: max(MIN_CHARTED, len(cited))]}
    return [each for each in references if each.hit.id in chosen]


def _find_related(index: Index, filing: Document, rules: PriorArtRules) -> list[DocumentSummary]:
    related = AllOf([OneOf("kin", sorted(rules.related_keys)), Not(OneOf("key", [filing.key])), ONE_COPY])
    [matches] = index.search([Query(MAX_RELATED, related)])
    return [match.summary for match in matches]


def gather_references(
    index: Index, rules: PriorArtRules, ranked: Sequence[Hit], feedback: Feedback
) -> list[Reference]:
    """The hits, then the other marked documents. What has been withdrawn since is left out."""
    hits = {document_key(hit.id): hit for hit in ranked}
    marks = {document_key(judgement.id): judgement for judgement in feedback.marks}
    keys = list(dict.fromkeys([*hits, *marks]))
    documents = as_prior_art(index, keys)
    references = []
    for rank, key in enumerate(keys, 1):
        # The date rules are applied again: a stored result may be stale, and a mark may be years old.
        if (document := documents.get(key)) and (citability := rules.citability(document.summary)):
            timing, same_office, combinable = citability
            hit = hits.get(key) or Hit(id=document.event.id, score=0, timing=timing)
            hit = hit.model_copy(update={"timing": timing, "same_office": same_office})
            references.append(
                Reference(hit, document, rank if key in hits else None, combinable, marks.get(key))
            )
    return references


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
    return " … ".join(document.event.abstract[start:end] for other in same for start, end in other.spans[:2])
