"""What the commands say when there is no server to talk to."""

import json
import os
import socket
import subprocess

import pytest

from benchmarks.stack import PATSIFT, Running, wait_until


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


def patsift(*arguments, **variables):
    return subprocess.run([PATSIFT, *arguments], env=os.environ | variables, capture_output=True, text=True)


@pytest.mark.parametrize("command", [["up"], ["dead", "list"], ["publish", "new.jsonl"]])
def test_an_unreachable_broker_gets_one_line_that_names_the_fix(command, closed_port, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "new.jsonl").write_text('{"id": "A1", "title": "A valve"}')
    done = patsift(*command, PATSIFT_BROKER_URL=f"amqp://office:hunter2@127.0.0.1:{closed_port}")
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert "PATSIFT_BROKER_URL" in line
    assert "hunter2" not in line


def test_an_unreachable_index_gets_one_line_that_names_the_fix(closed_port):
    done = patsift("keeper", PATSIFT_ELASTICSEARCH_URL=f"http://office:hunter2@127.0.0.1:{closed_port}")
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert "PATSIFT_ELASTICSEARCH_URL" in line
    assert "hunter2" not in line


def test_up_without_a_queue_says_how_to_get_one():
    done = patsift("up")
    assert done.returncode == 1
    assert "deploy/services start" in done.stderr


def test_a_second_command_takes_another_metrics_port_and_waits_for_its_broker(closed_port, tmp_path):
    variables = {
        "PATSIFT_BROKER_URL": f"amqp://office:hunter2@127.0.0.1:{closed_port}",
        "PATSIFT_METRICS_PORT": str(closed_port),
    }
    intake = Running(["intake", "--wait"], os.environ | variables, tmp_path / "intake.log")
    try:
        wait_until(lambda: "unreachable" in json.loads(intake.get("/readyz")[1])["problems"]["intake"], "it")
        assert (intake.get("/readyz")[0], intake.get("/healthz")[0]) == (503, 200)
        assert "hunter2" not in intake.get("/readyz")[1] + intake.log.read_text()
    finally:
        assert intake.stop() == 0
