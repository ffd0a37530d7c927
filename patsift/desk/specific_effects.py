"""The specific effects of any set of documents, such as the results of a search."""

from collections.abc import Sequence

from models.effects.clustering.specific import StatedEffect, find_specific_effects
from models.effects.extraction.model import EffectModel
from models.effects.extraction.wording import effect_texts, wordings_of
from schemas.effects import SpecificEffect
from search.document import Document
from tasks.upkeep.effect_map import ClusterView


def specific_effects(
    model: EffectModel, documents: Sequence[Document], clusters: ClusterView, *, within: str | None = None
) -> list[SpecificEffect]:
    """Largest first, whatever the documents' order. `within` keeps only the effects of one broad cluster.

    Only the text of documents on the published side can become a label.
    """
    wanted = within and (clusters.resolve(within) or within)
    owners, texts = [], []
    for document in sorted(documents, key=lambda document: document.address):
        for text in effect_texts(document.event, document.effects):
            cluster = clusters.resolve(text.cluster) or text.cluster
            if not wanted or cluster == wanted:
                owners.append((document.key, document.side == "published", cluster))
                texts.append(text)
    wordings = wordings_of(model, texts)
    return find_specific_effects(
        [StatedEffect(*owner, wording) for owner, wording in zip(owners, wordings, strict=True)]
    )
