"""Trains MVAN on what retrieval really finds in the office's index: by citations, or else by IPC."""

import heapq
import zlib
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Literal, NamedTuple

import torch
from tqdm import tqdm

from models.corpus import Corpus, codes_of
from models.reranker.bert_pairs import BertPairs
from models.reranker.mvan import Mvan
from models.reranker.reranker import Reranker, load_reranker
from models.reranker.term_pairs import TermPairs
from models.reranker.term_vectors_training import train_term_vectors
from models.reranker.training import Shortlist, fit_weight, train
from models.store import own_weights
from patsift.evaluation.citations import Citations, stored_queries
from schemas.batches import batched
from schemas.errors import InvalidInputError
from schemas.patents.ipc import symbol_path
from schemas.patents.numbers import family_key
from schemas.settings import Settings
from search.document import Document
from search.index import Index
from search.prior_art.retrieval import retrieve
from tasks.stages.ranking import in_own_language

Form = Literal["terms", "joint"]
Labeller = Callable[[Document, Document], bool | None]

# With fewer held-out lists by citations than this, their score is mostly noise, and IPC decides instead.
_MIN_HELD_OUT = 60
# A shared symbol is a weaker label than a citation, so it is used only with fewer cited lists than this.
_ENOUGH_CITED = 500
_TRAINING_DEPTH = 80


class Report(NamedTuple):
    """nDCG@10 within the held-out queries' shortlists."""

    labelled_by: str
    lists: int
    retrieval: float
    current: float
    trained: float
    weight: float

    @property
    def kept(self) -> bool:
        return self.trained > self.current


def train_reranker(
    index: Index,
    settings: Settings,
    citations: Sequence[Citations],
    left_out: Collection[str],
    *,
    form: Form,
    max_patents: int,
    ipc_queries: int,
) -> Report:
    """Save the new model as the office's own if, and only if, it beats the current one."""
    torch.manual_seed(0)
    published = (document for document in index.scan(sides=["published"]) if document.key not in left_out)
    patents = heapq.nsmallest(max_patents, published, key=_stable_hash)
    target = own_weights(settings, "matcher")
    checkpoint = target.with_suffix(".checkpoint")
    corpus = Corpus([patent.event for patent in patents])
    term_vectors = train_term_vectors(corpus, [patent.terms for patent in patents], checkpoint)
    network = Mvan(
        BertPairs(settings) if form == "joint" else TermPairs(term_vectors, cached_patents=100_000)
    )
    reranker = Reranker("new", term_vectors, network, 1.0)

    cited = {patent.key: (patent, set(map(family_key, patent.event.cited))) for patent in patents}
    for query, document in zip(citations, stored_queries(index, citations), strict=True):
        cited.setdefault(document.key, (document, set()))[1].update(map(family_key, query.cited))
    cited_keys = {key: keys for key, (_, keys) in cited.items() if keys and key not in left_out}
    shortlists_for = partial(
        _shortlists, index, reranker, left_out, {patent.key: patent for patent in patents}
    )
    classified, held_classified = _split(
        [patent for patent in patents if codes_of(patent.event)][:ipc_queries]
    )
    citing, held_citing = _split([cited[key][0] for key in cited_keys])
    is_cited = partial(_is_cited, cited_keys)

    def held_out_lists(queries: Sequence[Document], label: Labeller) -> list[Shortlist]:
        """As the worker ranks, with the citation boost and without: many fields have no citations yet."""
        return [
            one
            for boost in (True, False)
            for one in shortlists_for(queries, label, settings.rerank, citations=boost)
        ]

    labelled_by, held_out = "citations", held_out_lists(held_citing, is_cited)
    if len(held_out) < _MIN_HELD_OUT:
        labelled_by, held_out = "IPC symbols", held_out_lists(held_classified, _shares_symbol)
    if not held_out:
        raise InvalidInputError(
            "no patent finds another that it cites or shares an IPC symbol with: load more"
        )
    # Training lists leave the boost out: it says nothing about the text.
    by_citation = shortlists_for(citing, is_cited, _TRAINING_DEPTH, citations=False)
    if len(by_citation) < _ENOUGH_CITED:
        by_ipc = shortlists_for(classified, _shares_symbol, _TRAINING_DEPTH, citations=False)
        train(network, by_ipc, epochs=2, label="matcher, by IPC", checkpoint=checkpoint)
    train(network, by_citation, epochs=8, label="matcher, by citations", checkpoint=checkpoint)
    retrieval, trained = fit_weight(reranker, held_out)
    # The best of several weights flatters a model, so the current one gets that chance too.
    _, current = fit_weight(load_reranker(settings), held_out)
    report = Report(labelled_by, len(held_out), retrieval, current, trained, reranker.weight)
    if report.kept:
        reranker.save(target)
    return report


def _stable_hash(document: Document) -> int:
    """The same in every run, so that a query held out once is held out from every later training too."""
    return zlib.crc32(document.key.encode())


def _split(queries: Sequence[Document]) -> tuple[list[Document], list[Document]]:
    """Three quarters to learn from, and one to hold out."""
    training = [query for query in queries if _stable_hash(query) % 4 != 0]
    held_out = [query for query in queries if _stable_hash(query) % 4 == 0]
    return training, held_out


def _is_cited(cited_keys: Mapping[str, set[str]], filing: Document, candidate: Document) -> bool:
    return not cited_keys[filing.key].isdisjoint(candidate.event.family_keys)


def _shares_symbol(filing: Document, candidate: Document) -> bool | None:
    """Relevant if they share a whole symbol, irrelevant if not even a main group, else unknown."""
    ours, theirs = codes_of(filing.event), codes_of(candidate.event)
    if set(ours) & set(theirs):
        return True
    groups = {symbol_path(code) for code in ours}
    return False if theirs and groups.isdisjoint(map(symbol_path, theirs)) else None


def _shortlists(
    index: Index,
    reranker: Reranker,
    left_out: Collection[str],
    known: dict[str, Document],
    queries: Sequence[Document],
    label: Labeller,
    length: int,
    *,
    citations: bool,
) -> list[Shortlist]:
    """Retrieval's best for each query that finds anything relevant. `known` caches fetched patents."""
    lists = []
    for batch in batched(tqdm(queries, "retrieving", mininterval=2), 64):
        retrieved = retrieve(index, batch, sides=["published"], idf=reranker.idf, citations=citations)
        for filing, found in zip(batch, retrieved, strict=True):
            same_language = in_own_language(filing, found.candidates)
            own = [one for one in same_language if one.summary.key not in left_out][:length]
            if missing := [one.summary.key for one in own if one.summary.key not in known]:
                fetched = index.get([("published", key) for key in missing])
                known.update({document.key: document for document in fetched.values()})
            candidates = [known[one.summary.key] for one in own]
            relevant = [label(filing, candidate) for candidate in candidates]
            if any(relevant):
                lists.append(Shortlist(filing, [*candidates], [one.relevance for one in own], relevant))
    return lists
