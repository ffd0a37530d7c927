"""The process that adds new filings to the cluster map and relabels documents. Only it writes the map."""

from contextlib import closing

from schemas.errors import PatsiftError
from schemas.settings import Settings
from search import open_index
from tasks.stages.effects import load_effects
from tasks.upkeep.cluster_keeper import ClusterKeeper
from workers import metrics
from workers.logs import describe
from workers.supervisor.heartbeat import Heartbeat

IDLE_SECONDS, RETRY_SECONDS = 1.0, 3.0


def run(settings: Settings, heartbeat: Heartbeat) -> None:
    metrics.UPKEEP_TIME.labels("clusters")
    while not heartbeat.draining:
        try:
            # Opened afresh after a failure, since a reindex may have replaced the index or the model.
            with closing(open_index(settings, encoder=None, dimensions=None)) as index:
                _keep(ClusterKeeper(index, load_effects(settings)), heartbeat)
        except (PatsiftError, OSError) as error:
            heartbeat.beat(describe(error))
            heartbeat.pause(RETRY_SECONDS)


def _keep(keeper: ClusterKeeper, heartbeat: Heartbeat) -> None:
    while not heartbeat.draining:
        handled = keeper.step()
        heartbeat.beat()
        metrics.UPKEEP.labels("clusters").inc(handled)
        metrics.UPKEEP_TIME.labels("clusters").set_to_current_time()
        if not handled:
            heartbeat.pause(IDLE_SECONDS)
