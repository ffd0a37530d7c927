"""Which terms of a text are searched for, and with what weight."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping

from schemas.batches import batched
from schemas.text.terms import VIEW_WEIGHTS, terms_of, without_numbers
from search.document import Document, ViewTerms

Idf = Callable[[str], float]

QUERY_TERMS = 100
# Every description has these, and few abstracts do, so their IDF is misleading.
_BOILERPLATE = """
    fig figure example shown show illustrate described some exemplary understood skilled art limited however
    et al e g 如图所示 图中 附图 示意图 例如 诸如 在一些实施方式 实施方案 示例性 本文 本领域技术人员 术语 参见
    描述 说明
"""
_BOILERPLATE_TERMS = frozenset(terms_of(_BOILERPLATE))
_TERMS_IN_A_PART, _MOST_PARTS = 300, 60


def query_terms(text: str | ViewTerms, limit: int = QUERY_TERMS, idf: Idf | None = None) -> dict[str, float]:
    """The most telling terms with their weights, best first, few enough for any index's clause limit."""
    return _most_telling(_view_counts(text), limit, idf)


def filing_terms(filing: Document, idf: Idf) -> dict[str, float]:
    """As `query_terms`. The description, however long, counts for as much as the three views together."""
    counts, described = _view_counts(filing.terms), _description_terms(filing)
    views = max(sum(counts.values()), min(len(described), QUERY_TERMS))
    for term, count in Counter(described).items():
        counts[term] += count * views / max(len(described), views)
    return _most_telling(counts, QUERY_TERMS, idf)


def terms_of_each_part(document: Document, limit: int, idf: Idf) -> list[dict[str, float]]:
    """A query for each few paragraphs of the description. In one for the whole, a side remark is lost.

    The title's terms are left out, or the document's main subject would lead in every part.
    """
    terms = _description_terms(document)
    parts = batched(terms, max(_TERMS_IN_A_PART, math.ceil(len(terms) / _MOST_PARTS)))
    subject = set(document.terms.title.split())
    return [
        _most_telling(Counter(term for term in part if term not in subject), limit, idf) for part in parts
    ]


def _view_counts(text: str | ViewTerms) -> dict[str, float]:
    counts: dict[str, float] = defaultdict(float)
    views = [[], terms_of(text), []] if isinstance(text, str) else map(without_numbers, text)
    for view, weight in zip(views, VIEW_WEIGHTS, strict=True):
        for term, count in Counter(view).items():
            counts[term] += weight * count
    return counts


def _description_terms(document: Document) -> list[str]:
    return [term for term in " ".join(document.paragraph_terms).split() if term not in _BOILERPLATE_TERMS]


def _most_telling(counts: Mapping[str, float], limit: int, idf: Idf | None) -> dict[str, float]:
    weights = {term: count**0.6 for term, count in counts.items()}
    best = sorted(weights, key=lambda term: -weights[term] * (idf(term) if idf else 1))
    return {term: weights[term] for term in best[:limit]}
