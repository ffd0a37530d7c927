"""Backup and restore as docs/index.md gives them, from before a reindex and a withdrawal."""

import shutil
from contextlib import closing
from dataclasses import replace

import pytest
from elasticsearch import Elasticsearch

from schemas.errors import UnavailableError
from schemas.settings import Settings
from search import open_backend, open_index
from search.index import Query, Record
from tasks.upkeep.reindex import Reindex
from tests.support.indexes import DIMENSIONS, ENCODER, document, wipe_elasticsearch


class SameEncoder:
    name, dimensions = ENCODER, DIMENSIONS


def fill(settings):
    with closing(open_index(settings, encoder=ENCODER, dimensions=DIMENSIONS)) as index:
        index.write([document("OLD"), document("SECRET", side="pending")])
        index.write_record("notes", "SECRET", Record("marks"))
        index.refresh()


def reindex_and_withdraw(settings):
    with closing(open_backend(settings)) as backend:
        list(Reindex(backend, SameEncoder()).run())
    with closing(open_index(settings)) as index:
        index.write([replace(secret, tombstone=True) for secret in index.scan(sides=["pending"])])
        index.delete_records("notes", {"SECRET": None})


def assert_as_backed_up(settings):
    with closing(open_index(settings, encoder=ENCODER, dimensions=DIMENSIONS)) as index:
        assert index.write([document("NEW")]) == [True]
        [found] = index.search([Query(9, terms={"gear": 1})])
        assert {match.summary.id for match in found} == {"OLD", "SECRET", "NEW"}
        assert index.read_records("notes")["SECRET"].body == "marks"


def test_a_copy_of_the_embedded_index_restores_it(tmp_path):
    settings, folder = Settings(home=tmp_path), tmp_path / "index"
    fill(settings)
    shutil.copytree(folder, tmp_path / "backup")
    reindex_and_withdraw(settings)
    shutil.rmtree(folder)
    shutil.copytree(tmp_path / "backup", folder)
    assert_as_backed_up(settings)


@pytest.mark.servers
def test_a_snapshot_restored_beside_a_newer_generation_is_refused_and_one_restored_alone_works(
    elasticsearch_url,
):
    settings, snapshot = (
        Settings(elasticsearch_url=elasticsearch_url),
        {"repository": "backups", "snapshot": "one"},
    )
    wipe_elasticsearch(elasticsearch_url)
    fill(settings)
    with Elasticsearch(elasticsearch_url, request_timeout=60) as client:
        client.snapshot.create_repository(
            name="backups", repository={"type": "fs", "settings": {"location": "all"}}
        )
        client.snapshot.create(
            **snapshot, indices="patsift-*", include_global_state=False, wait_for_completion=True
        )
        reindex_and_withdraw(settings)

        client.snapshot.restore(**snapshot, indices="patsift-p*", wait_for_completion=True)
        with (
            closing(open_index(settings)) as index,
            pytest.raises(UnavailableError, match="Delete both indexes"),
        ):
            index.search([Query(1)])

        wipe_elasticsearch(elasticsearch_url)
        client.snapshot.restore(**snapshot, wait_for_completion=True)
    assert_as_backed_up(settings)
