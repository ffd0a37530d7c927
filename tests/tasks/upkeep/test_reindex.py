"""Reindexing loses nothing and mixes no encoders, on both indexes."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
import pytest

import search.live
import tasks.upkeep.reindex
from models.encoder import embedding_text
from schemas.errors import FormatError, PatsiftError, UnavailableError
from schemas.result import Hit, Result
from search import open_backend
from search.document import SIDES
from search.index import Query, Record
from tasks.upkeep.reindex import Reindex, abandon
from tests.support.indexes import DIMENSIONS, ENCODER, document, unit_vector


@dataclass
class SeededEncoder:
    """Gives each text a direction of its own, and remembers what it was asked."""

    name: str = "new-encoder"
    dimensions: int = DIMENSIONS
    asked: list = field(default_factory=list)

    def embed(self, texts):
        self.asked += texts
        return np.stack([self.vector(text) for text in texts])

    def vector(self, text):
        return unit_vector(self.name + text, self.dimensions)


@pytest.fixture
def backend(index_settings, monkeypatch):
    monkeypatch.setattr(tasks.upkeep.reindex, "BATCH", 4)
    # Several shards number their changes separately.
    index_settings.elasticsearch_shards = 2
    with closing(open_backend(index_settings)) as opened:
        yield opened


def patents(count):
    return [document(f"A{n}", f"gear pump {n}", side=SIDES[n % 3 == 0]) for n in range(count)]


def contents(index):
    return {stored.address: replace(stored, vector=None, version=None) for stored in index.scan()}


def test_an_interrupted_reindex_resumes_and_carries_everything_written_meanwhile(backend, index, opened):
    documents = patents(14)
    documents[0].result = Result(id="A0", prior_art=[Hit(id="A1", score=0.5, timing="before")])
    documents[0].depends_on, documents[0].list_size = ["A1"], 20
    index.write(documents)
    index.write_record("notes", "A0", Record("accepted"))
    reader, encoder = opened(None), SeededEncoder(dimensions=12)
    read_before = reader.get([documents[2].address])

    copied = list(islice(Reindex(backend, encoder).run(), 6))
    assert (index.status().encoder, index.status().reindexing_to) == (ENCODER, encoder.name)
    amended, reviewed, withdrawn = index.get(copied[:3]).values()
    changes = [
        replace(document(amended.key, "vane motor", side=amended.side), version=amended.version),
        replace(reviewed, reviewed=True),
        replace(withdrawn, tombstone=True),
        document("LATE", "late fan", side="pending"),
    ]
    assert all(index.write(changes, refresh=False))
    expected = contents(index)

    job = Reindex(backend, encoder)
    assert job.resumed
    assert 0 < len(list(job.run())) < len(expected) + 3
    assert len(encoder.asked) == len(set(encoder.asked)), "no text is encoded twice"

    moved = opened(encoder.name, 12)
    for stored in expected.values():
        if stored.tombstone:
            stored.terms = contents(moved)[stored.address].terms
    assert contents(moved) == contents(reader) == expected
    for stored in moved.scan():
        if not stored.tombstone:
            assert stored.vector @ encoder.vector(embedding_text(stored.event)) > 0.999
    assert moved.search([Query(1, terms={"vane": 1})])[0][0].summary.key == amended.key
    assert moved.read_records("notes")["A0"].body == "accepted"
    assert (reader.status().encoder, reader.status().reindexing_to) == (encoder.name, None)
    assert reader.write(list(read_before.values())) == [False], "its vector is the old encoder's"


def test_a_worker_on_the_old_encoder_can_neither_write_nor_search(backend, index, opened):
    index.write(patents(2))
    list(Reindex(backend, SeededEncoder()).run())

    with pytest.raises(FormatError, match="new-encoder"):
        index.write([document("B1")])
    with pytest.raises(FormatError, match="new-encoder"):
        index.search([Query(1, vector=unit_vector("query"))])
    assert sum(opened(None).status().documents.values()) == 2


def test_writers_carry_on_through_a_reindex_with_the_same_encoder(backend, index):
    index.write(patents(10))
    encoder = SeededEncoder(ENCODER)
    sent = []
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(lambda: list(Reindex(backend, encoder).run()))
        # The last few go to the new generation.
        while not job.done() or len(sent) % 5:
            sent.append(document(f"B{len(sent)}", side="pending"))
            assert index.write(sent[-1:], refresh=False) == [True]
            if len(sent) % 60 == 0:
                job.result()
        job.result()
    assert index.write([document("AFTER")]) == [True]

    found = index.get([stored.address for stored in sent])
    assert all(found[stored.address].vector @ stored.vector > 0.999 for stored in sent)
    assert sum(index.status().documents.values()) == len(sent) + 11
    assert encoder.asked == []


def test_a_reindex_killed_while_frozen_says_how_to_finish_or_abandon_it(backend, index, opened, monkeypatch):
    monkeypatch.setattr(search.live, "FREEZE_PATIENCE_SECONDS", 0.2)
    index.write(patents(2))

    def killed_before_the_swap(encoder):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(backend, "promote", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
            list(Reindex(backend, encoder).run())
        with pytest.raises(UnavailableError, match="patsift reindex --abandon"):
            index.write([document("REFUSED")])
        assert len(index.search([Query(1)])[0]) == 1

    killed_before_the_swap(SeededEncoder("abandoned"))
    assert abandon(backend) == 1
    assert index.write([document("B1")]) == [True]

    killed_before_the_swap(SeededEncoder())
    with pytest.raises(PatsiftError, match="new-encoder is unfinished"):
        Reindex(backend, SeededEncoder("forgotten-setting"))
    list(Reindex(backend, SeededEncoder()).run())
    assert {stored.key for stored in opened("new-encoder").scan()} == {"A0", "A1", "B1"}
    assert backend.generations().drafts == []


def test_there_must_be_an_index_to_reindex(backend):
    with pytest.raises(PatsiftError, match="no index yet"):
        Reindex(backend, SeededEncoder())
