"""The index behind one protocol, and candidate retrieval."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from schemas.settings import Settings
    from search.generations import Backend
    from search.index import Index


def open_backend(settings: "Settings") -> "Backend":
    """Elasticsearch if its URL is set, else the embedded index. Only the one in use is imported."""
    if settings.elasticsearch_url:
        from search.elastic.backend import ElasticBackend
        from search.elastic.connection import Connection

        return ElasticBackend(Connection(settings))
    from search.embedded.backend import EmbeddedBackend

    return EmbeddedBackend(settings.home / "index")


def open_index(settings: "Settings", *, encoder: str | None = None, dimensions: int | None = None) -> "Index":
    """Open the index, creating it if an encoder is named, and refusing it if it holds another's vectors.

    Without an encoder it may be read, and its documents rewritten, whichever encoder made them.
    """
    from search.live import LiveIndex

    return LiveIndex(open_backend(settings), encoder, dimensions)
