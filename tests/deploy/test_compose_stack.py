"""Compose's accounts, commands and variables on real servers, outside containers, under a real Prometheus."""

import base64
import json
import re
import socket
import subprocess
from contextlib import ExitStack, suppress
from types import SimpleNamespace
from urllib.error import HTTPError, URLError
from urllib.parse import urlencode, urlsplit
from urllib.request import Request

import pytest
import yaml
from amqp import Message
from amqp.exceptions import AccessRefused

from benchmarks.faults import invented_filing
from benchmarks.stack import DIRECT, Stack, wait_until
from tests.support.deployment import (
    DEPLOY,
    alert_rules,
    compose_model,
    dashboard_queries,
    make_passwords,
    tool,
)
from tests.support.queue import plain_channel, subscribed
from tests.support.servers import needing_tools

pytestmark = pytest.mark.servers


def configure_servers(stack, model):
    extra = stack.servers.home / "services/extra"
    extra.mkdir(parents=True)
    for server in ("rabbitmq", "elasticsearch"):
        for config in model["services"][server]["configs"]:
            name = config["target"].rpartition("/")[2]
            content = model["configs"][config["source"]]["content"].replace("/etc/rabbitmq", str(extra))
            (extra / ("rabbitmq.conf" if name.endswith(".conf") else name)).write_text(content)
    security = model["services"]["elasticsearch"]["environment"]["xpack.security.enabled"]
    (extra / "elasticsearch.yml").write_text(f"xpack.security.enabled: {security}\n")


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compose")
    passwords = make_passwords(folder / ".env")
    model = compose_model(folder / ".env")
    stack = Stack(folder, {"PATSIFT_MODELS_DIR": str(folder / "models")})
    configure_servers(stack, model)
    with ExitStack() as cleanup:
        cleanup.callback(stack.servers.remove)
        cleanup.callback(stack.stop_all)
        with needing_tools():
            urls = stack.servers.start_both()
        places = {name: f"127.0.0.1:{urlsplit(url).port}" for name, url in urls.items()}
        # As in the image, the models folder is then all that the worker has.
        stack.run("models", "fetch")
        stack.environment |= {"HF_HUB_CACHE": str(folder / "no-cache"), "HF_HUB_OFFLINE": "1"}
        processes = {}
        for name in ("intake", "worker", "keeper"):
            service = model["services"][name]
            variables = {
                variable: re.sub("@.*", f"@{place}", service["environment"][variable])
                for variable, place in places.items()
                if variable in service["environment"]
            }
            processes[name] = stack.start(*service["command"], **variables)
        for process in processes.values():
            process.wait_until_ready()
        broker, index = places["PATSIFT_BROKER_URL"], places["PATSIFT_ELASTICSEARCH_URL"]
        publisher = f"amqp://publisher:{passwords['PUBLISHER_PASSWORD']}@{broker}"
        stack.environment["PATSIFT_BROKER_URL"] = publisher
        yield SimpleNamespace(
            stack=stack,
            processes=processes,
            passwords=passwords,
            broker=broker,
            index=index,
            publisher=publisher,
        )


def publish(office, *filings):
    worker = office.processes["worker"]
    before = worker.metric("patsift_filings_total")
    office.stack.send(filings)
    worker.wait_for_filings(before + len(filings))


def search(office, alias, user=None, password=None):
    """The number of documents that this account finds, or the status of the refusal."""
    token = base64.b64encode(f"{user}:{office.passwords.get(password)}".encode()).decode()
    request = Request(
        f"http://{office.index}/{alias}/_count", headers={"Authorization": f"Basic {token}"} if user else {}
    )
    try:
        with DIRECT.open(request) as response:
            return f"found {json.load(response)['count']}"
    except HTTPError as refusal:
        with refusal:
            return refusal.code


def test_the_reader_finds_what_was_published_and_nothing_that_is_pending(office):
    published = invented_filing("OPEN-1", type="published", publication_date="2026-12-30")
    publish(office, invented_filing("SECRET-1"), published)
    reader, admin = ("reader", "INDEX_READER_PASSWORD"), ("admin", "INDEX_ADMIN_PASSWORD")
    wait_until(lambda: search(office, "patsift-published", *reader) == "found 1", "the publication", 60)
    assert search(office, "patsift-pending", *admin) not in ("found 0", 401, 403)
    assert search(office, "patsift-pending", *reader) == 403
    assert search(office, "patsift-*", *reader) == "found 1"
    assert search(office, "patsift-published") == 401


@pytest.mark.parametrize("act", ["basic_get", "queue_purge", "queue_delete"])
def test_the_publisher_has_no_right_to_a_queue(office, act):
    with plain_channel(office.publisher) as channel, pytest.raises(AccessRefused):
        getattr(channel, act)("patsift.dead")


def test_only_the_subscriber_learns_outcomes_and_it_reaches_no_filing(office):
    url = f"amqp://subscriber:{office.passwords['SUBSCRIBER_PASSWORD']}@{office.broker}"
    with subscribed(url) as outcomes:
        publish(office, invented_filing("TOLD-1"))
        assert [outcome["id"] for outcome in outcomes()] == ["TOLD-1"]
        for account, forbidden in (
            (office.publisher, lambda channel: channel.basic_get("outcomes.registry")),
            (url, lambda channel: channel.basic_get("patsift.dead")),
            (url, lambda channel: channel.queue_bind("outcomes.registry", "patsift", "filings")),
            (url, lambda channel: channel.queue_bind("outcomes.registry", "patsift.internal", "work")),
            (url, lambda channel: channel.basic_publish(Message(b"{}"), "patsift.outcomes", "indexed")),
        ):
            with plain_channel(account) as channel, pytest.raises(AccessRefused):
                forbidden(channel)


def test_the_broker_has_no_guest(office):
    with pytest.raises(AccessRefused), plain_channel(f"amqp://guest:guest@{office.broker}"):
        pass


@pytest.fixture
def ask_prometheus(office, tmp_path):
    config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
    (job,) = config["scrape_configs"]
    (discovery,) = job.pop("dns_sd_configs")
    lines = [line for name in discovery["names"] for line in office.processes[name].lines()]
    job["static_configs"] = [
        {"targets": [urlsplit(line["metrics"]).netloc for line in lines if "metrics" in line]}
    ]
    (tmp_path / "config").write_text(
        yaml.safe_dump({"global": {"scrape_interval": "1s"}, "scrape_configs": [job]})
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    def ask(query):
        with (
            suppress(URLError),
            DIRECT.open(f"http://{address}/api/v1/query?{urlencode({'query': query})}") as answer,
        ):
            return json.load(answer)["data"]["result"]

    options = ["--config.file=config", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
    with subprocess.Popen([tool("prometheus"), *options], cwd=tmp_path) as server:
        yield ask
        server.terminate()


def test_every_panel_has_data_and_every_alert_has_its_series(office, ask_prometheus):
    wait_until(lambda: ask_prometheus("count(up == 1) == 3"), "three scrapes", 120)
    publish(office, invented_filing("SEEN-1"))
    wait_until(lambda: ask_prometheus("sum(rate(patsift_batch_size_sum[5m])) > 0"), "a batch's scrape", 120)
    alerts = " ".join(rule["expr"] for rule in alert_rules())
    series = re.findall(r"\b(?:patsift_\w+|up)(?:\{.*?\})?", alerts)
    grouped = re.findall(r"by \((\w+)\) \((?:\w+\()*(patsift_\w+)", alerts + " ".join(dashboard_queries()))
    queries = [
        *(query.replace("$__rate_interval", "5m") for query in dashboard_queries()),
        *series,
        *(f'{metric}{{{label}!=""}}' for label, metric in grouped),
    ]
    assert [query for query in queries if not ask_prometheus(query)] == []
    # Prometheus renames a label that collides with one of its own.
    assert ask_prometheus('{exported_job!=""} or {exported_instance!=""}') == []
