"""TLS and passwords on both servers, with the accounts that docs/operations.md and docs/index.md describe."""

import runpy
import socket
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
import trustme
from elasticsearch import AuthorizationException, Elasticsearch

from benchmarks.faults import invented_filing, wait_for_results
from benchmarks.stack import Stack
from search import open_backend, open_index
from tasks.upkeep.reindex import Reindex
from tests.support.deployment import DEPLOY
from tests.support.indexes import DIMENSIONS, ENCODER, document
from tests.support.servers import needing_tools

pytestmark = pytest.mark.servers

PASSWORD, IN_A_URL = "hunter2/@#x", "hunter2%2F%40%23x"
ROLES = """
patsift:
  indices:
    - names: ["patsift-*"]
      privileges: [all]
patsift_public:
  indices:
    - names: [patsift-published]
      privileges: [read]
patsift_examiner:
  indices:
    - names: [patsift-published, patsift-pending]
      privileges: [read]
"""
USERS = ("patsift", "patsift_public", "patsift_examiner")  # Each has the role of its name.


password_hash = runpy.run_path(str(DEPLOY / "compose/passwords"))["elasticsearch_hash"]


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    stack = Stack(tmp_path_factory.mktemp("secured"), {})
    extra = stack.servers.home / "services/extra"
    extra.mkdir(parents=True)
    authority = trustme.CA()
    certificate = authority.issue_cert("localhost")
    authority.cert_pem.write_to_path(extra / "ca.pem")
    certificate.cert_chain_pems[0].write_to_path(extra / "server.pem")
    certificate.private_key_pem.write_to_path(extra / "server.key")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    files = {
        "rabbitmq.conf": f"listeners.ssl.1 = 127.0.0.1:{port}\nssl_options.verify = verify_none\n"
        f"ssl_options.certfile = {extra}/server.pem\nssl_options.keyfile = {extra}/server.key\n",
        "elasticsearch.yml": "xpack.security.enabled: true\nxpack.security.http.ssl.enabled: true\n"
        "xpack.security.http.ssl.certificate: server.pem\nxpack.security.http.ssl.key: server.key\n",
        "users": "".join(f"{user}:{password_hash(PASSWORD)}\n" for user in USERS),
        "users_roles": "".join(f"{user}:{user}\n" for user in USERS),
        "roles.yml": ROLES,
    }
    for name, text in files.items():
        (extra / name).write_text(text)
    try:
        with needing_tools():
            index_port = urlsplit(stack.servers.start_both()["PATSIFT_ELASTICSEARCH_URL"]).port
        stack.servers.run("rabbitmqctl", "add_user", "patsift", PASSWORD)
        stack.servers.run("rabbitmqctl", "set_permissions", "patsift", *[r"^patsift(\..*)?$"] * 3)
        stack.environment |= {
            "PATSIFT_BROKER_URL": f"amqps://patsift:{IN_A_URL}@localhost:{port}",
            "PATSIFT_BROKER_CA": str(extra / "ca.pem"),
            "PATSIFT_ELASTICSEARCH_URL": f"https://patsift:{IN_A_URL}@localhost:{index_port}",
            "PATSIFT_ELASTICSEARCH_CA": str(extra / "ca.pem"),
        }
        yield stack
    finally:
        stack.stop_all()
        stack.servers.remove()


def test_a_filing_goes_through_and_no_password_is_printed(secured):
    up = secured.start("up", "--wait")
    secured.send([invented_filing("TLS-1")])
    up.wait_until_ready()
    wait_for_results(secured, {"TLS-1": 0})
    printed = up.get("/metrics")[1] + up.get("/readyz")[1]
    assert up.stop() == 0
    assert "hunter2" not in printed + up.log.read_text()


@pytest.mark.parametrize(("server", "command"), [("BROKER", "intake"), ("ELASTICSEARCH", "keeper")])
@pytest.mark.parametrize("fault", ["unknown authority", "another name", "wrong password"])
def test_a_server_that_cannot_be_trusted_or_refuses_gets_one_line(secured, server, command, fault):
    url = secured.environment[f"PATSIFT_{server}_URL"]
    setting, value = {
        "unknown authority": ("CA", ""),
        "another name": ("URL", url.replace("@localhost", "@127.0.0.1")),
        "wrong password": ("URL", url.replace("hunter2", "hunter22")),
    }[fault]
    done = secured.run(command, check=False, **{f"PATSIFT_{server}_{setting}": value})
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert f"PATSIFT_{server}_{'URL' if fault == 'wrong password' else 'CA'}" in line
    assert "hunter2" not in line


def test_a_role_on_one_alias_reads_nothing_else_even_after_a_reindex(secured):
    settings = secured.settings
    url = urlsplit(settings.elasticsearch_url.get_secret_value())

    def client(user):
        place = f"https://localhost:{url.port}"
        return Elasticsearch(place, basic_auth=(user, PASSWORD), ca_certs=str(settings.elasticsearch_ca))

    def ids(reader, names):
        return {hit["_source"]["id"] for hit in reader.search(index=names)["hits"]["hits"]}

    def wipe():
        for name in owner.indices.get_alias(index="patsift-*"):
            owner.indices.delete(index=name)

    with (
        client("patsift") as owner,
        client("patsift_public") as public,
        client("patsift_examiner") as examiner,
    ):
        wipe()
        with closing(open_index(settings, encoder=ENCODER, dimensions=DIMENSIONS)) as index:
            withdrawn = replace(document("GONE", side="pending"), tombstone=True)
            index.write([document("OPEN"), document("SECRET", side="pending"), withdrawn])
        with closing(open_backend(settings)) as backend:
            list(Reindex(backend, SimpleNamespace(name=ENCODER, dimensions=DIMENSIONS)).run())
            generation = backend.generations().live.name

        assert ids(public, "patsift-published") == ids(public, "*") == {"OPEN"}
        assert ids(examiner, "*") == {"OPEN", "SECRET"}
        for reader, name in (
            (public, "patsift-pending"),
            (public, f"patsift-pending-{generation}"),
            (examiner, "patsift-notes-reindex"),
        ):
            with pytest.raises(AuthorizationException):
                ids(reader, name)
        wipe()
