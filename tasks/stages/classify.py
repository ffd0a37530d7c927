"""Suggests IPC symbols for a batch: one round trip for the neighbours, then the classifier."""

from collections.abc import Iterable, Sequence
from itertools import islice

from models.classifiers.classifier import Classifier, open_classifier
from models.classifiers.examples import Neighbour, Sample, ipc_labels
from models.classifiers.interface import NeighbourCounts
from models.encoder import Encoder
from schemas.result import Classification
from schemas.settings import Settings
from search.document import Document
from search.filters import OneOf
from search.index import Index, Match, Query
from search.prior_art.retrieval import query_terms
from tasks.batch import Batch, timed

_CLASSIFIED = OneOf("ipc_path", tuple("ABCDEFGH"))
# Kin are dropped after the search, so that every query has the same filter and a server can cache it.
_ROOM_FOR_FAMILY = 6
_QUERY_TERMS = 40


def load_classifier(settings: Settings, encoder: Encoder) -> Classifier:
    return open_classifier(settings, encoder.name)


@timed("classify")
def classify_batch(batch: Batch, index: Index, classifier: Classifier, models: dict[str, str]) -> None:
    """Classify each ranked text that has no symbols yet. `models` names what made its result."""
    if texts := [ranked for ranked in batch.ranked if ranked.classification is None]:
        classifications = classify(index, classifier, [ranked.document for ranked in texts])
        for ranked, classification in zip(texts, classifications, strict=True):
            ranked.classification, ranked.models = classification, models


def classify(index: Index, classifier: Classifier, filings: Sequence[Document]) -> list[Classification]:
    return suggest_symbols(
        classifier, filings, with_neighbours(index, filings, classifier.method.neighbour_counts)
    )


def suggest_symbols(
    classifier: Classifier, filings: Sequence[Document], samples: Sequence[Sample]
) -> list[Classification]:
    classifications = classifier.classify(samples)
    for filing, classification in zip(filings, classifications, strict=True):
        classification.declared = list(filing.event.ipc or filing.event.cpc)
    return classifications


def sample_of(document: Document) -> Sample:
    event = document.event
    texts = (event.title, event.abstract, "".join(event.claims[:1]))
    return Sample(texts, document.terms, event.language, document.vector)


def word_query(filing: Document) -> dict[str, float]:
    return query_terms(filing.terms, _QUERY_TERMS)


def with_neighbours(
    index: Index, filings: Sequence[Document], neighbour_counts: NeighbourCounts
) -> list[Sample]:
    """Each filing with the nearest published patents that have codes, of any date, but never its kin."""
    queries: dict[tuple[int, str], Query] = {}
    for row, filing in enumerate(filings):
        if neighbour_counts.by_vector and filing.vector is not None:
            size = neighbour_counts.by_vector + _ROOM_FOR_FAMILY
            queries[row, "vector"] = Query(size, _CLASSIFIED, ("published",), vector=filing.vector)
        if neighbour_counts.by_words and (terms := word_query(filing)):
            size = neighbour_counts.by_words + _ROOM_FOR_FAMILY
            queries[row, "words"] = Query(size, _CLASSIFIED, ("published",), terms=terms)
    found = dict(zip(queries, index.search(list(queries.values())) if queries else [], strict=True))
    return [
        sample_of(filing)._replace(
            by_vector=_neighbours(filing, found.get((row, "vector"), ()), neighbour_counts.by_vector),
            by_words=_neighbours(filing, found.get((row, "words"), ()), neighbour_counts.by_words),
        )
        for row, filing in enumerate(filings)
    ]


def _neighbours(filing: Document, matches: Iterable[Match], count: int) -> list[Neighbour]:
    family_keys = set(filing.event.family_keys)
    neighbours = (
        Neighbour(labels, match.score)
        for match in matches
        if family_keys.isdisjoint(match.summary.family_keys)
        and (labels := ipc_labels(match.summary.ipc, match.summary.language))
    )
    return list(islice(neighbours, count))
