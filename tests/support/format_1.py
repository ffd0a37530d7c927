"""Indexes as commit 6e8290c left them, with unfinished work in them. See fixtures/format_1/make.py."""

import gzip
import json
import tarfile
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures/format_1"


def restore_format_1(url):
    from elasticsearch import Elasticsearch

    indexes = json.loads(gzip.decompress((FIXTURES / "elasticsearch.json.gz").read_bytes()))
    with Elasticsearch(url, request_timeout=60) as client:
        for name, index in indexes.items():
            client.indices.create(index=name, aliases=index["aliases"], mappings=index["mappings"])
            operations = [
                line for id, source in index["documents"].items() for line in ({"index": {"_id": id}}, source)
            ]
            assert not client.bulk(index=name, operations=operations, refresh=True)["errors"]


@pytest.fixture
def format_1_settings(index_settings):
    """Settings that point at such an index, once for each kind."""
    if url := index_settings.elasticsearch_url:
        restore_format_1(url.get_secret_value())
    else:
        with tarfile.open(FIXTURES / "home.tar.gz") as archive:
            archive.extractall(index_settings.home, filter="data")
    return index_settings
