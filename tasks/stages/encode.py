"""Gives each new text its vector."""

from models.encoder import Encoder, embedding_text
from tasks.batch import Batch, timed


@timed("encode")
def encode(batch: Batch, encoder: Encoder) -> None:
    """A text that a filing's earlier revision had too is not encoded again."""
    stored = (document for state in batch.before.values() for document in state.documents)
    vectors = {embedding_text(old.event): old.vector for old in stored if old.vector is not None}
    texts = [embedding_text(document.event) for document in batch.new_texts]
    if missing := list(dict.fromkeys(text for text in texts if text not in vectors)):
        vectors.update(zip(missing, encoder.embed(missing), strict=True))
    for document, text in zip(batch.new_texts, texts, strict=True):
        document.vector = vectors[text]
