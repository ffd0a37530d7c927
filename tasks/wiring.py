"""The one place where settings become a pipeline."""

import gc

from models.encoder import load_encoder
from models.reranker.reranker import load_reranker
from schemas.settings import Settings
from search import open_index
from tasks.pipeline import Observer, Pipeline
from tasks.stages.classify import load_classifier
from tasks.stages.effects import load_effects


def open_pipeline(settings: Settings, *, download: bool = True, observe: Observer | None = None) -> Pipeline:
    """Load the models and open the index. `observe` is told the name and seconds of each stage that ends."""
    encoder = load_encoder(settings, download=download)
    pipeline = Pipeline(
        encoder=encoder,
        effects=load_effects(settings),
        reranker=load_reranker(settings),
        classifier=load_classifier(settings, encoder),
        index=open_index(settings, encoder=encoder.name, dimensions=encoder.dimensions),
        top=settings.top,
        rerank=settings.rerank,
        office=settings.office,
    )
    pipeline.index.refresh()  # An interrupted `load` leaves its last patents stored but not searchable.
    if observe:
        pipeline.observe = observe
    # A batch makes many small objects and few cycles. The collector need not keep walking the models.
    gc.freeze()
    gc.set_threshold(50_000)
    return pipeline
