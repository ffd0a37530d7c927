"""An examiner's search: by words, operators, a pasted claim or numbers, within filters and with facets."""

from patsift.desk.search.request_filters import ipc_filter
from patsift.desk.search.results import SearchHit, SearchResults
from patsift.desk.search.searcher import Searcher

__all__ = ["SearchHit", "SearchResults", "Searcher", "ipc_filter"]
