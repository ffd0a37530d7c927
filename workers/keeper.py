"""The process that teaches the effect map and relabels documents: the map's single writer."""

from contextlib import closing

from schemas.errors import PatsiftError
from schemas.settings import Settings
from search import open_index
from tasks.effects import load_effects
from tasks.keeper import Keeper
from workers import metrics
from workers.logs import describe
from workers.pulse import Pulse

IDLE_SECONDS, RETRY_SECONDS = 1.0, 3.0


def run(settings: Settings, pulse: Pulse) -> None:
    metrics.UPKEEP_TIME.labels("clusters")
    while not pulse.draining:
        try:
            # Opened afresh after a failure, since a reindex may have replaced the index or the model.
            with closing(open_index(settings, encoder=None, dimensions=None)) as index:
                _keep(Keeper(index, load_effects(settings)), pulse)
        except (PatsiftError, OSError) as error:
            pulse.beat(describe(error))
            pulse.pause(RETRY_SECONDS)


def _keep(keeper: Keeper, pulse: Pulse) -> None:
    while not pulse.draining:
        handled = keeper.step()
        pulse.beat()
        metrics.UPKEEP.labels("clusters").inc(handled)
        metrics.UPKEEP_TIME.labels("clusters").set_to_current_time()
        if not handled:
            pulse.pause(IDLE_SECONDS)
