import os
import subprocess
import sys
from urllib.parse import urlsplit

import psutil
import pytest

from benchmarks.servers import MISSING_TOOL, SERVICES, Servers
from tests.support.servers import started


def processes_of(servers, name):
    leader = psutil.Process(int((servers.home / "services" / f"{name}.pid").read_text()))
    return [leader, *leader.children(recursive=True)]


def test_a_missing_tool_is_named(tmp_path):
    environment = {
        "PATH": str(tmp_path),
        "PATSIFT_HOME": str(tmp_path),
        "PATSIFT_SERVICES_CACHE": str(tmp_path),
    }
    done = subprocess.run(
        [sys.executable, SERVICES, "start"], env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (MISSING_TOOL, "")
    assert "micromamba" in done.stderr


def test_stop_spares_a_process_that_has_the_pid_of_a_server_that_died(tmp_path):
    with subprocess.Popen(["sleep", "60"], start_new_session=True) as stranger:
        (tmp_path / "services").mkdir()
        (tmp_path / "services/rabbitmq.pid").write_text(str(stranger.pid))
        Servers(tmp_path).run("stop")
        assert stranger.poll() is None
        stranger.kill()


@pytest.mark.servers
def test_a_second_start_prints_the_same_two_lines_and_all_listens_on_loopback(
    servers, broker_url, elasticsearch_url
):
    assert servers.run("start").splitlines() == [
        f"export PATSIFT_BROKER_URL={broker_url}",
        f"export PATSIFT_ELASTICSEARCH_URL={elasticsearch_url}",
    ]
    processes = [
        process for name in ("rabbitmq", "epmd", "elasticsearch") for process in processes_of(servers, name)
    ]
    addresses = [c.laddr for process in processes for c in process.net_connections() if c.status == "LISTEN"]
    assert {urlsplit(url).port for url in (broker_url, elasticsearch_url)} <= {a.port for a in addresses}
    assert {address.ip for address in addresses} <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


@pytest.mark.servers
def test_each_home_has_its_own_server(broker_url, servers, tmp_path):
    other = Servers(tmp_path)
    try:
        assert started(other, "rabbitmq") != broker_url
        processes = processes_of(other, "rabbitmq") + processes_of(other, "epmd")
    finally:
        other.remove()
    psutil.wait_procs(processes, timeout=5)
    assert not [process for process in processes if process.is_running() and process.status() != "zombie"]
    os.kill(processes_of(servers, "rabbitmq")[0].pid, 0)
    assert servers.start("rabbitmq") == broker_url
