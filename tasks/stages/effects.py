"""The effects stage: mark each patent's effect clauses, and give each effect its cluster."""

from collections.abc import Sequence

from models.effects.clustering.cluster_map import ClusterMap
from models.effects.extraction.description import advantages_in
from models.effects.extraction.model import EffectModel, PatentText
from models.effects.space import FoundEffects
from models.store import find_weights
from schemas.effects import Effect, Effects
from schemas.settings import Settings
from search.document import Document
from search.index import Index
from tasks.batch import Batch, timed
from tasks.upkeep.effect_map import read_map

__all__ = ["EffectModel", "effects_of", "load_effects", "mark_batch_effects", "mark_effects", "read_effects"]


def load_effects(settings: Settings) -> EffectModel:
    return EffectModel.load(find_weights(settings, "effects"), settings)


@timed("effects")
def mark_batch_effects(batch: Batch, index: Index, model: EffectModel) -> None:
    if texts := batch.new_texts:
        mark_effects(index, model, texts)


def mark_effects(index: Index, model: EffectModel, documents: Sequence[Document]) -> None:
    """Set `effects` and `assignment_versions` in place. Only `ClusterKeeper` writes the cluster map."""
    clusters, _ = read_map(index, model.first_map)
    for document, reading in zip(documents, read_effects(model, documents), strict=True):
        document.effects, document.assignment_versions = effects_of(clusters, reading)


def read_effects(model: EffectModel, documents: Sequence[Document]) -> list[FoundEffects]:
    """From each abstract. If it states no effect, from the description's statement of advantages."""
    events = [document.event for document in documents]
    found = model.read([PatentText(event.title, event.abstract) for event in events])
    lacking = [place for place, event in enumerate(events) if event.description and not found[place].mentions]
    excerpts = [advantages_in(events[place].description) for place in lacking]
    texts = [
        PatentText(events[place].title, one.text, strict=True)
        for place, one in zip(lacking, excerpts, strict=True)
    ]
    for place, excerpt, in_excerpt in zip(lacking, excerpts, model.read(texts), strict=True):
        found[place] = excerpt.locate(in_excerpt)
    return found


def effects_of(clusters: ClusterMap, reading: FoundEffects) -> tuple[Effects, list[str]]:
    """The effects, and the versions by which the keeper will know when they are out of date."""
    if not reading.mentions:
        return Effects(), []
    found: dict[str, Effect] = {}
    versions: set[str] = set()
    for mention in reading.mentions:
        cluster, assigned_under = clusters.assign(mention.features)
        effect = found.setdefault(cluster, Effect(cluster=cluster, label=str(clusters.labels[cluster])))
        effect.spans = sorted([*effect.spans, *mention.spans])
        effect.passages += mention.passages
        versions.update(assigned_under)
    main = next(iter(found.values()))
    effects = Effects(spans=reading.spans, cluster=main.cluster, label=main.label, all=list(found.values()))
    return effects, sorted(versions)
