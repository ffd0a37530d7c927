"""Finds prior art for a batch, such that the published side learns nothing of unpublished filings."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from models.encoder import Encoder
from models.reranker.reranker import Reranker
from search.document import SIDES, Address, Document, Side
from search.index import Index
from search.storage.backlog import refresh_backlog
from tasks.batch import Batch, RankedText, timed
from tasks.stages.ranking import Ranking, rank_prior_art


@dataclass(frozen=True)
class RankOptions:
    """The settings of the same names."""

    top: int
    rerank: int
    office: str | None


@timed("prior_art")
def find_prior_art(
    batch: Batch,
    index: Index,
    encoder: Encoder,
    reranker: Reranker,
    options: RankOptions,
    *,
    afresh: bool = False,
) -> None:
    """Rank each text whose result is missing or stale. With `afresh`, keep nothing of any stored result."""

    def rank(texts: Sequence[Document], sides: Sequence[Side]) -> dict[Address, Ranking]:
        by_size = defaultdict(list)
        for text in texts:
            keeps_its_size = text.list_size and not afresh
            by_size[text.list_size if keeps_its_size else options.top].append(text)
        rankings: dict[Address, Ranking] = {}
        for top, group in by_size.items():
            found = rank_prior_art(
                index,
                encoder,
                reranker,
                group,
                top=top,
                rerank=options.rerank,
                sides=sides,
                office=options.office,
            )
            rankings.update(zip((text.address for text in group), found, strict=True))
        return rankings

    # Other keys stay in the backlog: an interrupted `load` left them, and their work is not done here.
    handled = [key for key, state in batch.states.items() if state.needing_results or key in batch.changed]
    batch.backlog = refresh_backlog(index).read(handled)
    texts = [
        text
        for key, state in batch.states.items()
        for text in state.needing_results
        if afresh or text.unfinished or key in batch.backlog
    ]
    # Behind an amendment or a withdrawal, a published text has no office copy to hold unpublished hits.
    latest = [text for text in texts if text.side == "pending" or not batch.states[text.key].unpublished]
    full = rank(latest, SIDES)
    published = [text for text in texts if text.side == "published"]
    public = rank(
        [text for text in published if text.address not in full or full[text.address].shaped_by_unpublished],
        ["published"],
    )

    for text in texts:
        ranking, with_unpublished = full.get(text.address), None
        if ranking and text.side == "published" and ranking.names_unpublished:
            with_unpublished = ranking
        kept = None if afresh else text.result
        batch.ranked.append(
            RankedText(
                text,
                for_own_side=public.get(text.address) or full[text.address],
                with_unpublished=with_unpublished,
                classification=kept.classification if kept else None,
                models=(kept.models if kept else {}) | {"matcher": reranker.name},
            )
        )
