import re
import subprocess
import sys

import pytest

from schemas.settings import Settings
from tests.support.deployment import DEPLOY, check_invocation, compose_model, make_passwords
from workers.supervisor.health import Health, serve
from workers.supervisor.supervisor import DRAIN_SECONDS

SECRETS = sorted(set(re.findall(r"\$\{(\w*PASSWORD\w*)", (DEPLOY / "compose/compose.yaml").read_text())))


@pytest.fixture
def env_file(tmp_path):
    make_passwords(tmp_path / ".env")
    return tmp_path / ".env"


@pytest.mark.parametrize("name", SECRETS)
def test_no_password_has_a_default(env_file, name):
    env_file.write_text(re.sub(f"(?m)^{name}=.*", f"{name}=", env_file.read_text()))
    with pytest.raises(AssertionError, match=f"{name} is missing a value: run ./passwords"):
        compose_model(env_file)


def test_passwords_are_private_and_all_different(tmp_path):
    values = [value for name in "ab" for value in make_passwords(tmp_path / name).values()]
    assert len(set(values)) == len(values)
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600


def test_a_second_run_replaces_only_the_password_that_was_deleted(env_file):
    before = make_passwords(env_file)
    env_file.write_text("INDEX_HEAP=8g\n" + re.sub("DESK_PASSWORD=.*\n", "", env_file.read_text()))
    after = make_passwords(env_file)
    changed = {name for name in after if after[name] != before.get(name) and not name.endswith("_HASH")}
    assert (changed, after["INDEX_HEAP"]) == ({"DESK_PASSWORD", "INDEX_HEAP"}, "8g")


@pytest.mark.parametrize("password", ["short", 'long enough but "quoted"@/'])
def test_a_password_that_is_weak_or_would_break_a_url_is_refused(tmp_path, password):
    (tmp_path / ".env").write_text(line := f"BROKER_PASSWORD={password}\n")
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        make_passwords(tmp_path / ".env")
    assert "BROKER_PASSWORD" in refusal.value.stderr
    assert password not in refusal.value.stderr
    assert (tmp_path / ".env").read_text() == line


def test_every_port_is_on_loopback(env_file):
    services = compose_model(env_file)["services"].values()
    assert {port["host_ip"] for service in services for port in service.get("ports", [])} == {"127.0.0.1"}


def test_what_is_mounted_exists(env_file):
    services = compose_model(env_file)["services"].values()
    mounts = [
        mount for service in services for mount in service.get("volumes", []) if mount["type"] == "bind"
    ]
    assert mounts
    assert all((DEPLOY / mount["source"]).is_dir() and mount["read_only"] for mount in mounts)


def test_the_processes_have_real_options_time_to_drain_and_no_route_out(env_file):
    model = compose_model(env_file)
    for name in ("intake", "worker", "keeper", "desk"):
        service = model["services"][name]
        check_invocation(service["command"], service["environment"])
        minutes, seconds = map(int, re.fullmatch(r"(\d+)m(\d+)s", service["stop_grace_period"]).groups())
        assert 60 * minutes + seconds > DRAIN_SECONDS
        assert name == "desk" or all(model["networks"][net].get("internal") for net in service["networks"])


def test_the_gpu_file_changes_the_worker_alone(env_file):
    cpu, gpu = (compose_model(env_file, *files)["services"] for files in ([], ["gpu.yaml"]))
    assert [name for name in gpu if gpu[name] != cpu[name]] == ["worker"]
    assert gpu["worker"]["build"]["args"] == {"DEVICE": "cuda"}
    assert gpu["worker"]["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]


def test_the_health_check_follows_readiness(env_file, tmp_path):
    *_, program, address = compose_model(env_file)["services"]["worker"]["healthcheck"]["test"]
    assert address == f"127.0.0.1:{Settings().metrics_port}"
    health = Health([], {}, tmp_path)
    with serve(Settings(metrics_port=0), health) as server:
        check = [sys.executable, "-c", program, f"127.0.0.1:{server.server_port}"]
        ready = subprocess.run(check).returncode
        health.draining = True
        draining = subprocess.run(check).returncode
        server.shutdown()
    assert (ready, draining) == (0, 1)
