"""Labelled records for training and scoring a classifier, and their vectors."""

import zlib
from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from models.classifiers.checkpoints import Arrays, checkpointed, file_in
from models.classifiers.examples import Example, Labels, ipc_labels
from models.corpus import is_reserved
from models.encoder import Encoder, embedding_text
from schemas.batches import batched
from schemas.event import Event
from schemas.settings import Settings
from search import open_index
from search.document import Document, make_document
from tasks.stages.classify import sample_of

MOST_HELD_OUT = 10_000
_CHUNK = 1000


class Record(NamedTuple):
    document: Document
    labels: Labels

    @property
    def example(self) -> Example:
        return Example(sample_of(self.document), self.labels)


def ipc_records(events: Iterable[Event]) -> list[Record]:
    """The events that have a code, as far down as a subclass. Of several with one id, the last stands."""
    return [
        Record(make_document("published", event, None), labels)
        for event in {event.key: event for event in events}.values()
        if (labels := ipc_labels(event.ipc, event.language) or ipc_labels(event.cpc, event.language))
    ]


def split_records(records: Sequence[Record], wanted: int) -> tuple[list[Record], list[Record]]:
    """Those to learn from, and those held out. The family of a held-out record is in neither.

    The records that the encoder never saw are held out first, then others up to the number wanted, but never
    more than a fifth of the file.
    """
    events = [record.document.event for record in records]
    reserved = [is_reserved(event) for event in events]
    order = sorted(
        range(len(events)), key=lambda row: (not reserved[row], zlib.crc32(events[row].id.encode()))
    )
    count = min(max(sum(reserved), wanted), MOST_HELD_OUT, len(records) // 5)
    taken = {key for row in order[:count] for key in events[row].family_keys}
    rest = [
        record for record, event in zip(records, events, strict=True) if taken.isdisjoint(event.family_keys)
    ]
    return rest, [records[row] for row in order[:count]]


def fill_vectors(
    settings: Settings, encoder: Encoder, documents: Sequence[Document], folder: Path | None = None
) -> None:
    """Take each missing vector from the index if the same text is loaded there, and encode the others."""
    lacking = [document for document in documents if document.vector is None]
    with closing(open_index(settings)) as index:
        if lacking and index.status().encoder == encoder.name:
            for chunk in batched(tqdm(lacking, "loaded vectors", mininterval=2), _CHUNK):
                stored = index.get([("published", document.key) for document in chunk])
                for document in chunk:
                    found = stored.get(("published", document.key))
                    if found and embedding_text(found.event) == embedding_text(document.event):
                        document.vector = found.vector

    def encode(chunk: Sequence[Document]) -> Arrays:
        return {"vectors": encoder.embed([embedding_text(document.event) for document in chunk])}

    lacking = [document for document in lacking if document.vector is None]
    with tqdm(desc="encoding", total=len(lacking), mininterval=2, disable=not lacking) as progress:
        for chunk in batched(lacking, _CHUNK):
            name = f"vectors-{zlib.crc32(' '.join(document.key for document in chunk).encode())}.safetensors"
            vectors = checkpointed(file_in(folder, name), partial(encode, chunk))["vectors"]
            for document, vector in zip(chunk, vectors, strict=True):
                document.vector = vector
            progress.update(len(chunk))
