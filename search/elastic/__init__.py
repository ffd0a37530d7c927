"""The index on Elasticsearch, using only what its minimal build has."""
