"""Lets the best paragraphs of a candidate's description speak for it, as a second abstract would."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from models.encoder import Encoder
from search.document import Document
from search.index import Index
from search.paragraph_terms import unpack_paragraph_terms
from search.prior_art.paragraphs import ParagraphScorer
from search.prior_art.query_terms import Idf
from search.prior_art.relevance import BEST_FEW, LEAST_GOOD_MATCH, window_relevance
from search.prior_art.retrieval import Candidate, Retrieved

# Encoding a window costs as much as encoding the filing.
_MOST_ENCODED = 2
# A window's cosine against the mean of the best few candidates: what is assumed if it is not encoded, and
# what it may be at best.
_ASSUMED_COSINE, _HOPED_COSINE = -0.05, 0.08


class Window(NamedTuple):
    """One that may bring its document among the best few."""

    filing: Document
    candidate: Candidate
    words: float  # Its BM25, as a share of a good match.
    relevance_without: float


class DescriptionSearch:
    """One filing's candidates, as far as they have descriptions."""

    def __init__(self, filing: Document, retrieved: Retrieved, idf: Idf) -> None:
        self._filing, self._retrieved, self._idf = filing, retrieved, idf

    @cached_property
    def scorer(self) -> ParagraphScorer:
        terms = self._retrieved.terms
        return ParagraphScorer({term: weight * self._idf(term) for term, weight in terms.items()})

    def estimate(self, shortlist: Sequence[tuple[Candidate, Document]]) -> list[Window]:
        """Raise each candidate to what its window's words suggest. Returns the windows worth encoding."""
        language = self._filing.event.language
        # A filing of the same day matters only for what it claims.
        rivals = [(one, text) for one, text in shortlist if one.citability.timing != "same_day"][:BEST_FEW]
        matched = [
            (one, one.description.score)
            for one in self._retrieved.candidates
            if one.description and one.description.score and one.citability.timing != "same_day"
        ]
        if not matched or not rivals:
            return []
        good = max(
            fmean(self.scorer.score_views(text.terms) for _, text in rivals), LEAST_GOOD_MATCH[language]
        )
        cosine, bar = fmean(one.cosine for one, _ in rivals), min(one.relevance for one, _ in rivals)
        windows = []
        for candidate, score in sorted(matched, key=lambda pair: -pair[1]):
            words, without = score / good, candidate.relevance
            if window_relevance(cosine + _HOPED_COSINE, words, language) > max(without, bar):
                windows.append(Window(self._filing, candidate, words, without))
            candidate.relevance = max(without, window_relevance(cosine + _ASSUMED_COSINE, words, language))
        return windows[:_MOST_ENCODED]

    def unmatched(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        """Those whose description is yet to be scored. Words find nothing in the other language."""
        described = (one for one in candidates if one.summary.has_description and not one.description)
        return [one for one in described if one.summary.language == self._filing.event.language]


def match_descriptions(index: Index, wanted: Iterable[tuple[DescriptionSearch, Iterable[Candidate]]]) -> None:
    """Give each of these candidates its `description`."""
    pairs = [(search, one) for search, candidates in wanted for one in search.unmatched(candidates)]
    packed = index.paragraph_terms(list({one.summary.address for _, one in pairs}))
    descriptions = {address: unpack_paragraph_terms(terms) for address, terms in packed.items()}
    for search, candidate in pairs:
        if not candidate.description and (description := descriptions.get(candidate.summary.address)):
            candidate.description = search.scorer.match(description)


def encode_windows(index: Index, encoder: Encoder, windows: Sequence[Window]) -> None:
    """Put each window's own cosine in place of the assumed one."""
    stored = index.get(list({window.candidate.summary.address for window in windows}))
    texts = [_text_of(window.candidate, stored.get(window.candidate.summary.address)) for window in windows]
    for (filing, candidate, words, without), vector in zip(windows, encoder.embed(texts), strict=True):
        assert filing.vector is not None
        cosine = float(vector @ filing.vector)
        candidate.relevance = max(without, window_relevance(cosine, words, filing.event.language))


def _text_of(candidate: Candidate, document: Document | None) -> str:
    """Best paragraph first, since the encoder reads only the start. The document may have changed since."""
    assert candidate.description
    paragraphs = document.event.description if document else []
    return " ".join(paragraphs[at].text for at in candidate.description.window if at < len(paragraphs))
