"""Pages of the work list, which shrinks while examiners go through it.

A page begins after a filing and not at an offset, so that settling filings makes nobody skip others.
"""

from dataclasses import replace
from typing import NamedTuple

from patsift.desk.search.ranking import within
from schemas.patents.numbers import document_key
from search.document import Document
from search.filters import AnyOf, OneOf
from search.index import DEEPEST_MATCH, Index, Query

_WAITING = OneOf("routing", ["review"])


class WorkPage(NamedTuple):
    filings: list[Document]
    start: int  # How many filings of the list stand before these.


def read_work_page(index: Index, filings: Query, size: int, *, after: str = "", before: str = "") -> WorkPage:
    """Those of `filings` that wait for review, newest first, next to a filing that may have been settled.

    If that filing is gone, the list starts again.
    """
    start = 0
    if neighbour := after or before:
        key = document_key(neighbour)
        with_neighbour = within(filings, AnyOf([_WAITING, OneOf("key", [key])]))
        matches, waiting = index.search(
            [
                replace(with_neighbour, size=DEEPEST_MATCH - size),
                replace(within(filings, _WAITING, OneOf("key", [key])), size=1),
            ]
        )
        keys = [match.summary.key for match in matches]
        if key in keys:
            start = keys.index(key) + len(waiting) if after else max(0, keys.index(key) - size)
    return WorkPage(
        index.browse(replace(within(filings, _WAITING), size=size), offset=start).documents, start
    )
