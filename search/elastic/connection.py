"""The official client, and its failures as errors that name the fix.

Elasticsearch's reasons quote field values, which may be unpublished text. So only an error's type is
passed on, and the client's own exception is never chained.
"""

import logging
import math
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import orjson
from elastic_transport import ConnectionTimeout, TlsError, TransportError
from elasticsearch import ApiError, Elasticsearch
from elasticsearch.serializer import OrjsonSerializer
from urllib3.exceptions import ConnectTimeoutError

from schemas.errors import FormatError, InvalidInputError, PatsiftError, UnavailableError
from schemas.settings import Settings
from search.elastic.nodes import read_nodes
from search.generations import GenerationClosedError

Json = dict[str, Any]

TIMEOUT_SECONDS = 60
CONFLICT = "version_conflict_engine_exception"
_CONNECTIONS = 16
_START_SECONDS = 30
_INDEX_SETTINGS = {
    "auto_expand_replicas": "0-1",
    # patsift refreshes whatever must be found at once. The default, 1 s, cuts a load into tiny segments.
    "refresh_interval": "60s",
    # Each query pays for each segment, and each batch adds two, so merge sooner than the default would.
    "merge.policy.floor_segment": "32mb",
    "merge.policy.segments_per_tier": 4,
}
_REPEATABLE = {"search", "msearch", "mget", "count", "refresh", "get", "get_mapping", "get_settings", "stats"}
_FIELD = re.compile(r"failed to parse field \[([\w.]{1,60})\]")


class AlreadyExistsError(UnavailableError):
    """Another process created the index first."""


class MissingIndexError(GenerationClosedError):
    """A reindex has replaced the index, or someone has deleted it."""


class SearchTimeoutError(UnavailableError):
    """The server stopped a search at its time limit."""


class Connection:
    def __init__(self, settings: Settings) -> None:
        self.shards = settings.elasticsearch_shards
        # The filings of 18 months are a small part of a back file.
        self.pending_shards = math.ceil(self.shards / 4)
        nodes, login = read_nodes(settings)
        self._node_count = len(nodes)
        self._server = "Elasticsearch at " + ", ".join(
            f"{one.scheme}://{one.host}:{one.port}" for one in nodes
        )
        api_key = settings.elasticsearch_api_key
        # At DEBUG the client logs whole bodies.
        logging.getLogger("elastic_transport").setLevel(logging.ERROR)
        self.client = Elasticsearch(
            nodes,
            basic_auth=None if api_key else login,
            api_key=api_key.get_secret_value().strip() if api_key else None,
            serializer=OrjsonSerializer(),
            request_timeout=TIMEOUT_SECONDS,
            connections_per_node=_CONNECTIONS,
            max_retries=0,  # The client would repeat writes too. See `_send`.
        )

    def ask(self, method: Callable[..., Any], **arguments: Any) -> Json:
        """Call one of the client's methods, and return the answer's body."""
        try:
            answer = self._send(method, arguments)
        except ApiError as error:
            found = error.body.get("error") if isinstance(error.body, dict) else None
            failure = self.failure(found, error.status_code)
        except TlsError:
            failure = UnavailableError(
                f"TLS failed with {self._server}. Set PATSIFT_ELASTICSEARCH_CA to the certificate "
                "that signed the server's, and check the host and scheme in PATSIFT_ELASTICSEARCH_URL."
            )
        except ConnectionTimeout:
            failure = UnavailableError(f"{self._server} did not answer in time. Check its health and load.")
        except TransportError:
            failure = UnavailableError(
                f"Cannot reach {self._server}. Start it, or correct PATSIFT_ELASTICSEARCH_URL."
            )
        else:
            return self.complete(answer)
        raise failure

    def _send(self, method: Callable[..., Any], arguments: Json) -> Json:
        """The client passes over a node that has just failed, so each attempt goes to another.

        A write that may have arrived is not sent again: if it had succeeded, it would count as a conflict.
        """
        attempts_left = self._node_count
        while True:
            attempts_left -= 1
            try:
                answer: Json = method(**arguments).body
            except TransportError as error:
                # A refused connection is one of these too.
                never_sent = isinstance(error.__context__, ConnectTimeoutError)
                if not attempts_left or not (never_sent or method.__name__ in _REPEATABLE):
                    raise
            else:
                return answer

    def complete(self, answer: Json) -> Json:
        """The answer, or one item of it, unless it failed wholly or in part."""
        if "error" in answer:
            raise self.failure(answer["error"], answer.get("status"))
        if answer.get("timed_out"):
            raise self.failure({"type": "search_timeout_exception"}, None)
        shards = answer.get("_shards", {})
        # A write that missed a replica has still succeeded.
        if shards.get("failed") and "result" not in answer:
            reason = next((failure.get("reason") for failure in shards.get("failures", [])), None)
            raise self.failure(reason or {"type": "shard_failure"}, None)
        return answer

    def pages(self, index: str, size: int, **search: Any) -> Iterator[list[Json]]:
        """All the hits of a search that sorts on a unique field. It holds nothing open on the server."""
        after = None
        while True:
            hits = self.ask(
                self.client.search,
                index=index,
                size=size,
                search_after=after,
                track_total_hits=False,
                allow_partial_search_results=False,
                **search,
            )["hits"]["hits"]
            if hits:
                yield hits
            if len(hits) < size:
                return
            after = hits[-1]["sort"]

    def describe(self, prefix: str) -> dict[str, tuple[set[str], Json]]:
        """For each index with a name or alias that starts so: all its names, and its `_meta`."""
        found = self.ask(
            self.client.indices.get,
            index=f"{prefix}*",
            expand_wildcards=["open", "closed"],
            filter_path=["*.aliases", "*.mappings._meta", "*.settings.index.uuid"],
        )
        return {
            name: ({name, *index.get("aliases", ())}, index.get("mappings", {}).get("_meta", {}))
            for name, index in found.items()
        }

    def create_index(self, name: str, mapping: Json, shards: int = 1) -> None:
        """Return once it answers. Aliases come afterwards, so that nobody finds an index that is starting."""
        settings = _INDEX_SETTINGS | {"number_of_shards": shards}
        with suppress(AlreadyExistsError):
            self.ask(self.client.indices.create, index=name, mappings=mapping, settings=settings)
        deadline = time.monotonic() + _START_SECONDS
        while True:
            try:
                self.ask(self.client.count, index=name)
                return
            except UnavailableError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)

    def failure(self, error: Any, status: int | None, *, document: str | None = None) -> PatsiftError:
        """Judge by the error's type: a full disk and a bad document can share a status."""
        kinds = _kinds(error)
        cause = f"({kinds[-1] if kinds else f'HTTP {status}'})"
        server = self._server
        if "resource_already_exists_exception" in kinds:
            return AlreadyExistsError(f"{server} already has this index.")
        if "index_not_found_exception" in kinds:
            return MissingIndexError(
                f"{server} no longer has an index of patsift's. Restore it from a snapshot."
            )
        if "cluster_block_exception" in kinds:
            return GenerationClosedError(
                f"{server} refuses requests {cause}. Free disk space, or lift the block on patsift-*."
            )
        if "security_exception" in kinds or status in (401, 403):
            return UnavailableError(
                f"{server} refused the credentials, or they lack privileges on patsift-*. Check the user and "
                "password in PATSIFT_ELASTICSEARCH_URL, or PATSIFT_ELASTICSEARCH_API_KEY."
            )
        if "strict_dynamic_mapping_exception" in kinds:
            return FormatError(f"{server} has an older mapping than this patsift. Run `patsift reindex`.")
        if document and {"document_parsing_exception", "illegal_argument_exception"} & {*kinds[:1]}:
            field = _FIELD.search(str(error.get("reason")))
            place = f"the field {field[1]} of {document}" if field else document
            return InvalidInputError(f"{server} cannot store {place} {cause}.")
        if "search_timeout_exception" in kinds:
            return SearchTimeoutError(f"{server} did not finish a search in time. Check its health and load.")
        if "illegal_state_exception" in kinds and "expanded to too many terms" in str(error):
            return InvalidInputError("A word with * stands for too many words. Write more letters of it.")
        if status == 413 or any(kind.startswith("too_many") and kind.endswith("clauses") for kind in kinds):
            return InvalidInputError(f"The request is too large for {server} {cause}. Make it smaller.")
        return UnavailableError(f"{server} failed {cause}. Check its health and its log.")

    def close(self) -> None:
        self.client.close()


def position_of(hit: Json) -> str:
    return f"{hit['_seq_no']}-{hit['_primary_term']}"


def only_at(version: str | None) -> Json:
    """The condition for a bulk action that succeeds only at this version, which ends in a `position_of`."""
    if version is None:
        return {}
    sequence, term = version.rpartition(":")[2].split("-")
    return {"if_seq_no": int(sequence), "if_primary_term": int(term)}


def bulk_lines(alias: str, id_: str, version: str | None, source: Json) -> bytes:
    """A write that succeeds only at this version. None means that the document is new."""
    action = {"create" if version is None else "index": {"_index": alias, "_id": id_, **only_at(version)}}
    return orjson.dumps(action) + b"\n" + orjson.dumps(source)


def alias_action(index: str, alias: str, **options: object) -> Json:
    return {"add": {"index": index, "alias": alias, "is_write_index": True, **options}}


def _kinds(error: Any) -> list[str]:
    """The types of an error and of its causes, outermost first."""
    if not isinstance(error, Mapping):
        return []
    causes = [error.get("caused_by"), *error.get("root_cause", [])]
    return [str(error.get("type")), *(kind for cause in causes for kind in _kinds(cause))]
