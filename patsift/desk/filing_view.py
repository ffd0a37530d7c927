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
from search.index import Index, Query
from search.prior_art.rules import PriorArtRules
from tasks.upkeep.effect_map import ClusterView

# The chart holds what the examiner cites, filled up with the best unmarked hits.
FEWEST_CHARTED, MOST_CHARTED = 5, 10
MOST_EFFECTS, KINDRED_EACH = 3, 4
MOST_RELATED = 200


@dataclass(frozen=True)
class Art:
    """A hit, or a document that the examiner marked and that the list does not hold."""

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


Charter = Callable[[Event, Sequence[Art]], ClaimChart]


@dataclass(frozen=True)
class Dossier:
    filing: Document
    feedback: Feedback
    art: list[Art]
    chart: ClaimChart | None
    related: list[
        DocumentSummary
    ]  # Its family and what shares a priority. They are citable if that claim fails.

    def reported(self, *, marked_only: bool = False) -> list[Art]:
        """A search report's documents: those cited by the examiner, then the unmarked suggestions."""
        suggested = [art for art in self.art if art.charted and not art.judgement and not marked_only]
        cited = [art for art in self.art if art.is_cited]
        return [art for part in (cited, suggested) for art in sorted(part, key=_by_gravity)]


def _by_gravity(art: Art) -> int:
    return "XEYRA".index(art.category[0])


def compile_dossier(index: Index, filing: Document, rules: PriorArtRules, charter: Charter) -> Dossier:
    feedback = read_feedback(index, filing.event)
    art = gather_art(index, rules, filing.result.prior_art if filing.result else [], feedback)
    others = AllOf([OneOf("kin", sorted(rules.related_keys)), Not(OneOf("key", [filing.key])), ONE_COPY])
    related = [match.summary for match in index.search([Query(MOST_RELATED, others)])[0]]
    cited = [each for each in art if each.is_cited][:MOST_CHARTED]
    # Same-day filings are no prior art, and an applicant's batch of them would fill the chart.
    crowd = [each.hit.id for each in art if each.hit.timing == "same_day"][1:]
    unmarked = [each for each in art if each.judgement is None and each.hit.id not in crowd]
    chosen = {each.hit.id for each in (*cited, *unmarked)[: max(FEWEST_CHARTED, len(cited))]}
    if not chosen:
        return Dossier(filing, feedback, art, None, related)
    chart = charter(filing.event, [each for each in art if each.hit.id in chosen])
    charted = {hit.id: hit for hit in chart.hits}
    return Dossier(
        filing, feedback, [replace(each, charted=charted.get(each.hit.id)) for each in art], chart, related
    )


def gather_art(index: Index, rules: PriorArtRules, ranked: Sequence[Hit], feedback: Feedback) -> list[Art]:
    """The hits, then the other marked documents. What has been withdrawn since is left out."""
    hits = {document_key(hit.id): hit for hit in ranked}
    marks = {document_key(judgement.id): judgement for judgement in feedback.marks}
    documents = as_prior_art(index, [*hits, *marks])
    art = []
    for rank, key in enumerate({**hits, **marks}, 1):
        # Timed afresh: a stored result waits for its refresh, and a mark may be years old.
        if (document := documents.get(key)) and (citability := rules.citability(document.summary)):
            timing, same_office, combinable = citability
            hit = hits.get(key) or Hit(id=document.event.id, score=0, timing=timing)
            timed = hit.model_copy(update={"timing": timing, "same_office": same_office})
            art.append(Art(timed, document, rank if key in hits else None, combinable, marks.get(key)))
    return art


@dataclass(frozen=True)
class Kindred:
    """One of a filing's effects, and patents of other IPC classes that state it too."""

    effect: Effect
    others: list[tuple[Document, str]]  # Each with its own words for the effect.


def find_kindred(index: Index, clusters: ClusterView, filing: Document) -> list[Kindred]:
    effects = filing.effects.all[:MOST_EFFECTS]
    classes = filing.fields()["class"]
    elsewhere = [ONE_COPY, Not(OneOf("kin", filing.event.family_keys))]
    if isinstance(classes, list) and classes:
        elsewhere.append(Not(OneOf("class", classes)))
    queries = [
        Query(5 * KINDRED_EACH, AllOf([*elsewhere, clusters.filter(effect.cluster)]), vector=filing.vector)
        for effect in effects
    ]
    chosen = []
    for matches in index.search(queries):
        # The nearest of each class, so that the list spans fields.
        nearest = {"".join(match.summary.ipc[:1])[:3]: match for match in reversed(matches)}.values()
        best = sorted(nearest, key=lambda match: -match.score)[:KINDRED_EACH]
        chosen.append([(match.summary.side, match.summary.key) for match in best])
    documents = index.get([address for addresses in chosen for address in addresses])
    kindred = []
    for effect, addresses in zip(effects, chosen, strict=True):
        others = [document for address in addresses if (document := documents.get(address))]
        kindred.append(Kindred(effect, [(other, _words_for(other, effect, clusters)) for other in others]))
    return kindred


def _words_for(document: Document, effect: Effect, clusters: ClusterView) -> str:
    cluster = clusters.resolve(effect.cluster)
    same = [other for other in document.effects.all if clusters.resolve(other.cluster) == cluster]
    return " … ".join(document.event.abstract[start:end] for other in same for start, end in other.spans[:2])
