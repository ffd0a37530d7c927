"""Suggests IPC symbols for a batch. The neighbours come from the lists that prior-art retrieval made."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from models.classifiers.classifier import Classifier, open_classifier
from models.classifiers.examples import Labels, Neighbour, Sample, ipc_labels
from models.encoder import Encoder
from schemas.event import Event
from schemas.patents.ipc import symbol_path
from schemas.result import Classification
from schemas.settings import Settings
from schemas.text.terms import terms_of
from search.document import Document, DocumentSummary
from search.filters import OneOf
from search.index import Index, Match, Query
from search.prior_art.query_terms import query_terms
from search.prior_art.retrieval import Retrieved
from tasks.batch import Batch, timed

# With fewer classified patents in retrieval's lists, as for an old filing date, the index is asked for more.
FEWEST_NEIGHBOURS = 10
NEAREST_SHOWN = 3
_CLASSIFIED = OneOf("ipc_path", tuple("ABCDEFGH"))
_QUERY_SIZE, _QUERY_TERMS = 64, 40
_RANK_SMOOTHING = 10
_DESCRIPTION_PARAGRAPHS, _DESCRIPTION_CHARACTERS, _DESCRIPTION_TERMS = 20, 6000, 400


class NeighbourLists(NamedTuple):
    """Published patents that have codes and are not related to the filing, best first."""

    by_vector: list[Match]
    by_words: list[Match]


def load_classifier(settings: Settings, encoder: Encoder) -> Classifier:
    return open_classifier(settings, encoder.name)


@timed("classify")
def classify_batch(batch: Batch, index: Index, classifier: Classifier, models: dict[str, str]) -> None:
    """Classify each ranked text that has no symbols yet. `models` names what made its result."""
    if texts := [ranked for ranked in batch.ranked if ranked.classification is None]:
        filings = [ranked.document for ranked in texts]
        lists = find_neighbours(index, filings, [ranked.for_own_side.retrieved for ranked in texts])
        for ranked, classification in zip(texts, classify(classifier, filings, lists), strict=True):
            ranked.classification, ranked.models = classification, models


def classify(
    classifier: Classifier, filings: Sequence[Document], lists: Sequence[NeighbourLists]
) -> list[Classification]:
    samples = [sample_of(filing) for filing in filings]
    classifications = classifier.classify(with_neighbours(samples, lists, classifier))
    for filing, neighbours, classification in zip(filings, lists, classifications, strict=True):
        classification.declared = list(filing.event.ipc or filing.event.cpc)
        _add_nearest(classification, neighbours)
    return classifications


def sample_of(document: Document) -> Sample:
    event = document.event
    texts = (event.title, event.abstract, "".join(event.claims[:1]))
    return Sample(texts, document.terms, event.language, document.vector, (), (), _description_terms(event))


def _description_terms(event: Event) -> str:
    """Of its start, where the technical field and the background say what the invention is about."""
    opening = " ".join(paragraph.text for paragraph in event.description[:_DESCRIPTION_PARAGRAPHS])
    return " ".join(terms_of(opening[:_DESCRIPTION_CHARACTERS])[:_DESCRIPTION_TERMS])


def with_neighbours(
    samples: Sequence[Sample], lists: Sequence[NeighbourLists], classifier: Classifier
) -> list[Sample]:
    counts = classifier.method.neighbour_counts
    return [
        sample._replace(
            by_vector=_labelled(by_vector[: counts.by_vector]),
            by_words=_labelled(by_words[: counts.by_words]),
        )
        for sample, (by_vector, by_words) in zip(samples, lists, strict=True)
    ]


def find_neighbours(
    index: Index, filings: Sequence[Document], retrieved: Sequence[Retrieved]
) -> list[NeighbourLists]:
    """From retrieval's lists. Where those hold too few, from one search among the patents of any date."""
    lists = [NeighbourLists(_classified(found.by_vector), _classified(found.by_words)) for found in retrieved]
    short = [row for row, found in enumerate(lists) if len(found.by_vector) < FEWEST_NEIGHBOURS]
    for row, found in zip(short, search_any_date(index, [filings[row] for row in short]), strict=True):
        lists[row] = found
    return lists


def search_any_date(index: Index, filings: Sequence[Document]) -> list[NeighbourLists]:
    queries = []
    for filing in filings:
        terms = query_terms(filing.terms, _QUERY_TERMS)
        queries.append(Query(_QUERY_SIZE, _CLASSIFIED, ("published",), vector=filing.vector))
        queries.append(Query(_QUERY_SIZE, _CLASSIFIED, ("published",), terms=terms))
    answers = index.search(queries) if queries else []
    # Relatives are dropped after the search, so that every query has one filter, which a server can cache.
    return [
        NeighbourLists(_classified(_unrelated(filing, near)), _classified(_unrelated(filing, matching)))
        for filing, near, matching in zip(filings, answers[::2], answers[1::2], strict=True)
    ]


def _unrelated(filing: Document, matches: Iterable[Match]) -> list[Match]:
    related = set(filing.summary.related_keys)
    return [match for match in matches if related.isdisjoint(match.summary.related_keys)]


def _classified(matches: Iterable[Match]) -> list[Match]:
    usable = (match for match in matches if match.summary.side == "published" and _labels_of(match.summary))
    return sorted(usable, key=lambda match: -match.score)


def _labelled(matches: Iterable[Match]) -> list[Neighbour]:
    return [Neighbour(labels, score) for summary, score in matches if (labels := _labels_of(summary))]


def _labels_of(summary: DocumentSummary) -> Labels | None:
    return _cached_labels(summary.ipc, summary.language)


_cached_labels = lru_cache(maxsize=100_000)(ipc_labels)
_cached_path = lru_cache(maxsize=100_000)(symbol_path)


def _add_nearest(classification: Classification, lists: NeighbourLists) -> None:
    """Give each main group and whole symbol the nearest patents that carry it, one of each family."""
    groups = {suggestion.symbol: suggestion for suggestion in classification.main_group}
    wholes = {suggestion.symbol: suggestion for suggestion in classification.subgroup}
    families_seen: set[str] = set()
    for patent in _nearest_first(lists):
        if families_seen.isdisjoint(patent.family_keys):
            families_seen.update(patent.family_keys)
            carried = [wholes.get(code) for code in patent.ipc]
            carried += [groups.get(group) for group in {_cached_path(code)[-1] for code in patent.ipc}]
            for suggestion in filter(None, carried):
                if len(suggestion.nearest) < NEAREST_SHOWN:
                    suggestion.nearest.append(patent.id)


def _nearest_first(lists: NeighbourLists) -> list[DocumentSummary]:
    """Both lists as one, by reciprocal rank fusion."""
    patents = {match.summary.key: match.summary for matches in lists for match in matches}
    scores: dict[str, float] = defaultdict(float)
    for matches in lists:
        for rank, match in enumerate(matches):
            scores[match.summary.key] += 1 / (_RANK_SMOOTHING + rank)
    return sorted(patents.values(), key=lambda patent: -scores[patent.key])
