"""Brings a stale result up to date when someone opens it. `Pipeline.refresh` does the rest."""

from contextlib import suppress

from models.encoder import Encoder
from models.reranker.reranker import Reranker
from schemas.errors import UnavailableError
from schemas.settings import Settings
from search.document import Document
from search.index import Index
from tasks.stages.prior_art import RankOptions, find_prior_art
from tasks.stages.store_results import store_results
from tasks.stages.store_texts import stored_batch


def refreshed(
    index: Index, filing: Document, encoder: Encoder, reranker: Reranker, settings: Settings
) -> Document:
    """The filing with its prior art ranked again, if it waits in the refresh backlog."""
    batch = stored_batch(index, [filing.key])
    # A missing result needs the other models too. While the index takes no writes, the old one is shown.
    if not batch.changed:
        with suppress(UnavailableError):
            find_prior_art(
                batch, index, encoder, reranker, RankOptions(settings.top, settings.rerank, settings.office)
            )
            store_results(batch, index)
    return batch.states[filing.key].examiner_view or filing
