"""What only the embedded index must do: share its files between processes, and survive their deaths."""

import os
import shutil
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from schemas.errors import FormatError, UnavailableError
from schemas.settings import Settings
from search import open_index
from search.document import SIDES, Document
from search.entries import pack_vector
from search.filters import Not, OneOf
from search.index import Query, Record
from tests.support.indexes import DIMENSIONS, ENCODER, document, unit_vector

LOADER = """
import itertools, sys
from schemas.settings import Settings
from search import open_index
from tests.support.indexes import DIMENSIONS, ENCODER, document

index = open_index(Settings(home=sys.argv[1]), encoder=ENCODER, dimensions=DIMENSIONS)
for batch in itertools.count():
    ids = [f"{sys.argv[2]}-{batch}-{n}" for n in range(20)]
    assert all(index.write([document(id, f"gear {id.replace('-', 'x')}") for id in ids]))
    print(*ids, flush=True)
"""


def opened_at(home):
    return closing(open_index(Settings(home=home), encoder=ENCODER, dimensions=DIMENSIONS))


def test_loaders_that_start_together_and_are_killed_leave_whole_batches(tmp_path):
    loaders = [
        subprocess.Popen(
            [sys.executable, "-c", LOADER, tmp_path, name],
            stdout=subprocess.PIPE,
            text=True,
            cwd=Path(__file__).parents[2],
        )
        for name in "AB"
    ]
    confirmed = set()
    try:
        for loader in loaders * 5:
            confirmed.update(loader.stdout.readline().split())
    finally:
        for loader in loaders:
            loader.kill()
            loader.communicate()

    with opened_at(tmp_path) as index:
        stored = {found.event.id: found for found in index.scan()}
        assert len(confirmed) == 200
        assert confirmed <= stored.keys()
        assert len(stored) % 20 == 0
        queries = [Query(9, terms={stored[id].terms.title.split()[1]: 1}) for id in sorted(confirmed)]
        assert [[match.summary.id for match in found] for found in index.search(queries)] == [
            [id] for id in sorted(confirmed)
        ]
        assert index.write([document("AFTER")]) == [True]


WORDS = ["gear", "pump", "vane", "fan", "seal"]
writes = st.tuples(
    st.sampled_from("ABCDEF"), st.sampled_from(SIDES), st.lists(st.sampled_from(WORDS), max_size=4)
)


@hypothesis_settings(max_examples=10)
@given(st.lists(st.lists(writes, min_size=1, max_size=3), min_size=2, max_size=8))
def test_a_reader_that_keeps_up_finds_what_search_files_made_afresh_find(tmp_path_factory, batches):
    home = tmp_path_factory.mktemp("home")
    queries = [
        Query(20, where, sides, **kind)
        for where in (Not(OneOf("applicant", ["gear"])), OneOf("terms", ["pump", "fan"]))
        for sides in (SIDES, SIDES[:1])
        for kind in ({}, {"terms": {"gear": 2, "pump": 1, "seal": 1}}, {"vector": unit_vector("query")})
    ]
    with opened_at(home) as writer, opened_at(home) as reader:
        for batch in batches:
            for id, side, words in batch:
                text = " ".join(["a", *words])
                new = document(id, text, side=side, vector=unit_vector(text), applicants=words)
                old = writer.get([new.address]).get(new.address)
                assert writer.write([replace(new, tombstone=not words, version=old and old.version)]) == [
                    True
                ]
            answers = reader.search(queries)
        for folder in home.glob("index/*.search-*"):
            shutil.rmtree(folder)
        with opened_at(home) as afresh:
            for kept_up, fresh in zip(answers, afresh.search(queries), strict=True):
                assert {match.summary for match in kept_up} == {match.summary for match in fresh}


def test_a_failed_write_leaves_no_trace(tmp_path, monkeypatch):
    with opened_at(tmp_path) as index, opened_at(tmp_path) as other:
        doomed = document("A", "vane")
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(Document, "summary", property(lambda _: 1 / 0))
            index.write([doomed])
        assert doomed.version is None
        other.write([document("B", "seal")])
        assert index.search([Query(9, terms={"vane": 1})]) == [[]]


def test_its_files_are_private_whatever_the_umask(tmp_path):
    before = os.umask(0)
    try:
        with opened_at(tmp_path) as index:
            index.write([document("A")])
            index.write_record("feedback", "A", Record("x"))
            index.refresh()
            paths = [tmp_path / "index", *(tmp_path / "index").iterdir()]
            assert {stat.S_IMODE(path.stat().st_mode) for path in paths} == {0o700, 0o600}
    finally:
        os.umask(before)


def test_an_unknown_format_a_damaged_file_and_an_unusable_home_are_named(tmp_path):
    with opened_at(tmp_path):
        documents = tmp_path / "index/documents-1.db"
    with closing(sqlite3.connect(documents)) as connection:
        connection.execute("PRAGMA user_version = 3")
    with pytest.raises(FormatError, match="has format 3"):
        opened_at(tmp_path)
    documents.write_bytes(b"not a database" * 100)
    with pytest.raises(FormatError, match="is damaged"):
        opened_at(tmp_path)
    with pytest.raises(UnavailableError, match="PATSIFT_HOME"):
        opened_at(documents)


@pytest.mark.parametrize("removal", ["withdrawal", "erasure"])
def test_no_file_holds_a_removed_documents_text_or_vector(tmp_path, removal):
    secret = document("A", "zyxqvorn pump", side="pending", applicants=["Zyxqvorn"])
    with opened_at(tmp_path) as index:
        index.write([secret])
        assert index.search([Query(9, terms={"zyxqvorn": 1})])[0]
        if removal == "erasure":
            index.delete([secret.address])
        else:
            index.write([replace(document("A", side="pending"), tombstone=True, version=secret.version)])
        assert index.search([Query(9, terms={"zyxqvorn": 1}), Query(9, vector=secret.vector)]) == [[], []]
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"yxqvorn" not in stored
    assert pack_vector(secret.vector, DIMENSIONS) not in stored


def test_damaged_search_files_are_named_and_made_again_once_deleted(tmp_path):
    with opened_at(tmp_path) as index:
        index.write([document("A")])
        index.refresh()
    [folder] = tmp_path.glob("index/*.search-*")
    (folder / "terms-all/meta.json").write_text("{")
    with opened_at(tmp_path) as index, pytest.raises(UnavailableError, match=r"delete the \*\.search-"):
        index.search([Query(1)])
    shutil.rmtree(folder)
    with opened_at(tmp_path) as index:
        assert len(index.search([Query(1)])[0]) == 1
