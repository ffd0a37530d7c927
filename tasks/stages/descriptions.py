"""Lets the best paragraphs of a candidate's description speak for it, as a second abstract would."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from models.encoder import Encoder
from search.document import Document
from search.index import Index
from search.paragraph_terms import unpack_paragraph_terms
from search.prior_art.hit_list import choose_families
from search.prior_art.paragraphs import DescriptionMatch, ParagraphScorer
from search.prior_art.query_terms import Idf
from search.prior_art.relevance import BEST_FEW, LEAST_GOOD_MATCH, WindowScale
from search.prior_art.retrieval import Candidate, Retrieved

# These cosines count from the mean of the best few candidates. The first is for a window that is not encoded.
_ASSUMED_COSINE = -0.05
# A window costs as much to encode as the filing. So only the best two are, if they would lead with these.
_HOPED_COSINES = (0.08, 0.0)


class Window(NamedTuple):
    """A candidate's best paragraphs in a row."""

    filing: Document
    candidate: Candidate
    match: DescriptionMatch
    scale: WindowScale
    relevance_without: float


class DescriptionSearch:
    """One filing's candidates, as far as they have descriptions."""

    def __init__(self, filing: Document, retrieved: Retrieved, idf: Idf) -> None:
        self._filing, self._retrieved, self._idf = filing, retrieved, idf

    @cached_property
    def scorer(self) -> ParagraphScorer:
        terms = self._retrieved.terms
        return ParagraphScorer({term: weight * self._idf(term) for term, weight in terms.items()})

    def estimate(self, shortlist: Sequence[tuple[Candidate, Document]], top: int) -> list[Window]:
        """Raise each candidate to what its window's words suggest. Returns the windows worth encoding."""
        language = self._filing.event.language
        # A filing of the same day matters only for what it claims.
        rivals = [(one, text) for one, text in shortlist if one.citability.timing != "same_day"][:BEST_FEW]
        matched = [
            (one, one.description)
            for one in self._retrieved.candidates
            if one.description and one.description.score and one.citability.timing != "same_day"
        ]
        if not matched or not rivals:
            return []
        good = max(
            fmean(self.scorer.score_views(text.terms) for _, text in rivals), LEAST_GOOD_MATCH[language]
        )
        families = choose_families(self._retrieved.candidates, max(top, BEST_FEW), language)
        scale = WindowScale(language, good, families[:BEST_FEW][-1][0].relevance)
        cosine = fmean(one.cosine for one, _ in rivals)
        windows = [Window(self._filing, one, match, scale, one.relevance) for one, match in matched]
        for one, match in matched:
            one.relevance = max(one.relevance, scale.relevance(cosine + _ASSUMED_COSINE, match.score))
        windows.sort(key=lambda window: -window.match.score)
        return [
            window
            for window, hope in zip(windows, _HOPED_COSINES, strict=False)
            if scale.relevance(cosine + hope, window.match.score) > max(window.relevance_without, scale.bar)
        ]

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
    texts = [_text_of(window.match, stored.get(window.candidate.summary.address)) for window in windows]
    for (filing, candidate, match, scale, without), vector in zip(windows, encoder.embed(texts), strict=True):
        assert filing.vector is not None
        candidate.relevance = max(without, scale.relevance(float(vector @ filing.vector), match.score))


def _text_of(match: DescriptionMatch, document: Document | None) -> str:
    """Best paragraph first, since the encoder reads only the start. The document may have changed since."""
    paragraphs = document.event.description if document else []
    return " ".join(paragraphs[at].text for at in match.window if at < len(paragraphs))
