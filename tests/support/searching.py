"""Searches on an index of hand-set vectors, so that what is near is known."""

import numpy as np

from patsift.desk.search import Searcher
from schemas.effects import Cluster, Label
from schemas.search_request import SearchRequest
from tasks.upkeep.effect_map import ClusterView

NEAR, FAR = np.eye(8, dtype=np.float32)[:2]
CLUSTERS = ClusterView({"2": Cluster("2", Label("密封性提高", "better sealing"), 0, 0)}, {"1": "2"})


def searcher(index, **options):
    return Searcher(index, lambda _: NEAR, CLUSTERS, **options)


def ask(index, **fields):
    return searcher(index).search(SearchRequest(**fields))


def ids(index, **fields):
    return [hit.document.event.id for hit in ask(index, **fields).hits]


def notices(index, **fields):
    return [str(notice) for notice in ask(index, **fields).notices]
